"""What a model is sent, and what it predicts."""

from typing import Any

from pydantic import Field

from sweepd.views.base import View
from sweepd_spaces.strict import Strict


class Rows(Strict):
    rows: list[Any] = Field(
        min_length=1,
        description="Each row as a list of numbers, a mapping from column names, or pixels.",
        examples=[[[-1.0, -1.0], [2.0, 0.0]]],
    )
    task: str | None = None


class Predictions(View):
    predictions: list[bool | int | float | str]
    names: list[str] | None = None
    """For uploaded files, the file or row that each prediction belongs to."""
    ids: list[int | str | None] | None = None
    """Where the rows have the data set's id column."""


class TestPrediction(View):
    __test__ = False

    task: str
    row: int
    """From 0, among the rows of the user's file."""
    prediction: bool | int | float | str
    file: str | None = None
    """The image's path in the upload, where the data set came as image files."""
    id: int | str | None = None
    """The row's cell of the data set's id column, where it has one."""


class Embedding(View):
    """A t-SNE picture of test rows as the best model represents them."""

    x: list[float]
    y: list[float]
    task: list[str]
    label: list[bool | int | float | str]
    """The predicted class."""
    truth: list[bool | int | float | str | None]
    """The true class, once the experiment has completed, for the rows that have one."""

    def classes(self) -> tuple[str, list[Any]]:
        """What to colour by, with its name."""
        return ("predicted class", self.label) if None in self.truth else ("class", self.truth)
