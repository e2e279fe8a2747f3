"""What a model is sent, and what it predicts."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import ConfigDict, Field

from sweepd.views.base import View
from sweepd_spaces.strict import Strict

NO_PROBABILITIES = "this model holds no calibration; run its experiment again for probabilities"


class Rows(Strict):
    rows: list[Any] = Field(
        min_length=1,
        description="Each row as a list of numbers, a mapping from column names, or pixels.",
        examples=[[[-1.0, -1.0], [2.0, 0.0]]],
    )
    task: str | None = Field(
        None, description="That of every row, whatever its domain column says."
    )
    probabilities: bool = Field(False, description="Whether to give each class's too.")


class Predictions(View):
    predictions: list[bool | int | float | str]
    names: list[str] | None = None
    """For uploaded files, the file or row that each prediction belongs to."""
    ids: list[int | str | None] | None = None
    """Each row's value in the data set's id column, where the rows have that column."""
    tasks: list[str | None] | None = None
    """Where the rows have the domain column, the task that each was answered as; null for none."""
    classes: list[bool | int | float | str] | None = None
    """Sorted, as in scikit-learn: the columns of `probabilities`."""
    probabilities: list[list[float]] | None = None

    def table(self) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
        """A header and rows, with a column `p:CLASS` for each class if there are probabilities."""
        columns: dict[str, Iterable[Any]] = {
            "row": self.names or range(len(self.predictions)),
            "prediction": self.predictions,
        }
        columns |= {"id": self.ids} if self.ids else {}
        each = zip(self.classes or (), zip(*self.probabilities or (), strict=True), strict=True)
        columns |= {f"p:{label}": column for label, column in each}
        columns |= {"task": self.tasks} if self.tasks else {}
        return list(columns), zip(*columns.values(), strict=True)


class TestPrediction(View):
    """With probabilities, it also has a field `p:CLASS` for each class."""

    __test__ = False
    model_config = ConfigDict(extra="allow")

    task: str
    row: int
    """From 0, among the rows of the user's file."""
    prediction: bool | int | float | str
    file: str | None = None
    """The image's path in the upload, where the data set came as image files."""
    id: int | str | None = None
    """Where the data set has an id column."""
    given: bool = False
    """Whether `prediction` is a label that the user gave, and not the model's answer."""

    @property
    def probabilities(self) -> dict[str, float]:
        """By each class's name."""
        return {name[2:]: p for name, p in (self.model_extra or {}).items() if name[:2] == "p:"}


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
