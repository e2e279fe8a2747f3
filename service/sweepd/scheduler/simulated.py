"""An executor with no Ray and no clock, for tests and benchmarks. Jobs run in this process."""

import heapq
import itertools
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent import futures
from dataclasses import dataclass
from typing import Any

from sweepd.records import Cluster, TrialResources
from sweepd.scheduler.executor import Listener, Phase
from sweepd.worker.execution import execute
from sweepd.worker.messages import Job, Report
from sweepd_trainers import Context
from sweepd_trainers.cache import Cache
from sweepd_trainers.problem import LearningProblem

Script = Callable[[Job], Iterator[tuple[float, Report]]]
"""Gives a job's reports, each with the simulated seconds since the one before."""


def really(context: Context | None = None, seconds: float = 0.01) -> Script:
    """Train for real, and let each step take `seconds`."""
    shared = context or Context()
    return lambda job: ((seconds, report) for report in execute(job, shared))


class Immediately(futures.Executor):
    """In place of the scheduler's background threads."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> futures.Future[Any]:
        future = futures.Future[Any]()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


@dataclass(frozen=True)
class _LocalProblem:
    problem: LearningProblem

    def fetch(self, cache: Cache) -> LearningProblem:
        return self.problem


@dataclass(frozen=True)
class _LocalCode:
    content: bytes

    def fetch(self) -> bytes:
        return self.content

    def python(self) -> str:
        return sys.executable


@dataclass(eq=False)
class _Running:
    reports: Iterator[tuple[float, Report]]
    listener: Listener
    resources: TrialResources


class SimulatedExecutor:
    def __init__(self, nodes: list[TrialResources], script: Script | None = None) -> None:
        self.cluster = Cluster(nodes=nodes)
        self.running: set[_Running] = set()
        self._script = script or really()
        self._now = 0.0
        self._due: list[tuple[float, int, _Running, Report]] = []
        self._order = itertools.count()

    def now(self) -> float:
        return self._now

    def survey(self, wanted: Callable[[], list[TrialResources]]) -> Cluster:
        return self.cluster

    def phases(self) -> dict[str, Phase]:
        return {}

    def lacks_room(self) -> bool:
        return False

    def share(self, problem: LearningProblem) -> _LocalProblem:
        return _LocalProblem(problem)

    def share_code(self, content: bytes, packages: list[str]) -> _LocalCode:
        return _LocalCode(content)

    def idle_workers(self) -> list[TrialResources]:
        return []

    def launch(
        self, experiment: str, resources: TrialResources, job: Job, listener: Listener, reuse: bool
    ) -> _Running:
        self.running.add(launched := _Running(self._script(job), listener, resources))
        listener.on_start({})
        self._continue(launched)
        return launched

    def kill(self, launched: _Running) -> None:
        self.running.discard(launched)
        launched.reports = iter(())  # which closes a generator

    def lose(self, launched: _Running) -> None:
        """As if its worker had died."""
        self.kill(launched)
        launched.listener.on_lost("the simulated worker died", None)

    def poll(self, timeout: float, wake: threading.Event) -> None:
        self._now += max(0, min(timeout, self._due[0][0] - self._now)) if self._due else timeout
        for _ in range(len(self._due)):
            if not self._due or self._due[0][0] > self._now + 1e-9:
                break
            _, _, launched, report = heapq.heappop(self._due)
            if launched in self.running and launched.listener.on_report(report):
                self._continue(launched)
            else:
                self.kill(launched)

    def _continue(self, launched: _Running) -> None:
        seconds, report = next(launched.reports)
        heapq.heappush(self._due, (self._now + seconds, next(self._order), launched, report))
