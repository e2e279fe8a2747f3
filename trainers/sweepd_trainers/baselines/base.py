"""What the baselines share: rows as a matrix, the task as columns, and one fit for each source."""

import hashlib
from abc import abstractmethod
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from sweepd_spaces.baselines import FeatureParams
from sweepd_trainers.contract import Array, State, Trainer

P = TypeVar("P", bound=FeatureParams)

LONGEST_SIDE = 16
"""Of an image whose pixels are the features; a larger one is averaged down to it."""
AVERAGED_TASKS = 16
"""The most tasks whose answers are averaged for a row of no known task."""
SMALL = 2**18
"""Bytes of rows that are quicker to hash than to fit again."""


class Baseline(Trainer[P]):
    """Fits in one step, on the labelled rows alone. Its scores are log probabilities."""

    _weights: State

    @abstractmethod
    def fit(self, x: Array, y: Array, task: Array, weight: Array | None) -> State: ...

    @abstractmethod
    def scores(self, x: Array, task: Array) -> Array:
        """From `self._weights`."""

    def step(self) -> Mapping[str, float]:
        data = self.data
        weight = None if data.class_weights is None else data.class_weights[data.y]
        rows: str | bytes = data.key
        if data.target is not None and data.x.nbytes < SMALL:  # many pairs may share one source
            rows = hashlib.sha256(data.x.tobytes() + data.y.tobytes()).digest()
        key = rows, type(self), self.shape, weight is None, self.params.model_dump_json()
        self._weights = self.context.cache.get(
            key, lambda: self.fit(matrix(data.x), data.y, data.task, weight)
        )
        return {}

    def predict(self, x: Array, task: Array | None = None) -> Array:
        x = matrix(x)
        if task is not None:
            return self.scores(x, task)
        tasks = np.unique(np.linspace(0, self.shape.tasks - 1, AVERAGED_TASKS).round().astype(int))
        return sum(self.scores(x, np.full(len(x), task)) / len(tasks) for task in tasks)  # type: ignore[return-value]

    def told(self, x: Array, task: Array) -> Array:
        """The rows with a column for each task."""
        if self.shape.tasks == 1:
            return x
        return np.hstack([x, np.eye(self.shape.tasks, dtype=np.float32)[task]])

    def weights(self) -> State:
        return self._weights

    def load_weights(self, weights: State) -> None:
        self._weights = weights


def matrix(x: Array) -> Array:
    if x.ndim == 2:
        return x
    for axis in (1, 2):
        block = -(-x.shape[axis] // LONGEST_SIDE)
        x = np.add.reduceat(x, np.arange(0, x.shape[axis], block), axis, np.float32) / block
    return x.reshape(len(x), np.prod(x.shape[1:])) / np.float32(255)


def log_probabilities(probabilities: Array, floor: float) -> Array:
    """`floor` stands for what a count of zero leaves unknown."""
    return np.log((probabilities + floor) / (1 + floor * probabilities.shape[1]))


def mostly_zeros(x: Array) -> bool:
    """Whether a sparse matrix would repay making it."""
    some = x[:: len(x) // 500 + 1]
    return bool(x.shape[1] > 1000 and np.count_nonzero(some) < 0.03 * some.size)
