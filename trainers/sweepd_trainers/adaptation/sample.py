"""A bounded share of a problem's rows, the same in whatever order they come."""

import numpy as np

from sweepd_spaces.adaptation_params import COMMITTEE_ROWS
from sweepd_trainers.adaptation.neighbors import blocks
from sweepd_trainers.contract import Array, TrainingData

ROWS = COMMITTEE_ROWS
"""The most rows of a domain that are kept, beside each class's few."""
CLASS_ROWS = 5
"""The source rows of each class that are always kept."""


def sample(data: TrainingData, most: int | None = None) -> tuple[TrainingData, Array]:
    """The kept rows, and the positions of the target's. Small data is given back as it is."""
    assert data.target is not None
    most = most or ROWS
    if max(len(data.x), len(data.target)) <= most:
        return data, np.arange(len(data.target))
    shuffled = by_content(data.x)
    classes = (shuffled[data.y[shuffled] == label] for label in np.unique(data.y))
    share = most / len(data.x)
    kept = np.concatenate([rows[: max(CLASS_ROWS, int(share * len(rows)))] for rows in classes])
    target = by_content(data.target)[:most]
    rows = data.x[kept], data.y[kept], data.task[kept], data.target[target]
    source = None if data.source is None else data.source[kept]
    return TrainingData(*rows, key=f"{data.key}/{most}", source=source), target


def by_content(x: Array) -> Array:
    """A random order of the rows that depends on their values alone, with repeats spread out."""
    words = np.ascontiguousarray(x).reshape(len(x), -1).view(f"u{x.itemsize}")
    odd = np.random.default_rng(0).integers(2**64, size=words.shape[1], dtype=np.uint64) | 1
    hashes = np.concatenate([words[block] @ odd for block in blocks(*words.shape)])
    return np.random.default_rng(0).permutation(np.argsort(hashes, kind="stable"))
