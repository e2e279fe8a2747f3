"""Which trainer gets the next trial, where an experiment searches several."""

import math
from collections.abc import Collection

from sweepd.search.candidate import CandidateSearch

DECAY = 0.5
"""Each trainer gets this share of the trials of the one ranked above it."""
PATIENCE = 120
"""Seconds of trials that any trainer may use, however far behind it is."""


def next_search(searches: Collection[CandidateSearch]) -> CandidateSearch | None:
    """First every trainer's defaults and other listed starts, in turns. Then trials go to the
    trainers by the rank of their best score so far. One whose first trials still run counts as the
    best, or quick trainers would spend the budget before a slow one had a score. One that has only
    failed gets no more, nor does one that is behind and takes most of the time."""
    open_ = [search for search in searches if not search.used_up]
    if promised := [search for search in open_ if search.promised]:
        return min(promised, key=lambda search: search.size)
    working = [search for search in open_ if search.best or not search.failures]
    if not any(search.best for search in searches):
        working = working or open_
    working = [search for search in working if not _is_costly(search, searches)] or working
    ranked = sorted(working, key=lambda s: s.best.rank if s.best else (-math.inf, "", 0))
    claims = {
        search: DECAY**place / (1 + max(0, search.size - len(search.candidate.first)))
        for place, search in enumerate(ranked)
    }
    return max(claims, key=claims.__getitem__, default=None)


def _is_costly(search: CandidateSearch, searches: Collection[CandidateSearch]) -> bool:
    """Whether it is behind, and another trial would make its time twice that of all the rest."""
    others = [other for other in searches if other is not search]
    behind = search.best and any(o.best and o.best.rank < search.best.rank for o in others)
    theirs = sum(other.mean_seconds * other.size for other in others)
    return bool(behind) and search.mean_seconds * (search.size + 1) > max(PATIENCE, 2 * theirs)
