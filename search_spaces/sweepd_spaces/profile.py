"""What defaults may know about the data. It holds no row and no label."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class DataProfile(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: Literal["features", "images"]
    shape: tuple[int, ...]
    """Of one row: (features,) or (height, width, 3)."""
    classes: int
    tasks: int = 1
    task_known: bool = True
    """Whether the rows to predict come with their task."""
    rows: int
    """Labelled training rows: all tasks together, or the source of the largest pair."""
    target_rows: int = 0
    counts: bool = False
    """Every value is a whole number, 0 or more."""
    nonnegative: bool = False
    zeros: float = 0.0
    """The share of values that are 0."""
    scale_spread: float = 1.0
    """The largest column standard deviation over the median one, among columns that vary."""
