"""Rows that are not a plain array: sparse ones, and ones that carry their categories."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sweepd_spaces.schema import Column
from sweepd_trainers.contract import Array

SAMPLE_VALUES = 2**24


@dataclass(frozen=True)
class SparseRows:
    """A CSR matrix whose rows come out dense. It spares its readers the import of SciPy."""

    data: Array
    indices: Array
    indptr: Array
    width: int
    ndim = 2
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def __getitem__(self, key: Any) -> Array:
        if isinstance(key, tuple):
            return self[key[0]][(..., *key[1:])]
        rows = np.arange(len(self))[key]
        starts = self.indptr[rows.ravel()]
        counts = self.indptr[rows.ravel() + 1] - starts
        at = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
        x = np.zeros((rows.size, self.width), np.float32)
        x[np.repeat(np.arange(rows.size), counts), self.indices[at]] = self.data[at]
        return x.reshape(*rows.shape, self.width)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


@dataclass(frozen=True)
class CodedRows:
    """Rows as a data set stores them: NaN for a blank, and categories by their position."""

    x: Array
    table: Sequence[Column]

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Any) -> "CodedRows":
        return CodedRows(self.x[rows], self.table)


def thinning(rows: int, shape: Sequence[int], values: int = SAMPLE_VALUES) -> Array:
    """Which of so many rows to take statistics from: all, or a seeded sample if they are huge."""
    most = max(8, values // int(np.prod(shape)))
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
