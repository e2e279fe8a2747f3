"""A preprocessed source and target, and what every configuration on them shares."""

from collections.abc import Callable, Hashable
from typing import Any, Literal, TypeVar

import numpy as np

from sweepd_trainers.adaptation import neighbors, preprocess
from sweepd_trainers.adaptation.backend import backend_for
from sweepd_trainers.contract import Array, Context, TrainingData

T = TypeVar("T")
Side = Literal["source", "target", "x"]


class Domains:
    def __init__(
        self, data: TrainingData, recipe: str, classes: int, context: Context, components: int = 0
    ) -> None:
        target = data.target
        assert target is not None
        self._cache = context.cache
        self._key: tuple[Hashable, ...] = data.key, recipe, context.device
        self.x, self.statistics = self.cached("x", lambda: preprocess.fit(recipe, data.x, target))
        if 0 < components < self.x.shape[1]:
            self._key = (*self._key, components)
            self.x, self.statistics = self.cached(
                "x", lambda: preprocess.reduce(recipe, self.x, self.statistics, components)
            )
        self.source, self.target = self.x[: len(data.x)], self.x[len(data.x) :]
        self.labels = data.y
        self.classes = classes
        self.unit = preprocess.RECIPES[recipe].unit
        self.device = context.device

    def cached(self, name: Hashable, build: Callable[[], T]) -> T:
        """`name` must hold every parameter, beside the preprocessing, that `build` depends on."""
        return self._cache.get((*self._key, name), build)

    def one_hot(self, labels: Array) -> Array:
        matrix = np.zeros((len(labels), self.classes))
        matrix[np.arange(len(labels)), labels] = 1
        return matrix

    def nearest_labels(self) -> Array:
        """The label of each target row's nearest source row: the first pseudo-labels."""

        def find() -> Array:
            return neighbors.search(backend_for(self.device), self.target, self.source)[:, 0]

        return self.labels[self.cached("nearest", find)]

    def laplacian(self, count: int, joint: bool) -> Any:
        """Over the target rows, or if `joint` over all rows."""
        x = self.x if joint else self.target
        return self.cached(
            ("laplacian", count, joint),
            lambda: neighbors.laplacian(backend_for(self.device), x, count, self.unit),
        )
