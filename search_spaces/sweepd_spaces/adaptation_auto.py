"""The trainers that `trainer: auto` searches on adaptation data."""

from sweepd_spaces.profile import DataProfile


def candidates(data: DataProfile) -> list[str]:
    """In order of preference: of two that score alike, the earlier wins."""
    return ["mtuda-rls"]
