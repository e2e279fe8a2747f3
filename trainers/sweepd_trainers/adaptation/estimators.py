"""The mtUDA solvers as scikit-learn-style estimators."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from sweepd_spaces import catalog
from sweepd_spaces.schema import Column, Kind, unique_names
from sweepd_trainers.calibration import Calibration, calibrate
from sweepd_trainers.contract import Array, Context, Shape, TrainingData, build
from sweepd_trainers.encoder import Encoder
from sweepd_trainers.inputs import coded_rows
from sweepd_trainers.profiler import profile
from sweepd_trainers.selection.label_free import estimate

_NUMBERS: dict[str, Any] = {
    "accept_sparse": "csr",
    "dtype": np.float32,
    "ensure_all_finite": "allow-nan",
}
_KINDS: dict[str, Kind] = {"b": "boolean", "M": "date", "i": "number", "u": "number", "f": "number"}


@dataclass
class _Calibrator:
    """Fitted when probabilities are first asked for, as on wide rows it costs many fits."""

    data: TrainingData
    scores: Array
    device: str

    @cached_property
    def calibration(self) -> Calibration:
        found = estimate(self.data, self.scores.shape[1], Context(device=self.device))
        return calibrate(self.scores[found.rows], found.probabilities)


class _Mtuda(ClassifierMixin, BaseEstimator):
    _trainer: ClassVar[str]
    device: str

    def fit(self, X: Any, y: Any, X_target: Any = None, source: Any = None) -> Self:
        """Learn from labelled source rows and unlabelled target rows.

        Without `X_target` there is nothing to adapt to, and the source is its own target. Of
        several sources, `source` names each row's.
        """
        self._table = _table(X)
        if self._table:
            validate_data(self, X, skip_check_array=True)
            y = column_or_1d(y, warn=True)
        else:
            X, y = validate_data(self, X, y, **_NUMBERS)
        check_consistent_length(X, y, source)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        data, described = self._encode(X, labels, X if X_target is None else X_target, source)

        declaration = catalog.find(self._trainer)
        given = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.get_params().items()
            if value is not None and name != "device"
        }
        # No search stands behind an estimator, so it examines the shift whatever its settings.
        given.setdefault("adapt", "always" if X_target is None else "auto")
        self._params = declaration.params.resolve(given, described)
        self._shape = Shape(data.x.shape[1:], len(self.classes_))
        trainer = build(declaration, self._params, self._shape, Context(device=self.device))
        trainer.start(data)
        self.n_iter_ = int(trainer.step()["rounds_used"])
        self.params_ = self._params.active()
        self.notes_ = trainer.notes()
        self.transduction_ = self.classes_[trainer.predict_target().argmax(axis=1)]
        self._weights = trainer.weights()
        self._calibrator = _Calibrator(data, trainer.predict_target(), self.device)
        return self

    def decision_function(self, X: Any) -> Array:
        """(rows, classes); with two classes (rows,), above 0 for `classes_[1]`."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        """The labels of rows from the target domain."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Array:
        """Calibrated on the target's rows, with the committee's estimate for their labels."""
        scores = self._scores(X)
        return self._calibrator.calibration.probabilities(scores)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _encode(self, X: Any, y: Array, X_target: Any, source: Any) -> tuple[TrainingData, Any]:
        if self._table:  # together, so that a category has one code
            validate_data(self, X_target, reset=False, skip_check_array=True)
            both = [rows.astype(object) for rows in (X, pd.DataFrame(X_target, columns=X.columns))]
            inputs, table = self._coded(pd.concat(both).infer_objects())
        else:
            inputs, table = np.concatenate([self._coded(rows)[0] for rows in (X, X_target)]), []
        train, target = np.split(np.arange(len(inputs)), [len(y)])
        domain = (
            None if source is None else pd.factorize(np.asarray(source), use_na_sentinel=False)[0]
        )
        encoder = self._encoder = Encoder.fit(inputs, table, train, domain, target)
        described = profile(
            inputs, train, target, classes=len(self.classes_), encoder=encoder, table=table
        )
        x, unlabelled = np.split(encoder.transform(inputs, table), [len(y)])
        return TrainingData(x, y, np.zeros_like(y), unlabelled, source=domain), described

    def _coded(self, X: Any) -> tuple[Array, list[Column]]:
        if self._table:
            rows = coded_rows(X, len(self._table), self._table)
            return rows.x, list(rows.table)
        X = validate_data(self, X, reset=False, **_NUMBERS)
        return X.toarray() if issparse(X) else X, []

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        context = Context(device=self.device)
        model = build(catalog.find(self._trainer), self._params, self._shape, context)
        model.load_weights(self._weights)
        return model.predict(self._encoder.transform(*self._coded(X)))


def _table(X: Any) -> list[Column]:
    """The columns of a data frame that holds more than numbers; else none."""
    if not isinstance(X, pd.DataFrame):
        return []
    kinds = [_KINDS.get(dtype.kind, "category") for dtype in X.infer_objects().dtypes]
    if set(kinds) <= {"number", "boolean"}:
        return []
    names = unique_names(map(str, X.columns))
    return [Column(name=name, kind=kind) for name, kind in zip(names, kinds, strict=True)]


class MtudaRLS(_Mtuda):
    """mtUDA with the squared loss: `MtudaRLS().fit(X, y, X_target).predict(X_target)`.

    The parameters are those of the `mtuda-rls` trainer; None takes its default for the data.
    After `fit`, `params_` has the values used, `transduction_` the target rows' labels, `n_iter_`
    the rounds, and `notes_` the kind of shift that was seen, and whether it was adapted to.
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
        components: int | None = None,
        adapt: str | None = None,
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
        self.components = components
        self.adapt = adapt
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
        components: int | None = None,
        adapt: str | None = None,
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
            components=components,
            adapt=adapt,
            device=device,
        )
        self.box = box
