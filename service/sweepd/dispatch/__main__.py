"""The dispatcher's process. The server starts it, and starts it again if it dies."""

import logging
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path

from filelock import FileLock

import sweepd
from sweepd.dispatch.ray_start import start_ray
from sweepd.link import Answer, Condition, Nudge, Query
from sweepd.processes import end_session
from sweepd.settings import Settings

log = logging.getLogger("sweepd.dispatch")


def main(pipe: Connection) -> None:
    settings, scratch, trials = pipe.recv()
    inbox: queue.SimpleQueue[Nudge | Query] = queue.SimpleQueue()
    _in_background(lambda: _listen(pipe, inbox))
    sending = threading.Lock()

    def tell(message: Condition | Answer) -> None:
        with sending:
            pipe.send(message)

    try:
        # The dispatcher of a server that was killed may still be on its way out.
        with FileLock(settings.home / "dispatcher.lock"):
            _dispatch(settings, scratch, trials, inbox, tell)
    except BaseException as error:
        log.exception("the dispatcher failed")
        tell(Condition(None, f"{type(error).__name__}: {error}"))
    finally:
        _leave()


def _dispatch(
    settings: Settings,
    scratch: Path,
    trials: bool,
    inbox: queue.SimpleQueue[Nudge | Query],
    tell: Callable[[Condition | Answer], None],
) -> None:
    dashboard = start_ray(settings, scratch)
    from sweepd.dispatch.cluster import embedded_ray_died
    from sweepd.dispatch.dispatcher import Dispatcher
    from sweepd.dispatch.messages import Site
    from sweepd.dispatch.predictor import Predictions
    from sweepd.dispatch.tune_run import TuneRun

    site = Site(
        version=sweepd.__version__,
        cache_bytes=settings.worker_cache_mb * 2**20,
        disk_cache=None if settings.ray_address else settings.paths.cache,
        weights_folder=settings.weights,
    )
    dispatcher = Dispatcher(settings, TuneRun(scratch, site), dashboard, tell)
    predictions, answering = Predictions(site), ThreadPoolExecutor(1, "predictor")

    def serve() -> None:
        while message := inbox.get():
            if isinstance(message, Query):
                answering.submit(lambda query: tell(predictions.answer(query)), message)
            else:
                dispatcher.nudge()

    def watch_ray() -> None:
        while not embedded_ray_died():
            time.sleep(0.1)
        log.error("Ray died")
        _leave()

    _in_background(serve)
    _in_background(watch_ray)
    dispatcher.run() if trials else dispatcher.stand_by()


def _listen(pipe: Connection, inbox: queue.SimpleQueue[Nudge | Query]) -> None:
    """The pipe closes when the server ends, however it ends."""
    try:
        while True:
            inbox.put(pipe.recv())
    finally:
        _leave()


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()


def _leave() -> None:
    """All that matters is stored as it happens, so there is no gentler way out to get wrong."""
    end_session(os.getpid())
    os._exit(0)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(name)s: %(message)s")
    os.set_inheritable(int(sys.argv[1]), False)
    main(Connection(int(sys.argv[1])))
