"""The one Tune run that serves every experiment.

Tune's own loop ends when idle, keeps every trial in memory, drops all but one idle actor and
cannot kill a trial. This controller keeps Tune's trials, scheduler, actors and placement groups,
and is driven by the scheduler instead. It overrides private methods, hence the bound on Ray.
"""

import time
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

import ray
from ray.air.execution import PlacementGroupResourceManager
from ray.air.execution._internal import RayActorManager, TrackedActor
from ray.exceptions import RayActorError, RayTaskError
from ray.train._internal.storage import StorageContext
from ray.tune import PlacementGroupFactory
from ray.tune.execution.tune_controller import TuneController
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import SearchAlgorithm

from sweepd.ray_backend.cluster import bundle
from sweepd.ray_backend.trial_logs import log_file
from sweepd.ray_backend.worker import SweepdWorker
from sweepd.records import TrialResources
from sweepd.scheduler.executor import Listener
from sweepd.worker.messages import Job, Report, WorkerSettings

PLACEMENT_PATIENCE = 0.2
"""Seconds that a new actor waits for room before an idle one is removed to make some."""


class TuneTrial(Trial):
    """Leaves out the files and the extra call that Tune spends on each trial."""

    def __init__(
        self,
        run: "TuneRun",
        experiment: str,
        resources: TrialResources,
        job: Job | None,
        listener: Listener | None,
        reuse: bool,
    ) -> None:
        avoid = {"ray.io/node-id": f"!in({','.join(run.avoided)})"}
        where = {"bundle_label_selector": [avoid]} if resources.gpu and run.avoided else {}
        super().__init__(
            SweepdWorker.__name__,
            storage=run.storage,
            placement_group_factory=PlacementGroupFactory([bundle(resources)], **where),
            stub=True,
            _setup_default_resource=False,
        )
        self.storage.trial_dir_name = "trial"
        self.label = job.label if job else "warm-up"
        self.experiment, self.holds, self.reuse = experiment, resources, reuse
        self.job, self.listener = job, listener
        self.retire = False

    def get_trainable_cls(self) -> type[SweepdWorker]:
        return SweepdWorker

    def init_local_path(self) -> None:
        pass

    def set_ray_actor(self, ray_actor: Any) -> None:
        self.temporary_state.ray_actor = ray_actor

    def update_last_result(self, result: dict[str, Any]) -> None:
        pass

    def handle_error(self, exc: Exception | None = None) -> None:
        self.run_metadata.num_failures += 1


class _Scheduler(FIFOScheduler):
    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        report: Report = result["report"]
        trial.retire = report.retire
        if trial.listener and trial.listener.on_report(report):
            return self.CONTINUE
        if not report.ending:
            trial.temporary_state.ray_actor.halt.remote()
        return self.STOP


class _Actors(RayActorManager):
    def __init__(self, **arguments: Any) -> None:
        super().__init__(PlacementGroupResourceManager())
        self._arguments = arguments

    def add_actor(self, *, kwargs: Any, **options: Any) -> TrackedActor:
        """Tune's own arguments could not be read without importing it."""
        return super().add_actor(kwargs=self._arguments, **options)

    def _actor_task_failed(self, tracked_actor_task: Any, exception: Exception) -> None:
        # Any other error, such as Ray's memory monitor killing the worker, would end the run.
        if not isinstance(exception, RayActorError | RayTaskError):
            exception = RayActorError(error_msg=f"{type(exception).__name__}: {exception}")
        super()._actor_task_failed(tracked_actor_task, exception)


class _Idle(NamedTuple):
    resources: TrialResources
    experiment: str
    since: float


class TuneRun(TuneController):
    def __init__(self, scratch: Path, settings: WorkerSettings) -> None:
        self.avoided: list[str] = []
        """The ids of the nodes where no trial may hold a GPU."""
        self.most_workers = 0
        self.storage = StorageContext(str(scratch / "tune"), "sweepd")
        super().__init__(
            search_alg=SearchAlgorithm(),
            scheduler=_Scheduler(),
            storage=self.storage,
            reuse_actors=True,
        )
        self._actor_manager = _Actors(settings=settings)
        # Tune gives its actors a runtime environment, for which Ray starts new processes and
        # leaves idle those that it has ready. It also holds the server's cloud credentials.
        self._class_cache = {SweepdWorker: ray.remote(SweepdWorker)}
        self._idle: dict[TrackedActor, _Idle] = {}
        self._prepared: WeakSet[TrackedActor] = WeakSet()
        self._identities: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()
        self._unplaced_since: float | None = None

    @property
    def busy(self) -> bool:
        return self._actor_manager.num_total_actors > len(self._idle)

    def idle_workers(self) -> list[TrialResources]:
        return [idle.resources for idle in self._idle.values()]

    def launch(
        self,
        experiment: str,
        resources: TrialResources,
        job: Job | None = None,
        listener: Listener | None = None,
        reuse: bool = True,
    ) -> TuneTrial:
        """With no job, this only starts a worker, so that it is ready when needed."""
        trial = TuneTrial(self, experiment, resources, job, listener, reuse)
        self.add_trial(trial)
        self._staged_trials.add(trial)
        self._schedule_trial_actor(trial)
        # Idle workers of other shapes hold little of a core, but all of their memory.
        while self._idle and 0 < self.most_workers < self._actor_manager.num_total_actors:
            self._kill_actor(next(iter(self._idle)))
        return trial

    def kill(self, trial: TuneTrial) -> None:
        self._staged_trials.discard(trial)
        self._set_trial_status(trial, Trial.TERMINATED)
        if actor := self._trial_to_actor.get(trial):
            self._kill_actor(actor)

    def release_idle(self, seconds: float, keep: TrialResources | None) -> None:
        """Remove the workers that have been idle this long, but for those of one shape."""
        for actor, idle in list(self._idle.items()):
            if idle.resources != keep and time.monotonic() - idle.since > seconds:
                self._kill_actor(actor)

    def prepare_idle(self, seconds: float) -> None:
        for tracked, idle in self._idle.items():
            if tracked not in self._prepared and time.monotonic() - idle.since > seconds:
                self._prepared.add(tracked)
                self._actor_manager.schedule_actor_task(
                    tracked, "prepare", on_error=lambda *_: None
                )

    def poll(self, timeout: float) -> None:
        """Handle at most one event."""
        self._actor_manager.next(timeout=timeout)
        self._make_room()
        for finished in (self._stopped_trials, self._failed_trials):
            self._live_trials -= finished
            finished.clear()
        self._trials = list(self._live_trials)
        self._pending_trials_list.clear()
        self._trials_to_cache.clear()

    def _kill_actor(self, actor: TrackedActor) -> None:
        self._idle.pop(actor, None)
        self._actor_manager.remove_actor(actor, kill=True)
        self._actor_stopped(actor)

    def _make_room(self) -> None:
        """For a trial whose new worker finds no place: hand it an idle one, or else remove one."""
        if not (unplaced := self._actor_manager.pending_actors):
            self._unplaced_since = None
        elif self._unplaced_since is None:
            self._unplaced_since = time.monotonic()
        elif self._idle and time.monotonic() - self._unplaced_since > PLACEMENT_PATIENCE:
            trial = self._actor_to_trial[unplaced[0]]
            if trial.reuse and trial.holds in self.idle_workers():
                self._kill_actor(unplaced[0])
                self._maybe_reuse_cached_actor(trial)
            else:
                self._kill_actor(next(iter(self._idle)))
                self._unplaced_since = time.monotonic() - PLACEMENT_PATIENCE / 2

    def _maybe_cache_trial_actor(self, trial: Any) -> bool:
        if trial.retire:
            return False
        actor = self._trial_to_actor.pop(trial)
        del self._actor_to_trial[actor]
        trial.set_ray_actor(None)
        self._idle[actor] = _Idle(trial.holds, trial.experiment, time.monotonic())
        return True

    def _maybe_reuse_cached_actor(self, trial: Any) -> bool:
        """Prefers a worker whose cache this experiment filled, then the latest used."""
        suitable = [
            actor for actor in reversed(self._idle) if self._idle[actor].resources == trial.holds
        ]
        if not (suitable and trial.reuse):
            return False
        actor = max(suitable, key=lambda actor: self._idle[actor].experiment == trial.experiment)
        del self._idle[actor]
        self._trial_to_actor[trial], self._actor_to_trial[actor] = actor, trial
        self._actor_started(actor)
        return True

    def _schedule_trial_train(self, trial: Any) -> None:
        actor = trial.temporary_state.ray_actor
        if actor not in self._identities:
            self._schedule_trial_task(
                trial, "identify", on_result=self._identified, on_error=self._process_trial_failure
            )
            return
        job, trial.job = trial.job, None
        if job:
            # The dashboard shows the name on the actor's tasks, and as its process's title.
            actor.named_advance = actor.advance.options(name=trial.label)
            trial.listener.on_start(self._identities[actor] | {"log": log_file(job.name)})
        self._schedule_trial_task(
            trial,
            "named_advance" if trial.listener else "advance",
            args=(job,),
            on_result=self._on_training_result,
            on_error=self._process_trial_failure,
        )

    def _identified(self, trial: Any, identity: dict[str, Any]) -> None:
        self._identities[trial.temporary_state.ray_actor] = identity
        self._schedule_trial_train(trial)

    def _process_trial_failure(self, trial: Any, exception: Any) -> None:
        super()._process_trial_failure(trial, exception)
        if trial.listener:
            trial.listener.on_lost(str(exception), _cause(str(exception)))


def _cause(error: str) -> str | None:
    """What another attempt would not mend, if the error says."""
    last_line = error.strip().rpartition("\n")[2]
    if "OutOfMemoryError" in error or "low on memory" in error:
        return "out of memory: Ray killed the worker because its node ran low"
    if "No module named 'sweepd" in error:
        return "sweepd is not installed on the worker; install the same version on every node"
    if "raised in its creation task" in error:
        return f"the worker could not start: {last_line}"
    return None
