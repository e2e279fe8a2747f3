"""What the API process and its dispatcher tell each other, over a private pipe."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from sweepd.errors import SweepdError
from sweepd.records import Cluster

FAREWELL_SECONDS = 4
"""What a dispatcher that is sent None gets to leave a cluster in good order."""


@dataclass(frozen=True)
class Nudge:
    """A user has changed an experiment."""


class ModelFile(NamedTuple):
    path: Path
    version: tuple[int, ...]
    """Changes whenever the file does."""


@dataclass(frozen=True)
class Query:
    """Ask a stored model about one batch of rows, or ask for points to be laid flat."""

    kind: Literal["predict", "embed", "flatten"]
    model: ModelFile
    rows: Any
    """Whatever `Model.predict` takes, or a list of rows as JSON text."""
    task: str | None = None
    first_row: int = 0
    """The batch's place in the request, for errors."""
    probabilities: bool = False
    domains: list[str | None] | None = None
    """Each row's, where they were read from a file."""
    id: int = 0


@dataclass(frozen=True)
class CheckNodes:
    """Ask for a checkup of every node."""

    id: int = 0


class Predicted(NamedTuple):
    labels: list[Any]
    values: Any = None
    """An array of each row's probabilities or embedding."""
    classes: list[Any] | None = None
    tasks: list[str | None] | None = None


@dataclass(frozen=True)
class Answer:
    id: int
    value: Any = None
    error: SweepdError | None = None


@dataclass(frozen=True)
class Dashboard:
    """Where Ray's dashboard is, and the token that it asks for."""

    url: str
    token: str | None = field(repr=False)


@dataclass(frozen=True)
class SchedulerStatus:
    """The dispatcher's state. The first one with a cluster says that it is ready."""

    cluster: Cluster | None
    trouble: str | None = None
