"""The server's side of the dispatcher: starting it, restarting it, and talking to it."""

import itertools
import logging
import multiprocessing
import os
import queue
import shutil
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from sweepd.config.settings import Settings
from sweepd.errors import Unavailable
from sweepd.records import Cluster
from sweepd.scheduler.ipc import (
    FAREWELL_SECONDS,
    Answer,
    CheckNodes,
    Dashboard,
    Nudge,
    Query,
    SchedulerStatus,
)
from sweepd.scheduler.processes import end_session, socket_folder

SECRETS = ("SWEEPD_TOKEN", "SWEEPD_DATABASE_URL")
"""Kept from the environment that trainers run in."""
LOG_BYTES = 10 * 2**20
STARTUP_SECONDS = 120
ANSWER_SECONDS = 900

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, settings: Settings, trials: bool = True) -> None:
        """Without `trials`, the dispatcher only answers queries."""
        self._settings, self._trials = settings, trials
        self.cluster: Cluster | None = None
        """As last seen: it stays known while the dispatcher restarts."""
        self.dashboard: Dashboard | None = None
        self.trouble: str | None = "Ray is starting" if trials else "waiting for `sweepd serve`"
        self._unstarted = threading.Lock()
        self._first_outcome = threading.Event()
        self._stopping = threading.Event()
        self._outbox: queue.SimpleQueue[Nudge | Query | CheckNodes | None] = queue.SimpleQueue()
        self._asked: dict[int, Future[Any]] = {}
        self._open = False
        self._ids = itertools.count()
        self._pipe: Connection | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._keeper = threading.Thread(target=self._keep_running, daemon=True)

    def start(self) -> None:
        if self._unstarted.acquire(blocking=False):
            self._keeper.start()
            threading.Thread(target=self._send, daemon=True).start()

    def open_for_work(self) -> None:
        """Say that the database is migrated. Until then the dispatcher only starts Ray."""
        self._open = True
        self.nudge()

    def stop(self) -> None:
        self._stopping.set()
        self._outbox.put(None)
        if self._settings.ray_address and self._keeper.is_alive():
            self._keeper.join(FAREWELL_SECONDS + 1)
        while self._keeper.is_alive():
            if self._process:
                self._process.kill()
            self._keeper.join(0.1)

    def wait_for_cluster(self) -> Cluster:
        self.start()
        self._first_outcome.wait(STARTUP_SECONDS)
        if self.cluster is None:
            log_file = self._settings.paths.dispatcher_log.name
            raise Unavailable(f"{self.trouble}; see {log_file} in the server's home")
        return self.cluster

    def nudge(self) -> None:
        self._outbox.put(Nudge())

    def ask(self, query: Query | CheckNodes) -> Any:
        self.wait_for_cluster()
        query = replace(query, id=next(self._ids))
        future = self._asked[query.id] = Future[Any]()
        self._outbox.put(query)
        try:
            return future.result(ANSWER_SECONDS)
        except TimeoutError:
            raise Unavailable(f"the model gave no answer in {ANSWER_SECONDS} seconds") from None
        finally:
            self._asked.pop(query.id, None)

    def _send(self) -> None:
        """From its own thread, so that no request waits on a full pipe."""
        while message := self._outbox.get():
            try:
                if (pipe := self._pipe) is None:
                    raise BrokenPipeError
                pipe.send(message)
            except OSError:
                if isinstance(message, Query | CheckNodes):
                    self._interrupt(message.id)
        with suppress(OSError):
            if pipe := self._pipe:
                pipe.send(None)

    def _keep_running(self) -> None:
        delay = 0.0
        while not self._stopping.wait(delay):
            was_ready = False
            try:
                was_ready = self._run_once()
            except OSError as error:
                self.trouble = f"the dispatcher could not start: {error}"
            # A first start gets one more try: it may only have lost a race for a port.
            if delay:
                self._first_outcome.set()
            delay = 0 if was_ready else min(30, 2 * delay + 0.5)
            if not self._stopping.is_set():
                log.warning("%s", self.trouble)

    def _run_once(self) -> bool:
        ours, theirs = multiprocessing.Pipe()
        scratch, ready, cause = self._new_scratch(), False, "the dispatcher or Ray died"
        with ours:
            with theirs:
                self._process = process = self._spawn(theirs)
            with suppress(EOFError, OSError):
                ours.send(
                    (self._settings.model_copy(update={"token": None}), scratch, self._trials)
                )
                self._pipe = ours
                if self._open:
                    self.nudge()
                while message := ours.recv():
                    if isinstance(message, Answer):
                        self._settle(message)
                    elif isinstance(message, Dashboard):
                        self.dashboard = message
                    elif isinstance(message, SchedulerStatus) and message.cluster:
                        self.cluster, self.trouble, ready = message.cluster, message.trouble, True
                        self._first_outcome.set()
                    else:
                        cause = f"the dispatcher failed: {message.trouble}"
            # Another program may take the dashboard's port, and must not be sent Ray's token.
            self._pipe, self.dashboard, self.trouble = None, None, f"{cause}; starting it again"
        for key in list(self._asked):
            self._interrupt(key)
        end_session(process.pid)
        process.wait()
        self._remove_scratch()
        return ready

    def _spawn(self, pipe: Connection) -> subprocess.Popen[bytes]:
        path = self._settings.paths.dispatcher_log
        if path.exists() and path.stat().st_size > LOG_BYTES:
            path.replace(path.with_suffix(".old.log"))
        with path.open("ab") as output:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", "sweepd.ray_backend", str(pipe.fileno())],
                pass_fds=[pipe.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self._settings.paths.ray,
                env={name: value for name, value in os.environ.items() if name not in SECRETS},
                start_new_session=True,
            )

    def _settle(self, answer: Answer) -> None:
        if future := self._asked.pop(answer.id, None):
            future.set_exception(answer.error) if answer.error else future.set_result(answer.value)

    def _interrupt(self, key: int) -> None:
        self._settle(Answer(key, error=Unavailable("the dispatcher is restarting; try again")))

    def _new_scratch(self) -> Path:
        self._remove_scratch()
        scratch = socket_folder()
        (scratch / "home").symlink_to(self._settings.home)
        self._settings.paths.ray.mkdir(exist_ok=True)
        self._settings.paths.ray_scratch.symlink_to(scratch)
        return scratch

    def _remove_scratch(self) -> None:
        link = self._settings.paths.ray_scratch
        # A copied home carries the original's link, so the folder says whose it is.
        owner = link / "home"
        if owner.is_symlink() and owner.readlink() == self._settings.home:
            shutil.rmtree(link.readlink(), ignore_errors=True)
        link.unlink(missing_ok=True)
