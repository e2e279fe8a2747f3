"""Expected improvement under a Gaussian process of the scores' ranks."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from sweepd.search.samplers.base import LearningSampler, Pending
from sweepd.search.samplers.encoding import Array, Encoding
from sweepd.search.samplers.gaussian_process import GaussianProcess

CANDIDATES = 384
OPTIMISM = 0.3
"""How far above the mean score, in standard deviations, unexplored places are taken to lie."""


class Gp(LearningSampler):
    memory = 80

    def __init__(self, encoding: Encoding, objectives: int, seed: int) -> None:
        super().__init__(encoding, objectives, seed)
        widths = [1 if axis.ordered else len(axis.choices) for axis in encoding.axes.values()]
        self._process = GaussianProcess(np.repeat(np.arange(len(widths)), widths))
        self._points: list[Array] = []
        self._values: list[Sequence[float]] = []
        self._tuned_on = 0

    def tell(self, point: Array, values: Sequence[float] | None) -> None:
        self._points.append(point)
        self._values.append(values or [-np.inf] * self._objectives)

    def propose(self, pending: Sequence[Pending]) -> Iterator[Array]:
        # Good trials run longest, so without them it would know mostly of bad ones.
        running = sorted(pending[-self.memory :], key=lambda each: each.values is None)
        points = np.array([*self._points, *(each.point for each in running)])
        y = self._targets([*self._values, *(each.values for each in running if each.values)])
        x = self._features(points)
        if len(y) >= 1.25 * self._tuned_on:
            self._process.tune(x[: len(y)], y)
            self._tuned_on = len(y)
        means = self._process.condition(x[: len(y)], y, x[len(y) :])
        candidates = self._candidates(points[np.argsort(-means[: len(y)])[:3]])
        mean, deviation = self._process.predict(self._features(candidates))
        z = (mean - means.max()) / deviation
        improvement = deviation * (z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))
        yield from candidates[np.argsort(-improvement, kind="stable")]

    def _targets(self, values: list[Sequence[float]]) -> Array:
        """Normal scores, which a collapsed trial cannot distort. Several objectives are weighted
        anew each time, as in Knowles's ParEGO."""
        shares = np.column_stack([_rank_shares(column) for column in np.array(values).T])
        if self._objectives > 1:
            losses = (1 - shares) * self._rng.dirichlet(np.ones(self._objectives))
            shares = _rank_shares(-losses.max(axis=1) - 0.05 * losses.sum(axis=1))[:, None]
        y = ndtri(shares[:, 0])
        return (y - y.mean()) / (y.std() or 1) - OPTIMISM

    def _candidates(self, best: Array) -> Array:
        """Half anywhere, and half near the best, with a parameter drawn afresh now and then."""
        rng, half = self._rng, (CANDIDATES // 2, best.shape[1])
        scales = rng.choice([0.015, 0.05, 0.15, 0.3], (half[0], 1), p=[0.1, 0.3, 0.3, 0.3])
        near = rng.choice(best, half[0]) + scales * rng.normal(size=half)
        near = np.where(rng.random(half) < 0.5 / half[1], rng.random(half), near)
        # Reflected, since clipping would crowd the edges, where a model's doubt is greatest.
        return np.vstack([1 - np.abs(np.abs(near) % 2 - 1), rng.random(half)])

    def _features(self, points: Array) -> Array:
        """A parameter with no effect lies in the middle of its axis, or has none of its choices."""
        columns = self._encoding.rounded(points).T
        return np.column_stack(
            [
                np.nan_to_num(x, nan=0.5)
                if axis.ordered
                else 0.7 * (np.floor(x * axis.cells)[:, None] == np.arange(axis.cells))
                for axis, x in zip(self._encoding.axes.values(), columns, strict=True)
            ]
        )


def _rank_shares(values: Array) -> Array:
    """From 0 to 1, and equal for equal values."""
    order = np.sort(values)
    return (order.searchsorted(values) + order.searchsorted(values, "right")) / (2 * len(values))
