"""One experiment's work on other threads, of whose end nobody is told."""

from collections.abc import Callable
from concurrent import futures
from typing import Any


class BackgroundWork(futures.Executor):
    """Work stays `unseen` until a `look` finds it done. So the scheduler attends to its experiment
    once more after it has ended, even if that was a moment after the experiment last asked."""

    def __init__(self, threads: futures.Executor) -> None:
        self._threads = threads
        self.unseen: list[futures.Future[Any]] = []

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> futures.Future[Any]:
        self.unseen.append(future := self._threads.submit(fn, *args, **kwargs))
        return future

    def on(self, threads: futures.Executor) -> "BackgroundWork":
        """For work on other threads, which `look` follows too."""
        other = BackgroundWork(threads)
        other.unseen = self.unseen
        return other

    def look(self) -> None:
        self.unseen[:] = [future for future in self.unseen if not future.done()]
