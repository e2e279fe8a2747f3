"""The loop that turns stored experiments into trials, and trials into stored results."""

import errno
import logging
import shutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from sweepd.config.settings import Settings
from sweepd.data.store import DatasetStore
from sweepd.errors import DiskFull, Unavailable
from sweepd.experiments.finalize import Closing
from sweepd.ray_backend import cluster
from sweepd.ray_backend.shared_data import SharedData
from sweepd.ray_backend.tune_run import TuneRun
from sweepd.records import ACTIVE, Cluster, TrialResources
from sweepd.scheduler.fair_share import FairShare
from sweepd.scheduler.ipc import SchedulerStatus
from sweepd.scheduler.runner import ExperimentRunner
from sweepd.store import experiments
from sweepd.store.database import Database

USUAL = TrialResources(cpu=1)
WARM_WORKERS = 4
SPARE_BYTES = 4 * 2**20
IDLE_SECONDS = 60
"""After this an idle worker gives its resources back, but for the embedded Ray's usual kind."""

log = logging.getLogger(__name__)


class Scheduler:
    def __init__(
        self,
        settings: Settings,
        tune: TuneRun,
        dashboard: str | None,
        tell: Callable[[SchedulerStatus], None],
    ) -> None:
        self._settings, self._tune, self._dashboard, self._tell = settings, tune, dashboard, tell
        self._database = Database(settings.database)
        library = DatasetStore(settings.paths.datasets)
        self._depot = SharedData(library)
        self._closing = Closing(settings.paths, library)
        self._samplers = ThreadPoolExecutor(1, "sampler")
        self._sharing = FairShare()
        self._sweeps: dict[str, ExperimentRunner] = {}
        self._trouble: str | None = None
        self._cramped = False
        self._told: SchedulerStatus | None = None
        self._requested: list[TrialResources] | None = None
        self._nudged = threading.Event()

    def nudge(self) -> None:
        self._nudged.set()

    def stand_by(self) -> None:
        """Leave every experiment alone."""
        self._survey()
        self._tell(SchedulerStatus(self._sharing.cluster, "waiting for `sweepd serve`"))
        threading.Event().wait()

    def run(self) -> None:
        self._survey()
        if not self._settings.ray_address:
            for _ in range(min(WARM_WORKERS, self._sharing.cluster.slots(USUAL))):
                self._tune.launch("", USUAL)
        # The first nudge says that the database is ready.
        self._nudged.wait()
        self._report()
        while self._tune.busy:
            self._tune.poll(0.1)
        last = surveyed = time.monotonic()
        while True:
            before, last = last, time.monotonic()
            if last - surveyed > 1:
                surveyed = last
                self._survey()
                self.nudge()
            self._turn(last - before)
            self._sharing.hold(self._sweeps.values())
            if self._tune.busy:
                self._tune.poll(0.05)
            else:
                self._nudged.wait(0.01 if self._sweeps and not self._trouble else 1)

    def _turn(self, seconds: float) -> None:
        for sweep in self._sweeps.values():
            with sweep.guarded():
                sweep.tick(seconds)
        try:
            if self._nudged.is_set():
                self._nudged.clear()
                self._follow_users()
                self._cramped = self._lacks_room()
            elif self._trouble:
                return
            self._sharing.charge(self._sweeps.values(), seconds)
            if not (self._trouble or self._cramped):
                self._launch()
            self._store()
            if self._cramped:
                raise DiskFull("the disk is full")
            self._trouble = None
        except (DiskFull, Unavailable, OSError) as error:
            full = isinstance(error, DiskFull) or getattr(error, "errno", None) in (
                errno.ENOSPC,
                errno.EDQUOT,
            )
            trouble = "the disk is full" if full else str(error)
            self._trouble = f"paused until results can be stored: {trouble}"
        self._report()

    def _lacks_room(self) -> bool:
        """A write may still succeed by luck, but a new worker could not open its log."""
        home = self._settings.paths
        disks = map(shutil.disk_usage, (home.root, home.ray_scratch))
        return any(disk.total and disk.free < SPARE_BYTES for disk in disks)

    def _report(self) -> None:
        condition = SchedulerStatus(self._sharing.cluster, self._trouble)
        if condition != self._told:
            log.info("%s", condition)
            self._told = condition
            self._tell(condition)

    def _survey(self) -> None:
        self._sharing.cluster = Cluster(
            nodes=cluster.nodes(), autoscaling=self._settings.autoscaling, dashboard=self._dashboard
        )
        self._tune.release_idle(IDLE_SECONDS, None if self._settings.ray_address else USUAL)
        self._depot.keep_only({sweep.record.dataset for sweep in self._sweeps.values()})
        if self._settings.autoscaling:
            wanted = [
                s.demand for s in self._sweeps.values() for _ in range(s.course.wanted_slots())
            ]
            if wanted != self._requested:
                self._requested = wanted
                cluster.request(wanted)

    def _follow_users(self) -> None:
        with self._database.read() as connection:
            revisions = experiments.revisions(connection, ACTIVE, list(self._sweeps))
            for key in self._sweeps.keys() - revisions.keys():
                self._sweeps[key].end("cancelled", "deleted")
            broken = {}
            for key, revision in revisions.items():
                if (sweep := self._sweeps.get(key)) and sweep.record.revision == revision:
                    continue
                record = experiments.get(connection, key)
                if sweep:
                    sweep.follow(record)
                    continue
                try:
                    problem = self._depot.share(record)
                    home = self._settings.paths
                    self._sweeps[key] = ExperimentRunner(
                        connection, record, home, problem, self._samplers
                    )
                except (ValueError, LookupError) as error:
                    broken[key] = revision, str(error)
            untidy = [key for key in experiments.untidy(connection) if key not in self._sweeps]
        for key, (revision, cause) in broken.items():
            with self._database.write() as connection:
                self._closing.conclude(connection, key, revision, "failed", cause)
        for key in untidy:
            with self._database.write() as connection:
                self._closing.tidy(connection, key)

    def _launch(self) -> None:
        sweeps = self._sweeps.values()
        waits = self._sharing.allot(sweeps, self._tune.idle_demands(), self._start)
        for sweep in sweeps:
            if not sweep.problem.done():
                sweep.wait_for("loading its data")
            elif sweep.running:
                starting = f"waiting for a worker with {sweep.demand} to start"
                sweep.wait_for(None if sweep.working else starting)
            else:
                sweep.wait_for(waits.get(sweep.id))

    def _start(self, key: str) -> bool:
        sweep = self._sweeps[key]
        with sweep.guarded():
            return sweep.problem.done() and sweep.launch(self._tune)
        return False

    def _store(self) -> None:
        if unwritten := [sweep for sweep in self._sweeps.values() if sweep.unwritten]:
            for sweep in unwritten:
                sweep.journal.write_files()
            with self._database.write() as connection:
                for sweep in unwritten:
                    sweep.write(connection)
            for sweep in unwritten:
                sweep.written()
        for sweep in [sweep for sweep in self._sweeps.values() if sweep.over]:
            if sweep.ending:
                with self._database.write() as connection:
                    self._closing.conclude(
                        connection, sweep.id, sweep.record.revision, *sweep.ending
                    )
            del self._sweeps[sweep.id]
