"""What was understood of a data set: its `manifest.json`, and the API's reply."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

Label = int | float | str
SplitName = Literal["all", "train", "val", "test"]


class Segment(BaseModel):
    """One split of one domain. Its rows lie together in the arrays, in the order of the file."""

    file: str
    start: int = Field(description="The position of its first row in the stored arrays.")
    rows: int
    labelled: int


class Domain(BaseModel):
    name: str
    rows: int
    labelled: int
    splits: dict[SplitName, Segment] = Field(description="`all` holds rows given with no split.")


class Statistics(BaseModel):
    """Of the inputs alone, as `DataProfile` defines them."""

    counts: bool
    nonnegative: bool
    zeros: float
    scale_spread: float


class Manifest(BaseModel):
    format: Literal[1] = 1
    name: str
    fingerprint: str = Field(description="A hash of the content, whatever files it came in.")
    inputs_fingerprint: str = Field(description="A hash of the rows without their labels.")
    kind: Literal["features", "images"]
    rows: int
    shape: tuple[int, ...] = Field(description="Of one row: (features,) or (height, width, 3).")
    classes: list[Label]
    domains: list[Domain]
    columns: list[str] | None = Field(None, description="The names of a table's features.")
    label_column: str | None = None
    domain_column: str | None = None
    set_aside: dict[str, str] = Field({}, description="Columns that are not features, and why.")
    first_index: Literal[0, 1] | None = Field(
        None, description="The number that svmlight files give their first feature."
    )
    duplicates: int = Field(0, description="Rows that repeat an earlier one.")
    notes: list[str] = Field([], description="What else was decided or noticed while reading.")
    statistics: Statistics
    built_in: bool = False
    credit: str | None = None
    created: datetime
