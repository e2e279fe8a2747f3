"""The scheduler's `Executor`, on Ray Tune."""

import shutil
import threading
import time
from collections.abc import Callable
from pathlib import Path

import ray

from sweepd.config.settings import Settings
from sweepd.ray_backend import cluster
from sweepd.ray_backend.gpus import GpuSurvey
from sweepd.ray_backend.phases import read_phases
from sweepd.ray_backend.shared_code import StoredCode
from sweepd.ray_backend.shared_data import SharedData, StoredProblem
from sweepd.ray_backend.start import WARM_WORKERS
from sweepd.ray_backend.tune_run import TuneRun, TuneTrial
from sweepd.records import Cluster, TrialResources
from sweepd.scheduler.executor import Listener, Phase
from sweepd.scheduler.loop import SPARE_BYTES
from sweepd.worker.messages import Job, WorkerSettings
from sweepd_trainers.problem import LearningProblem

USUAL = TrialResources(cpu=1)
PREPARE_SECONDS = 1
IDLE_SECONDS = 60
"""After this an idle worker gives its resources back, but for the embedded Ray's usual kind."""


class RayExecutor:
    def __init__(
        self, settings: Settings, scratch: Path, workers: WorkerSettings, dashboard: str | None
    ) -> None:
        self._settings, self._scratch, self._dashboard = settings, scratch, dashboard
        self._tune = TuneRun(scratch, workers)
        self._gpus = GpuSurvey(settings.check_gpus)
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
        """The first time, it waits for the GPUs' probes, so that the first experiment has them."""
        nodes, gpus = self._gpus.look()
        while self._gpus.probing and not self._tune.most_workers:
            time.sleep(0.1)
            nodes, gpus = self._gpus.look()
        autoscaling, dashboard = self._settings.autoscaling, self._dashboard
        found = Cluster(nodes=nodes, gpus=gpus, autoscaling=autoscaling, dashboard=dashboard)
        self._tune.avoided, self._tune.most_workers = self._gpus.avoided, max(1, found.workers())
        return found

    def phases(self) -> dict[str, Phase]:
        return (
            {key: Phase(*state) for key, state in read_phases().items()} if self._tune.busy else {}
        )

    def now(self) -> float:
        return time.monotonic()

    def survey(self, wanted: Callable[[], list[TrialResources]]) -> Cluster:
        self._tune.release_idle(IDLE_SECONDS, None if self._settings.ray_address else USUAL)
        if not self._tune.busy:
            self._tune.prepare_idle(PREPARE_SECONDS)
        if self._settings.autoscaling and (slots := wanted()) != self._requested:
            self._requested = slots
            cluster.request(slots)
        return self.cluster()

    def lacks_room(self) -> bool:
        if not self._scratch.exists():  # Ray is about to be restarted
            return False
        disk = shutil.disk_usage(self._scratch)
        return disk.total > 0 and disk.free < SPARE_BYTES

    def share(self, problem: LearningProblem) -> StoredProblem:
        return self._data.put(problem)

    def share_code(self, content: bytes, packages: list[str]) -> StoredCode:
        return StoredCode(ray.put(content), tuple(packages))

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
