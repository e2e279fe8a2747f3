"""LightGBM's gradient-boosted trees, kept as its own text."""

from functools import cached_property

import lightgbm
import numpy as np

from sweepd_spaces.baselines import BoostingParams
from sweepd_trainers.baselines.base import Baseline, log_probabilities
from sweepd_trainers.contract import Array, State


class Boosting(Baseline[BoostingParams]):
    def fit(self, x: Array, y: Array, task: Array, weight: Array | None) -> State:
        params, classes = self.params, self.shape.classes
        settings = {
            "objective": "binary" if classes == 2 else "multiclass",
            "num_class": 1 if classes == 2 else classes,
            "learning_rate": params.lr,
            "num_leaves": params.leaves,
            "min_data_in_leaf": params.min_leaf,
            "lambda_l2": params.l2,
            "feature_fraction": params.columns,
            "extra_trees": params.splits == "random",
            "max_bin": 255 if x.shape[1] < 100 else 31,
            "min_data_in_bin": 1,
            "feature_pre_filter": False,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        rows = lightgbm.Dataset(self.told(x, task), y, weight=weight, params=settings)
        text = lightgbm.train(settings, rows, params.rounds).model_to_string()
        return {"text": np.frombuffer(text.encode(), np.uint8)}

    def scores(self, x: Array, task: Array) -> Array:
        if not len(x):
            return np.empty((0, self.shape.classes))
        p = np.asarray(self._booster.predict(self.told(x, task)))
        return log_probabilities(np.stack([1 - p, p], axis=1) if p.ndim == 1 else p, 1e-6)

    def load_weights(self, weights: State) -> None:
        super().load_weights(weights)
        self.__dict__.pop("_booster", None)

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self._weights["text"].tobytes().decode())
