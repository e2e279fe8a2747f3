"""The loop that turns stored experiments into trials, and trials into stored results."""

import errno
import logging
import shutil
import threading
from collections.abc import Callable
from concurrent import futures

from sweepd.config.home import Home
from sweepd.data.store import DatasetStore
from sweepd.errors import DiskFull, NotFound, Unavailable
from sweepd.experiments.ending import conclude
from sweepd.records import ACTIVE, Cluster, Ending, TrialResources
from sweepd.scheduler.executor import Executor
from sweepd.scheduler.fair_share import FairShare
from sweepd.scheduler.ipc import SchedulerStatus
from sweepd.scheduler.runner import ExperimentRunner, failure
from sweepd.scheduler.services import RunnerServices
from sweepd.store import experiments
from sweepd.store.database import Database

SPARE_BYTES = 4 * 2**20
TICK, SURVEY = 0.1, 0.5
"""Seconds between looks at the running experiments, and at everything."""
_FULL = (errno.ENOSPC, errno.EDQUOT)

log = logging.getLogger(__name__)


class Scheduler:
    """A turn attends only to the experiments to which something has happened."""

    def __init__(
        self,
        home: Home,
        database: Database,
        executor: Executor,
        background: futures.Executor,
        tell: Callable[[SchedulerStatus], None],
        allow_code: bool = False,
        sampling: futures.Executor | None = None,
    ) -> None:
        self._home, self._database, self._executor, self._tell = home, database, executor, tell
        self._share = FairShare()
        self._runners: dict[str, ExperimentRunner] = {}
        self._opening: dict[str, tuple[int, futures.Future[ExperimentRunner]]] = {}
        self._changed: set[str] = set()
        self._busy: set[str] = set()
        self._services = RunnerServices(
            home,
            DatasetStore(home.datasets),
            database,
            executor,
            background,
            sampling or background,
            lambda: self._cluster,
            self._changed.add,
            self._share.is_owed_elsewhere,
            allow_code,
        )
        self._cluster = Cluster()
        self._trouble: str | None = None
        self._cramped = False
        self._told: SchedulerStatus | None = None
        self._nudged = threading.Event()
        self._ticked = self._surveyed = -float("inf")

    def nudge(self) -> None:
        """From any thread: a user has changed something."""
        self._nudged.set()

    def run(self, warm_up: Callable[[], None]) -> None:
        """`warm_up` is called once the server has been told that it can take work."""
        # The first nudge says that the database is ready.
        self._nudged.wait()
        self._survey()
        self._report()
        warm_up()
        while True:
            self.step()

    def step(self) -> None:
        now = self._executor.now()
        surveying = now - self._surveyed >= SURVEY
        if surveying:
            self._surveyed = now
            self._survey()
        if now - self._ticked >= TICK:
            self._ticked = now
            self._changed.update(self._busy)
        self._turn(surveying)
        self._report()
        soon = (self._changed or self._opening) and not self._trouble
        self._executor.poll(0.005 if soon else 0.05 if self._busy else SURVEY, self._nudged)

    def _turn(self, surveying: bool) -> None:
        nudged = self._nudged.is_set()
        self._nudged.clear()
        try:
            if nudged or surveying:
                self._cramped = self._lacks_room()
                self._follow_users(tidy=nudged or self._trouble is not None)
            self._admit()
        except (DiskFull, Unavailable, OSError) as error:
            self._pause(error)
            nudged = surveying = False
        attended = {key: self._runners[key] for key in self._changed & self._runners.keys()}
        self._changed.clear()
        for runner in attended.values():
            runner.background.look()
            with runner.guarded():
                runner.advance()
            self._update(runner)
        if not (self._trouble or self._cramped):
            self._share.allot(self._executor.idle_workers(), lambda key: self._start(key, attended))
        try:
            if nudged or surveying or not self._trouble:
                self._store([runner for runner in attended.values() if runner.unwritten])
                self._trouble = None
            if self._cramped:
                raise DiskFull("the disk is full")
        except (DiskFull, Unavailable, OSError) as error:
            self._pause(error)
        if self._trouble:
            self._changed.update(attended)

    def _pause(self, error: Exception) -> None:
        full = isinstance(error, DiskFull) or getattr(error, "errno", None) in _FULL
        cause = "the disk is full" if full else error
        self._trouble = f"paused until results can be stored: {cause}"

    def _lacks_room(self) -> bool:
        """A write may still succeed by luck, but a new worker could not open its log."""
        disk = shutil.disk_usage(self._home.root)
        return (disk.total > 0 and disk.free < SPARE_BYTES) or self._executor.lacks_room()

    def _report(self) -> None:
        if (status := SchedulerStatus(self._cluster, self._trouble)) != self._told:
            log.info("%s", status)
            self._told = status
            self._tell(status)

    def _survey(self) -> None:
        self._cluster = self._executor.survey(self._wanted_slots)
        self._share.resize(self._cluster)
        phases = self._executor.phases()
        for key, runner in self._runners.items():
            runner.note_wait(self._share.waits_for(key), phases.get(key))

    def _wanted_slots(self) -> list[TrialResources]:
        return [slot for runner in self._runners.values() for slot in runner.wanted_slots()]

    def _follow_users(self, tidy: bool) -> None:
        with self._database.read() as connection:
            untidy = experiments.untidy(connection) if tidy else []
            revisions = experiments.revisions(connection, ACTIVE, [*self._runners, *untidy])
            for key in self._runners.keys() - revisions.keys():
                self._runners[key].end(Ending(code="cancelled", reason="deleted"))
                self._changed.add(key)
            for key, revision in revisions.items():
                if runner := self._runners.get(key):
                    if runner.record.revision != revision:
                        runner.follow(experiments.get(connection, key))
                        self._changed.add(key)
                elif key not in self._opening:
                    self._opening[key] = revision, self._services.background.submit(self._open, key)

    def _open(self, key: str) -> ExperimentRunner:
        with self._database.read() as connection:
            return ExperimentRunner(connection, experiments.get(connection, key), self._services)

    def _admit(self) -> None:
        for key in [key for key, (_, future) in self._opening.items() if future.done()]:
            revision, future = self._opening.pop(key)
            try:
                self._runners[key] = runner = future.result()
            except NotFound:
                continue
            except Exception as error:
                self._fail(key, revision, error)
            else:
                self._share.update(key, runner.claim(), self._executor.now())
                self._changed.add(key)

    def _update(self, runner: ExperimentRunner) -> None:
        self._share.update(runner.id, runner.claim(), self._executor.now())
        if runner.background.unseen:
            self._changed.add(runner.id)
        (self._busy.add if runner.busy else self._busy.discard)(runner.id)

    def _start(self, key: str, attended: dict[str, ExperimentRunner]) -> bool:
        runner = attended[key] = self._runners[key]
        started = False
        with runner.guarded():
            started = runner.launch()
        self._update(runner)
        if not started:
            self._changed.add(key)
        return started

    def _store(self, runners: list[ExperimentRunner]) -> None:
        """Together, since a commit is slow, or else one by one, to find whose fault it is."""
        if not runners:
            return
        try:
            for runner in runners:
                runner.write_files()
            with self._database.write() as connection:
                for runner in runners:
                    runner.write(connection)
        except Exception as error:
            if runners[1:] and not _is_everyones(error):
                for runner in runners:
                    self._store([runner])
            else:
                self._fail(runners[0].id, runners[0].record.revision, error)
            return
        for runner in runners:
            runner.written()
            if runner.over:
                self._drop(runner.id)

    def _fail(self, key: str, revision: int, error: Exception) -> None:
        """End one experiment, unless the fault is the disk's or the database's."""
        if _is_everyones(error):
            raise error
        log.error("experiment %s failed", key, exc_info=error)
        self._drop(key)
        with self._database.write() as connection:
            conclude(connection, key, revision, failure(error))

    def _drop(self, key: str) -> None:
        if runner := self._runners.pop(key, None):
            runner.abandon()
            self._share.remove(key)
            self._busy.discard(key)


def _is_everyones(error: Exception) -> bool:
    broken_disk = getattr(error, "errno", None) in (*_FULL, errno.EROFS, errno.EIO, errno.EMFILE)
    return broken_disk or isinstance(error, DiskFull | Unavailable)
