"""The mtUDA solvers as scikit-learn-style estimators."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from sweepd_spaces import DataProfile, catalog
from sweepd_trainers.contract import Array, Context, Shape, TrainingData, build


class _Mtuda(ClassifierMixin, BaseEstimator):
    _trainer: ClassVar[str]
    device: str

    def fit(self, X: Any, y: Any, X_target: Any = None) -> Self:
        """Learn from labelled source rows and unlabelled target rows.

        Without `X_target` there is nothing to adapt to, and the source is its own target.
        """
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        source = X.toarray() if issparse(X) else X
        target = source if X_target is None else self._rows(X_target)

        declaration = catalog.find(self._trainer)
        given = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.get_params().items()
            if value is not None and name != "device"
        }
        params = declaration.params.resolve(given, _profile(source, target, len(self.classes_)))
        shape = Shape(source.shape[1:], len(self.classes_))
        trainer = build(declaration, params, shape, Context(device=self.device))
        trainer.start(TrainingData(source, labels, np.zeros_like(labels), target))
        self.n_iter_ = int(trainer.step()["rounds_used"])
        self.params_ = params.active()
        self.notes_ = trainer.notes()
        self.transduction_ = self.classes_[trainer.predict_target().argmax(axis=1)]
        # A fresh trainer holds the weights alone, without the cache of kernels.
        self._model = build(declaration, params, shape, Context(device=self.device))
        self._model.load_weights(trainer.weights())
        return self

    def decision_function(self, X: Any) -> Array:
        """(rows, classes); with two classes (rows,), above 0 for `classes_[1]`."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        """The labels of rows from the target domain."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        return self._model.predict(self._rows(X))

    def _rows(self, X: Any) -> Array:
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float32)
        return X.toarray() if issparse(X) else X


class MtudaRLS(_Mtuda):
    """mtUDA with the squared loss: `MtudaRLS().fit(X, y, X_target).predict(X_target)`.

    The parameters are those of the `mtuda-rls` trainer; None takes its default for the data.
    After `fit`, `params_` has the values used, `transduction_` the target rows' labels, `n_iter_`
    the rounds, and `notes_` any approximation that the data's size called for.
    """

    _trainer = "mtuda-rls"

    def __init__(
        self,
        *,
        gamma_m: float | None = None,
        gamma_a: float | None = None,
        gamma_i: float | None = None,
        gamma_d: float | None = None,
        neighbors: int | None = None,
        kernel: str | None = None,
        kernel_width: float | None = None,
        rounds: int | None = None,
        preprocess: str | None = None,
        device: str = "cpu",
    ) -> None:
        self.gamma_m = gamma_m
        self.gamma_a = gamma_a
        self.gamma_i = gamma_i
        self.gamma_d = gamma_d
        self.neighbors = neighbors
        self.kernel = kernel
        self.kernel_width = kernel_width
        self.rounds = rounds
        self.preprocess = preprocess
        self.device = device


class MtudaSVM(MtudaRLS):
    """mtUDA with the hinge loss: as `MtudaRLS`, with the parameters of the `mtuda-svm` trainer."""

    _trainer = "mtuda-svm"

    def __init__(
        self,
        *,
        box: float | None = None,
        gamma_m: float | None = None,
        gamma_a: float | None = None,
        gamma_i: float | None = None,
        gamma_d: float | None = None,
        neighbors: int | None = None,
        kernel: str | None = None,
        kernel_width: float | None = None,
        rounds: int | None = None,
        preprocess: str | None = None,
        device: str = "cpu",
    ) -> None:
        # scikit-learn reads an estimator's parameters from its signature, so each lists its own.
        super().__init__(
            gamma_m=gamma_m,
            gamma_a=gamma_a,
            gamma_i=gamma_i,
            gamma_d=gamma_d,
            neighbors=neighbors,
            kernel=kernel,
            kernel_width=kernel_width,
            rounds=rounds,
            preprocess=preprocess,
            device=device,
        )
        self.box = box


def _profile(source: Array, target: Array, classes: int) -> DataProfile:
    x = np.concatenate([source, target])
    deviations = x.std(axis=0, dtype=np.float64)
    varying = deviations[deviations > 0]
    return DataProfile(
        kind="features",
        shape=x.shape[1:],
        classes=classes,
        rows=len(source),
        target_rows=len(target),
        counts=bool((x == np.abs(x).round()).all()),
        scale_spread=varying.max() / np.median(varying) if varying.size else 1.0,
    )
