"""What the API process and its dispatcher tell each other, over a private pipe."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from sweepd.errors import SweepdError
from sweepd.records import Cluster

FAREWELL_SECONDS = 4
"""What a dispatcher that is sent None gets to leave a cluster in good order."""


@dataclass(frozen=True)
class Nudge:
    """A user has changed an experiment."""


@dataclass(frozen=True)
class Query:
    """Ask a stored model about some rows, in groups that each have a task or none."""

    kind: Literal["predict", "embed"]
    model: Path
    groups: list[tuple[Any, str | None]]
    id: int = 0


@dataclass(frozen=True)
class Answer:
    id: int
    value: Any = None
    error: SweepdError | None = None


@dataclass(frozen=True)
class SchedulerStatus:
    """The dispatcher's state. The first one with a cluster says that it is ready."""

    cluster: Cluster | None
    trouble: str | None = None
