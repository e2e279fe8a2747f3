"""Which trainer gets the next trial, where an experiment searches several."""

import math
from collections.abc import Collection

from sweepd.search.candidate import CandidateSearch

DECAY = 0.5
"""Each trainer gets this share of the trials of the one ranked above it."""


def next_search(searches: Collection[CandidateSearch]) -> CandidateSearch | None:
    """First every trainer's defaults and other listed starts, in turns. Then trials go to the
    trainers by the rank of their best score so far. One whose first trials still run counts as the
    best, or quick trainers would spend the budget before a slow one had a score. One that has only
    failed gets no more."""
    open_ = [search for search in searches if not search.used_up]
    if promised := [search for search in open_ if search.promised]:
        return min(promised, key=lambda search: search.size)
    working = [search for search in open_ if search.best or not search.failures]
    if not any(search.best for search in searches):
        working = working or open_
    ranked = sorted(working, key=lambda s: s.best.rank if s.best else (-math.inf, "", 0))
    claims = {
        search: DECAY**place / (1 + max(0, search.size - len(search.candidate.first)))
        for place, search in enumerate(ranked)
    }
    return max(claims, key=claims.__getitem__, default=None)
