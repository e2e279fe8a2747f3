"""Whether a column names the people or things that several rows each belong to."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweepd_trainers.cells import is_text
from sweepd_trainers.contract import Array

PERSON = re.compile(
    r"(subj(ect)?|patient|participant|speaker|person|user|customer|individual|donor|animal|writer"
    r"|respondent|student)[ _.-]?(id|no\.?|nr|num(ber)?|#|code|name)?",
    re.IGNORECASE,
)
FEWEST = 5
"""The groups that a domain needs, for each side of a split to get some."""


def without_counter(cells: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(cells, r"[_\-. #]\d{1,3}(\.[A-Za-z]\w{1,3})?$", "")


def stems(cells: pa.Array) -> pa.Array | None:
    """`S01` for `S01_1` and `S01_2`, where no two cells are equal but their stems repeat."""
    if not is_text(cells) or len(cells.unique()) < len(cells):
        return None
    found = without_counter(cells)
    return found if FEWEST <= len(found.unique()) <= len(cells) / 2 else None


def can_split(groups: Array, domains: Array, labels: Array) -> bool:
    """Whether its values repeat in a domain, and are enough to divide. -1 is a blank."""
    if not (known := (groups >= 0) & (labels >= 0)).any():
        return False
    pairs = np.unique(np.stack([domains[known], groups[known]]), axis=1)
    fewest = np.unique(pairs[0], return_counts=True)[1].min()
    classes = len(np.unique(labels[known]))
    enough = len(np.unique(pairs[1])) >= 2 * classes or not _settles(groups[known], labels[known])
    return bool(pairs.shape[1] < known.sum() and fewest >= FEWEST and enough)


def gives_away_labels(groups: Array, labels: Array) -> bool:
    """Whether its many values come in runs of rows, each with one label."""
    known = (groups >= 0) & (labels >= 0)
    groups, labels = groups[known], labels[known]
    count, runs = len(np.unique(groups)), int(np.count_nonzero(np.diff(groups))) + 1
    return (
        2 * FEWEST <= count <= len(groups) / 2 and runs <= 1.1 * count and _settles(groups, labels)
    )


def _settles(groups: Array, labels: Array) -> bool:
    return np.unique(np.stack([groups, labels]), axis=1).shape[1] <= 1.05 * len(np.unique(groups))
