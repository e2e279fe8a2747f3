"""What the scheduler lends to each experiment that it runs."""

from collections.abc import Callable
from concurrent import futures
from dataclasses import dataclass

from sweepd.config.home import Home
from sweepd.data.store import DatasetStore
from sweepd.records import Cluster
from sweepd.scheduler.executor import Executor
from sweepd.store.database import Database


@dataclass(frozen=True)
class RunnerServices:
    home: Home
    datasets: DatasetStore
    database: Database
    executor: Executor
    background: futures.Executor
    sampling: futures.Executor
    cluster: Callable[[], Cluster]
    changed: Callable[[str], None]
    must_give_way: Callable[[str], bool]
    allow_code: bool
