"""What the scheduler asks of whatever runs its jobs: Ray Tune, or a simulation."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from sweepd.records import Cluster, TrialResources
from sweepd.worker.messages import Job, Report, SharedCode, SharedProblem
from sweepd_trainers.problem import LearningProblem


class Phase(NamedTuple):
    """A long stretch of work inside one step, such as computing features."""

    name: str
    done: int
    total: int
    seconds_left: float | None


class Listener(Protocol):
    """Follows one job. It is called from `Executor.launch` and `Executor.poll` alone."""

    def on_start(self, worker: dict[str, Any]) -> None:
        """A worker has taken the job up: `worker` says which, and where."""

    def on_report(self, report: Report) -> bool:
        """Whether the job goes on. If not, its worker lets go of it at once."""

    def on_lost(self, details: str, cause: str | None) -> None:
        """Its worker is gone. A `cause` is one that another attempt would not mend."""


class Executor(Protocol):
    def now(self) -> float:
        """Seconds, on the only clock that the scheduler reads."""

    def survey(self, wanted: Callable[[], list[TrialResources]]) -> Cluster:
        """Called twice a second. `wanted` gives what would run if the cluster could grow."""

    def phases(self) -> dict[str, Phase]:
        """Of the experiments that are in one."""

    def lacks_room(self) -> bool:
        """Whether its own disk is too full to start a worker."""

    def share(self, problem: LearningProblem) -> SharedProblem:
        """Called in the background. The data is held for as long as the answer is."""

    def share_code(self, content: bytes, packages: list[str]) -> SharedCode:
        """As `share`, for a script's zip."""

    def idle_workers(self) -> list[TrialResources]: ...

    def launch(
        self, experiment: str, resources: TrialResources, job: Job, listener: Listener, reuse: bool
    ) -> Any:
        """Returns what `kill` takes. Without `reuse`, the job gets a new worker."""

    def kill(self, launched: Any) -> None:
        """Its listener hears no more."""

    def poll(self, timeout: float, wake: threading.Event) -> None:
        """Pass on what has happened, waiting up to `timeout` for something or for `wake`."""
