"""An experiment as it is stored."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from sweepd.records.resolved import Resolved
from sweepd.records.trial import TrialState
from sweepd.spec import Budget, Spec

ExperimentState = Literal["queued", "running", "paused", "completed", "cancelled", "failed"]
EndingCode = Literal[
    "trials", "seconds", "target", "space", "cancelled", "failures", "no-result", "error"
]

ACTIVE: tuple[ExperimentState, ...] = ("queued", "running")
ENDED: tuple[ExperimentState, ...] = ("completed", "cancelled", "failed")


def now() -> datetime:
    return datetime.now(UTC)


class Ending(BaseModel):
    """Why a search is over: a code for programs, beside a sentence for people."""

    code: EndingCode
    reason: str

    @property
    def state(self) -> ExperimentState:
        if self.code in ("trials", "seconds", "target", "space"):
            return "completed"
        return "cancelled" if self.code == "cancelled" else "failed"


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
    ending: Ending | None = None
    """While an active experiment has one, it runs no trial and only makes another result."""
    revision: int = 0
    """Counts users' changes, so that the scheduler never overwrites one that it has not seen."""
    counts: dict[TrialState, int] = {}
    seconds_used: float = 0
    partial_trials: float = 0
    """How many trials' worth of work the running ones have done."""
    score: float | None = None
    """That of the latest result, or the best so far if there is none."""
    results: int = 0
    submitted_by: str
    max_share: float | None = None
    """The most of the cluster that its submitter's experiments may hold together."""
    max_priority: float | None = None
    idempotency_key: str | None = None
    extension_key: str | None = None
    """The idempotency key of the latest extension."""
    created: datetime
    finished: datetime | None = None

    @property
    def priority(self) -> float:
        """The spec's, within its submitter's cap."""
        return min(self.spec.priority, self.max_priority or self.spec.priority)

    @property
    def comparison(self) -> str:
        """Equal only for experiments whose scores can be compared."""
        rescored = 0 < self.resolved.ranked_from < self.size
        return self.resolved.comparison + "-rescored" * rescored

    @property
    def size(self) -> int:
        """The number of its trials."""
        return sum(self.counts.values())
