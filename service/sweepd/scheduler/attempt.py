"""One run of a job on a worker. A job whose worker dies is attempted again."""

from collections.abc import Callable
from typing import Any, Protocol

from sweepd.records import TrialRecord, TrialResources
from sweepd.worker.messages import Report


class AttemptOwner(Protocol):
    def on_start(self, attempt: "Attempt") -> None: ...
    def on_report(self, attempt: "Attempt", report: Report) -> bool: ...
    def on_lost(self, attempt: "Attempt", details: str, cause: str | None) -> None: ...


class Attempt:
    """Times the job and passes on what the executor says of it."""

    launched: Any

    def __init__(
        self,
        owner: AttemptOwner,
        trial: TrialRecord | None,
        resources: TrialResources,
        clock: Callable[[], float],
        loads_first: bool = False,
    ) -> None:
        """With no `trial`, the job makes the result. With `loads_first`, its first report says
        that it has loaded, and its time counts from then."""
        self.trial, self.resources = trial, resources
        self._owner, self._clock, self._loading = owner, clock, loads_first
        self._earlier_seconds = trial.seconds if trial else 0
        self.worker: dict[str, Any] = {}
        self._started: float | None = None

    @property
    def working(self) -> bool:
        """False while its worker starts, which is nobody's running time."""
        return self._started is not None

    @property
    def own_seconds(self) -> float:
        return 0 if self._started is None else self._clock() - self._started

    @property
    def seconds(self) -> float:
        """With those of the attempts whose checkpoint it goes on from."""
        return self._earlier_seconds + self.own_seconds

    def on_start(self, worker: dict[str, Any]) -> None:
        self.worker = dict(worker)
        if not self._loading:
            self._started = self._clock()
            self._owner.on_start(self)

    def on_report(self, report: Report) -> bool:
        if self._loading:
            self._loading = False
            self.on_start(self.worker)
        self.worker |= report.usage
        return self._owner.on_report(self, report)

    def on_lost(self, details: str, cause: str | None) -> None:
        self._owner.on_lost(self, details, cause)
