"""The trainers that `trainer: auto` searches on adaptation data."""

from sweepd_spaces.adaptation_params import COMMITTEE_ROWS, is_wide
from sweepd_spaces.profile import DataProfile


def candidates(data: DataProfile) -> list[str]:
    """In order of preference: of two that score alike, the earlier wins."""
    if not is_wide(data):
        return ["logistic", "committee", "mtuda-rls", "forest", "boosting"]
    # On wide rows the committee learns from a sample, and yet would win by its own measure.
    if max(data.rows, data.target_rows) > 2 * COMMITTEE_ROWS:
        return ["logistic", "mtuda-rls"]
    return ["logistic", "committee", "mtuda-rls"]
