"""Target rows to label, and the labels given."""

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr

from sweepd import limits
from sweepd.views.base import View
from sweepd_spaces.strict import Strict

Label = bool | int | float | str


class RowDetails(View):
    """What a person needs to see of a row to label it."""

    id: int | str | None = None
    """Its cell of the data set's id column."""
    file: str | None = None
    """The image's path in the upload."""
    values: dict[str, Label | None] = Field(default_factory=dict)
    """Its features by name, null for a blank. Of very many, the first that are not 0."""
    image: str | None = None
    """A PNG, as a `data:` URL."""


class Question(View):
    task: str
    row: int
    """From 0, among the rows of the user's file."""
    details: RowDetails | None = Field(None, exclude_if=lambda details: details is None)
    """Only where asked for."""


class Questions(View):
    items: list[Question]
    """The most helpful first. None has a label yet."""


class LabelledRow(Question):
    label: Label


class GivenLabels(View):
    items: list[LabelledRow]
    classes: list[Label]
    """What a label may be."""


class NewLabel(Strict):
    task: StrictStr | StrictInt | None = Field(None, description="Needed only among several.")
    row: int = Field(ge=0, lt=2**63)
    label: StrictBool | StrictInt | StrictFloat | StrictStr


class NewLabels(Strict):
    labels: list[NewLabel] = Field(min_length=1, max_length=limits.LABELS)
