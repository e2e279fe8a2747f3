"""Sharing the predictor: equal requests merge, abandoned ones stop, and short ones go first.

A request is a generator of small queries. It is sent each one's answer, and returns its result.
"""

import threading
from collections.abc import Callable, Generator, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any, Generic, TypeVar

from sweepd.scheduler.ipc import Query

T = TypeVar("T")


@dataclass(eq=False)
class Job(Generic[T]):
    steps: Generator[Query, Any, T]
    size: int
    """About how many queries it takes."""
    key: Hashable = field(default_factory=object)
    """Equal for jobs whose results are."""
    result: Future[T] = field(default_factory=Future)
    waiters: int = 0
    query: Query | None = None
    """The next one, once it has begun."""

    @property
    def flattens(self) -> bool:
        return self.query is not None and self.query.kind == "flatten"


class ModelQueue:
    def __init__(self, ask: Callable[[Query], Any]) -> None:
        self._ask, self._changed = ask, threading.Condition()
        self._jobs: dict[Hashable, Job[Any]] = {}
        # t-SNE cannot be cut into small queries, so it has a thread of its own.
        for flattens in (False, True):
            threading.Thread(target=self._work, args=(flattens,), daemon=True).start()

    @contextmanager
    def waiting_for(self, job: Job[T]) -> Iterator[Future[T]]:
        """The job goes on only while somebody is inside this block."""
        if job.result.done():
            yield job.result
            return
        with self._changed:
            job = self._jobs.setdefault(job.key, job)
            job.waiters += 1
            if not job.result.running():  # so that no one waiter can cancel it
                job.result.set_running_or_notify_cancel()
            self._changed.notify_all()
        try:
            yield job.result
        finally:
            with self._changed:
                job.waiters -= 1
                if not job.waiters and self._jobs.get(job.key) is job:
                    del self._jobs[job.key]

    def _work(self, flattens: bool) -> None:
        # Every other turn goes to the oldest, so that short jobs cannot starve a long one.
        for shortest in cycle((True, False)):
            self._advance(self._next(flattens, shortest))

    def _next(self, flattens: bool, shortest: bool) -> Job[Any]:
        with self._changed:
            ready = self._changed.wait_for(
                lambda: [job for job in self._jobs.values() if job.flattens == flattens]
            )
            return min(ready, key=lambda job: job.size) if shortest else ready[0]

    def _advance(self, job: Job[Any]) -> None:
        try:
            query = job.steps.send(self._ask(job.query or next(job.steps)))
        except Exception as end:
            with self._changed:
                if self._jobs.get(job.key) is job:
                    del self._jobs[job.key]
            if isinstance(end, StopIteration):
                job.result.set_result(end.value)
            else:
                job.result.set_exception(end)
        else:
            with self._changed:
                job.query, job.size = query, job.size - 1
                self._changed.notify_all()
