"""The dispatcher's process. The server starts it, and starts it again if it dies."""

import logging
import os
import queue
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from filelock import FileLock
from threadpoolctl import threadpool_limits

import sweepd
from sweepd.config.settings import Settings
from sweepd.errors import SweepdError, Unavailable
from sweepd.ray_backend import nodes
from sweepd.ray_backend.start import start_ray
from sweepd.scheduler.ipc import (
    FAREWELL_SECONDS,
    Answer,
    CheckNodes,
    Dashboard,
    Nudge,
    Query,
    SchedulerStatus,
)
from sweepd.scheduler.processes import end_session, importing

BACKGROUND_THREADS = 4
"""For loading experiments and their data."""
SAMPLER_THREADS = 32
"""Apart, so that no trial waits for another experiment's data. They start only when needed."""

log = logging.getLogger("sweepd.ray_backend")
_farewells: list[Callable[[], None]] = []


def main(pipe: Connection) -> None:
    settings, scratch, trials = pipe.recv()
    inbox: queue.SimpleQueue[Nudge | Query | CheckNodes] = queue.SimpleQueue()
    _in_background(lambda: _listen(pipe, inbox))
    sending = threading.Lock()

    def tell(message: SchedulerStatus | Dashboard | Answer) -> None:
        with sending:
            pipe.send(message)

    try:
        # The dispatcher of a server that was killed may still be on its way out.
        with FileLock(settings.home / "dispatcher.lock"):
            _dispatch(settings, scratch, trials, inbox, tell)
    except BaseException as error:
        log.exception("the dispatcher failed")
        kind = "" if isinstance(error, SweepdError) else f"{type(error).__name__}: "
        tell(SchedulerStatus(None, f"{kind}{error}"))
    finally:
        _leave()


def _dispatch(
    settings: Settings,
    scratch: Path,
    trials: bool,
    inbox: queue.SimpleQueue[Nudge | Query | CheckNodes],
    tell: Callable[[SchedulerStatus | Dashboard | Answer], None],
) -> None:
    with importing():
        node, dashboard = start_ray(settings, scratch)
        if dashboard:
            tell(Dashboard(dashboard, nodes.token()))
        from sweepd.ray_backend import cluster
        from sweepd.ray_backend.checkup import check_nodes
        from sweepd.ray_backend.executor import RayExecutor
        from sweepd.ray_backend.predictor import THREADS, PredictorClient
        from sweepd.scheduler.loop import Scheduler
        from sweepd.store.database import Database
        from sweepd.worker.messages import WorkerSettings

    # The samplers' arrays are small, and idle BLAS threads would spin on the trials' cores.
    threadpool_limits(1)
    workers = WorkerSettings(
        version=sweepd.__version__,
        cache_bytes=settings.worker_cache_mb * 2**20,
        disk_cache=None if settings.ray_address else settings.paths.cache,
        weights_folder=settings.weights,
    )
    executor = RayExecutor(settings, scratch, workers, dashboard)
    background = ThreadPoolExecutor(BACKGROUND_THREADS, "background")
    database = Database(settings.database)
    sampling = ThreadPoolExecutor(SAMPLER_THREADS, "sampler")
    scheduler = Scheduler(
        settings.paths, database, executor, background, tell, settings.allow_code, sampling
    )
    predictions, answering = PredictorClient(workers), ThreadPoolExecutor(THREADS, "predictor")

    def serve() -> None:
        while message := inbox.get():
            if isinstance(message, Query):
                answering.submit(lambda query: tell(predictions.answer(query)), message)
            elif isinstance(message, CheckNodes):
                _in_background(partial(check, message))
            else:
                scheduler.nudge()

    def check(asked: CheckNodes) -> None:
        try:
            tell(Answer(asked.id, check_nodes()))
        except Exception as error:
            tell(Answer(asked.id, error=Unavailable(f"the nodes could not be checked: {error}")))

    def watch_ray() -> None:
        cause = nodes.wait_until_lost(node)
        log.error(cause)
        tell(SchedulerStatus(None, cause))
        _leave()

    def leave_cluster() -> None:
        if settings.autoscaling:
            # A request outlives the driver that made it, and would keep its nodes running.
            cluster.withdraw()
        nodes.leave(node)

    if settings.ray_address:
        _farewells.append(leave_cluster)
    _in_background(serve)
    _in_background(watch_ray)
    if not trials:
        tell(SchedulerStatus(executor.cluster(), "waiting for `sweepd serve`"))
        threading.Event().wait()
    executor.warm_up()
    scheduler.run(executor.wait_until_warm)


def _listen(pipe: Connection, inbox: queue.SimpleQueue[Nudge | Query | CheckNodes]) -> None:
    """The pipe closes when the server ends, however it ends."""
    try:
        while message := pipe.recv():
            inbox.put(message)
    finally:
        for farewell in _farewells:
            _in_background(farewell).join(FAREWELL_SECONDS)
        _leave()


def _in_background(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def _leave() -> None:
    """All that matters is stored as it happens, so there is no gentler way out to get wrong."""
    end_session(os.getpid())
    os._exit(0)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(name)s: %(message)s")
    logging.captureWarnings(True)
    os.set_inheritable(int(sys.argv[1]), False)
    main(Connection(int(sys.argv[1])))
