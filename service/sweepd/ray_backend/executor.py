"""The scheduler's `Executor`, on Ray Tune."""

import shutil
import threading
import time
from collections.abc import Callable
from pathlib import Path

from sweepd.config.settings import Settings
from sweepd.ray_backend import cluster
from sweepd.ray_backend.shared_data import SharedData, StoredProblem
from sweepd.ray_backend.tune_run import TuneRun, TuneTrial
from sweepd.records import Cluster, TrialResources
from sweepd.scheduler.executor import Listener
from sweepd.scheduler.loop import SPARE_BYTES
from sweepd.worker.messages import Job, WorkerSettings
from sweepd_trainers.problem import LearningProblem

USUAL = TrialResources(cpu=1)
WARM_WORKERS = 4
IDLE_SECONDS = 60
"""After this an idle worker gives its resources back, but for the embedded Ray's usual kind."""


class RayExecutor:
    def __init__(
        self, settings: Settings, scratch: Path, workers: WorkerSettings, dashboard: str | None
    ) -> None:
        self._settings, self._scratch, self._dashboard = settings, scratch, dashboard
        self._tune = TuneRun(scratch, workers)
        self._data = SharedData()
        self._requested: list[TrialResources] | None = None

    def warm_up(self) -> None:
        """Start the embedded Ray's first workers, so that the first trials find them."""
        if not self._settings.ray_address:
            for _ in range(min(WARM_WORKERS, self.cluster().slots(USUAL))):
                self._tune.launch("", USUAL)

    def wait_until_warm(self) -> None:
        while self._tune.busy:
            self._tune.poll(0.1)

    def cluster(self) -> Cluster:
        autoscaling = self._settings.autoscaling
        return Cluster(nodes=cluster.nodes(), autoscaling=autoscaling, dashboard=self._dashboard)

    def now(self) -> float:
        return time.monotonic()

    def survey(self, wanted: Callable[[], list[TrialResources]]) -> Cluster:
        self._tune.release_idle(IDLE_SECONDS, None if self._settings.ray_address else USUAL)
        if self._settings.autoscaling and (slots := wanted()) != self._requested:
            self._requested = slots
            cluster.request(slots)
        return self.cluster()

    def lacks_room(self) -> bool:
        disk = shutil.disk_usage(self._scratch)
        return disk.total > 0 and disk.free < SPARE_BYTES

    def share(self, problem: LearningProblem) -> StoredProblem:
        return self._data.put(problem)

    def idle_workers(self) -> list[TrialResources]:
        return self._tune.idle_workers()

    def launch(
        self, experiment: str, resources: TrialResources, job: Job, listener: Listener, reuse: bool
    ) -> TuneTrial:
        return self._tune.launch(experiment, resources, job, listener, reuse)

    def kill(self, launched: TuneTrial) -> None:
        self._tune.kill(launched)

    def poll(self, timeout: float, wake: threading.Event) -> None:
        if self._tune.busy:
            self._tune.poll(min(timeout, 0.05))
        else:
            wake.wait(timeout)
