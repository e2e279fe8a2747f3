"""Stratified divisions of rows that keep duplicates together.

They depend on which rows share a class, and never on what the classes are called.
"""

import zlib

import numpy as np

from sweepd.data.dataset import Dataset
from sweepd_spaces.strict import FieldError
from sweepd_trainers.contract import Array

TRAIN, VALIDATION, TEST = range(3)
_FREE = -1


def resolve(field: str, size: float, available: int, what: str) -> int:
    """A count or a fraction, as a number of rows out of `available`."""
    if isinstance(size, float) and size <= 1:
        return max(1, round(size * available))
    if size != int(size):
        raise FieldError(field, size, "give a whole number of rows, or a fraction up to 1.0")
    if size > available:
        raise FieldError(
            field, size, f"there are only {available:,} {what}; ask for fewer, or for a fraction"
        )
    return int(size)


class Divider:
    """Remembers the side of every row that it has placed, for its duplicates in other domains."""

    def __init__(self, dataset: Dataset, seed: int) -> None:
        self._dataset = dataset
        self._seed = seed
        self._sides = np.full(dataset.manifest.rows, _FREE, np.int8)

    def sample(self, domain: str, rows: Array, count: int) -> Array:
        """Exactly `count` of the labelled `rows`. A larger sample holds every smaller one."""
        return rows if count == len(rows) else np.sort(self._shuffled(domain, rows)[:count])

    def place(self, rows: Array, side: int) -> None:
        self._sides[self._dataset.groups[rows]] = side

    def divide(
        self, domain: str, rows: Array, train: int, validation: int, test: bool
    ) -> tuple[Array, Array, Array]:
        """About `train` and `validation` of the labelled `rows`, and the rest.

        `test` says that the rest must not be empty. A side is empty only for want of distinct rows.
        """
        groups = self._dataset.groups[rows]
        unique, first, sizes = np.unique(groups, return_index=True, return_counts=True)
        placed = self._sides[groups]
        order = self._dataset.groups[self._shuffled(domain, np.sort(rows[first]))]
        order = order[self._sides[order] == _FREE]
        sizes = sizes[np.searchsorted(unique, order)]

        def needed(side: int, count: int, sizes: Array) -> int:
            """How many groups, from the first of `sizes`, bring a side up to `count` rows."""
            return int(np.searchsorted(np.cumsum(sizes) - sizes, count - (placed == side).sum()))

        spare = len(order) - (test and TEST not in placed)
        back = needed(VALIDATION, validation, sizes[::-1])
        front = max(0, min(needed(TRAIN, train, sizes), spare - (back > 0)))
        back = max(0, min(back, spare - front))
        if front + back == spare and validation and train:
            # Validation must not be starved by large groups on the training side, nor the reverse.
            back = max(back, min(needed(VALIDATION, validation, sizes[::-1]), spare // 2))
            front = spare - back
        self._sides[order[:front]] = TRAIN
        self._sides[order[len(order) - back :]] = VALIDATION
        if test:
            self._sides[order[front : len(order) - back]] = TEST
        sides = self._sides[groups]
        rest = (sides == TEST) | (sides == _FREE)
        return rows[sides == TRAIN], rows[sides == VALIDATION], rows[rest]

    def _shuffled(self, domain: str, rows: Array) -> Array:
        """An order that starts with one row of each class, and is stratified from either end."""
        rows = np.random.default_rng([self._seed, zlib.crc32(domain.encode())]).permutation(rows)
        y = self._dataset.labels[rows]
        counts = np.bincount(y)
        by_class = np.argsort(y, kind="stable")
        rank = np.empty(len(rows))
        rank[by_class] = np.arange(len(rows)) - (np.cumsum(counts) - counts)[y[by_class]]
        return rows[np.argsort(np.where(rank == 0, 0, (rank + 0.5) / counts[y]), kind="stable")]
