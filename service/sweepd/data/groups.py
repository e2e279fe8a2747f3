"""Which rows stay on one side of every split: identical ones, and those of the user's groups."""

from collections.abc import Sequence

import numpy as np

from sweepd.data.blocks import Block, Reading
from sweepd.data.labels import tidy
from sweepd_trainers.contract import Array


def first_rows(keys: Array) -> Array:
    """For each row, the first that has its key."""
    # As `np.unique` would tell, in half the memory.
    order = np.argsort(keys, kind="stable").astype(np.int32)
    ordered = keys[order]
    starts = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    first = np.empty_like(order)
    first[order] = order[starts][np.cumsum(starts, dtype=np.int32) - 1]
    return first


def join(blocks: Sequence[Block], duplicates: Array, reading: Reading) -> Array:
    """The first row of each row's group, given the first that is identical to it."""
    if not reading.group_column:
        return duplicates
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count, given = len(duplicates), _given(blocks)
    edges = np.tile(np.arange(count), 2), np.concatenate([given, duplicates])
    graph = coo_array((np.ones(2 * count, bool), edges), shape=(count, count))
    joined = first_rows(connected_components(graph, directed=False)[1])
    # With few distinct rows, strangers coincide, and chains of them leave nothing to split.
    if np.bincount(joined).max() > max(2 * np.bincount(given).max(), count / 5):
        reading.notes.append("Identical rows of different groups are not kept together.")
        joined = given
    reading.notes.append(
        f"The {len(np.unique(given)):,} groups of {reading.group_column!r} each stay on one side "
        "of every split that sweepd makes."
    )
    _note_given_splits(blocks, given, reading)
    return joined


def _given(blocks: Sequence[Block]) -> Array:
    """A value is one group in every domain, and a row without one is its own."""
    seen: dict[object, int] = {None: -1}
    codes = []
    for block in blocks:
        if block.groups is None:
            codes.append(np.full(len(block), -1))
            continue
        table = [seen.setdefault(tidy(value), len(seen)) for value in block.groups.values]
        codes.append(np.array(table)[block.groups.codes])
    keys = np.concatenate(codes)
    return first_rows(np.where(keys < 0, -1 - np.arange(len(keys)), keys))


def _note_given_splits(blocks: Sequence[Block], given: Array, reading: Reading) -> None:
    held_out = np.repeat([b.split in ("val", "test") for b in blocks], [*map(len, blocks)])
    if shared := len(np.intersect1d(given[held_out], given[~held_out])):
        reading.notes.append(
            f"{shared:,} groups have rows both in training and in the given val or test splits, "
            "whose scores are therefore optimistic."
        )
