"""The trainers that `trainer: auto` searches on multi-task data."""

from sweepd_spaces.backbones import photographs
from sweepd_spaces.profile import DataProfile


def candidates(data: DataProfile) -> list[str]:
    """In order of preference: of two that score alike, the earlier wins."""
    if photographs(data):
        return ["epi-conmtl", "logistic"]
    if data.kind == "images":
        return ["epi-conmtl"]
    return ["epi-conmtl", "forest", "boosting", "logistic"]
