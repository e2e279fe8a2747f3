"""Always the commonest class of the row's task."""

import numpy as np

from sweepd_spaces.baselines import FeatureParams
from sweepd_trainers.baselines.base import Baseline
from sweepd_trainers.contract import Array, State


class Commonest(Baseline[FeatureParams]):
    def fit(self, x: Array, y: Array, task: Array, weight: Array | None) -> State:
        counts = np.zeros((self.shape.tasks, self.shape.classes))
        np.add.at(counts, (task, y), 1)
        # One row's worth of the shares of all tasks settles ties, and answers for an empty task.
        counts += (counts.sum(axis=0) + 0.5) / (len(y) + 0.5 * self.shape.classes)
        return {"shares": counts / counts.sum(axis=1, keepdims=True)}

    def scores(self, x: Array, task: Array) -> Array:
        return np.log(self._weights["shares"])[task]
