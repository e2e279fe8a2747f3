"""One run of a trial on a worker. A trial whose worker dies is attempted again."""

import time
from typing import TYPE_CHECKING

from sweepd.ray_backend.tune_run import TuneRun
from sweepd.records import TrialRecord, TrialState, now
from sweepd.scheduler.messages import Assignment, Report
from sweepd.store.events import EventRecord

if TYPE_CHECKING:
    from sweepd.scheduler.runner import ExperimentRunner

DEATHS = 4
"""A trial fails once this many workers in a row die on it with no checkpoint between."""


class Attempt:
    def __init__(
        self, sweep: "ExperimentRunner", trial: TrialRecord, assignment: Assignment, tune: TuneRun
    ) -> None:
        self._sweep, self._tune, self.trial = sweep, tune, trial
        self._loading = assignment.timed
        self._started: float | None = None
        trial.started = trial.started or now()
        if assignment.checkpoint is None:
            trial.seconds = 0
        # An idle worker may have died with the last one, which would count against this trial.
        reuse = not sweep.deaths[trial.number]
        self._running = tune.launch(sweep.id, sweep.demand, assignment, self, reuse)

    @property
    def working(self) -> bool:
        """False while its worker starts, which is nobody's running time."""
        return self._started is not None

    @property
    def seconds(self) -> float:
        return 0 if self._started is None else time.monotonic() - self._started

    def kill(self, state: TrialState, reason: str) -> None:
        self._tune.kill(self._running)
        self.trial.seconds = self.seconds
        self._sweep.finish(self.trial, state, reason)

    def on_start(self) -> None:
        if not self._loading:
            self._started = time.monotonic() - self.trial.seconds

    def on_report(self, report: Report) -> bool:
        with self._sweep.guarded():
            return self._handle(report)
        return False

    def on_lost(self, error: Exception) -> None:
        sweep, number = self._sweep, self.trial.number
        sweep.deaths[number] += 1
        sweep.journal.record(self.trial, f"lost its worker: {error}\n")
        cause = _cause(str(error))
        with sweep.guarded():
            if cause is None and sweep.deaths[number] < DEATHS:
                sweep.requeue(self.trial)
            else:
                sweep.finish(self.trial, "failed", cause or f"its worker died {DEATHS} times")

    def _handle(self, report: Report) -> bool:
        sweep, trial = self._sweep, self.trial
        sweep.journal.record(trial, report.log)
        if self._loading:
            self._loading = False
            self.on_start()
        trial.seconds = self.seconds
        if report.metrics:
            trial.metrics, trial.steps = report.best, int(report.metrics["step"])
            if trial.steps > 1 or not report.ending:
                step = {"trial": trial.number, "metrics": report.metrics}
                sweep.journal.events.append(EventRecord("step", step, trial.number))
        if report.ending:
            trial.notes = report.notes
            sweep.finish(trial, report.ending, report.reason, report)
            return False
        if report.metrics and sweep.should_stop(trial):
            sweep.finish(trial, "stopped", f"behind other trials at step {trial.steps}")
            return False
        if report.checkpoint:
            sweep.deaths.pop(trial.number, None)
            sweep.journal.put(sweep.home.checkpoint(sweep.id, trial.number), report.checkpoint)
        if sweep.ending or (sweep.paused and report.checkpoint):
            sweep.requeue(trial)
            return False
        return True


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
