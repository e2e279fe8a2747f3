"""Experiments and trials as they are stored."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from sweepd.records.resolved import Resolved
from sweepd.spec import Budget, Spec
from sweepd_spaces import Value

ExperimentState = Literal["queued", "running", "paused", "completed", "cancelled", "failed"]
TrialState = Literal["queued", "running", "completed", "stopped", "diverged", "failed", "cancelled"]

ACTIVE: tuple[ExperimentState, ...] = ("queued", "running")
ENDED: tuple[ExperimentState, ...] = ("completed", "cancelled", "failed")
UNFINISHED: tuple[TrialState, ...] = ("queued", "running")


def now() -> datetime:
    return datetime.now(UTC)


class Estimate(BaseModel):
    mean: float
    interval: tuple[float, float]
    """95%, by Student's t over the seeds."""
    seeds: int


class TestScore(BaseModel):
    """Of the model that is served, on rows that did not choose it (unless by `oracle`)."""

    __test__ = False

    accuracy: float
    per_task: dict[str, float]
    over_seeds: Estimate | None = None
    """The accuracy of the same configuration over its confirmation runs."""


class Tests(BaseModel):
    __test__ = False

    best: TestScore | None = None
    defaults: TestScore | None = None


class ExperimentRecord(BaseModel):
    id: str
    name: str
    trainer: str
    dataset: str | None
    spec: Spec
    resolved: Resolved
    budget: Budget
    """The spec's, with defaults and extensions applied."""
    state: ExperimentState = "queued"
    reason: str | None = None
    revision: int = 0
    """Counts users' changes, so that the dispatcher never overwrites one that it has not seen."""
    counts: dict[TrialState, int] = {}
    seconds_used: float = 0
    score: float | None = None
    tests: Tests = Tests()
    submitted_by: str
    idempotency_key: str | None = None
    created: datetime
    finished: datetime | None = None


@dataclass(slots=True, eq=False)
class TrialRecord:
    number: int
    params: dict[str, Value]
    seed: int
    confirms: int | None = None
    """The trial whose configuration this one re-runs on a fresh seed."""
    state: TrialState = "queued"
    metrics: dict[str, float] = field(default_factory=dict)
    """Of the best step."""
    cost: float | None = None
    """The first objective, turned so that less is better."""
    steps: int = 0
    seconds: float = 0
    reason: str | None = None
    notes: dict[str, str] = field(default_factory=dict)
    started: datetime | None = None
    finished: datetime | None = None

    @property
    def rank(self) -> tuple[float, int]:
        """The one order of trials: best first, and the earliest of equals."""
        return (float("inf") if self.cost is None else self.cost, self.number)
