"""What was understood of a data set: its `manifest.json`, and the API's reply."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from sweepd_spaces.schema import Column

Label = bool | int | float | str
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
    """Of the stored inputs, as `DataProfile` defines them."""

    counts: bool
    nonnegative: bool
    zeros: float
    scale_spread: float


class Manifest(BaseModel):
    format: Literal[1, 2] = 2
    name: str
    fingerprint: str = Field(description="A hash of the content, whatever files it came in.")
    inputs_fingerprint: str = Field(description="A hash of the rows without their labels.")
    kind: Literal["features", "images"]
    rows: int
    shape: tuple[int, ...] = Field(description="Of one row: (features,) or (height, width, 3).")
    classes: list[Label]
    domains: list[Domain]
    table: list[Column] = Field([], description="Every column of a table: its kind and role.")
    columns: list[str] | None = Field(None, description="The names of a table's features.")
    label_column: str | None = None
    domain_column: str | None = None
    id_column: str | None = None
    group_column: str | None = None
    sparse: bool = Field(False, description="Whether only the values other than 0 are stored.")
    set_aside: dict[str, str] = Field({}, description="Columns that are not features, and why.")
    first_index: Literal[0, 1] | None = Field(
        None, description="The number that svmlight files give their first feature."
    )
    duplicates: int = Field(0, description="Rows that repeat an earlier one.")
    notes: list[str] = Field([], description="What else was decided or noticed while reading.")
    statistics: Statistics
    built_in: bool = False
    credit: str | None = None
    submitted_by: str | None = Field(None, description="Null for the server's owner.")
    created: datetime

    @model_validator(mode="after")
    def _describe_format_1(self) -> Self:
        """Its features were all complete numbers."""
        if self.format == 1 and self.columns and not self.table:
            self.table = [Column(name=name) for name in self.columns]
            if self.label_column:
                self.table.append(Column(name=self.label_column, kind="category", role="label"))
        return self


class DamagedDataset(BaseModel):
    """One whose files cannot be read. It can only be deleted."""

    name: str
    reason: str
