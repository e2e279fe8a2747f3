"""The trainers that `trainer: auto` searches on multi-task data."""

from sweepd_spaces.backbones import photographs
from sweepd_spaces.profile import DataProfile

MOST_BOOSTED = 20
"""Classes: boosting grows its trees for each one."""


def candidates(data: DataProfile) -> list[str]:
    """In order of preference: of two that score alike, the earlier wins."""
    if photographs(data):
        return ["epi-conmtl", "logistic"]
    if data.kind == "images":
        return ["epi-conmtl"]
    boosting = ["boosting"] if data.classes <= MOST_BOOSTED else []
    return ["epi-conmtl", "forest", *boosting, "logistic"]
