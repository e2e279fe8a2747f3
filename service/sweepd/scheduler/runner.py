"""One experiment while the dispatcher runs it."""

import logging
import math
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager

from sweepd.config.home import Home
from sweepd.ray_backend.tune_run import TuneRun
from sweepd.records import ExperimentRecord, ExperimentState, TrialRecord, TrialState, now
from sweepd.scheduler.attempt import Attempt
from sweepd.scheduler.messages import Assignment, Report, SharedProblem
from sweepd.scheduler.pending_writes import PendingWrites
from sweepd.search.queue import TrialQueue
from sweepd.search.stopping import Stopper
from sweepd.store import events, experiments, trials
from sweepd.store.database import Connection
from sweepd.store.events import EventRecord

GRACE = 1.0
"""Seconds that an ending experiment's trials get to return, which keeps their workers warm."""

log = logging.getLogger(__name__)


class ExperimentRunner:
    def __init__(
        self,
        connection: Connection,
        record: ExperimentRecord,
        home: Home,
        problem: Future[SharedProblem | None],
        background: Executor,
    ) -> None:
        self.record, self.home, self.problem = record, home, problem
        self.id, self.demand = record.id, record.resolved.resources
        self.course = TrialQueue(record, trials.page(connection, record.id), background)
        self.journal = PendingWrites(record.id)
        self.attempts: dict[int, Attempt] = {}
        self.deaths: Counter[int] = Counter()
        self.ending: tuple[ExperimentState, str] | None = None
        self.waiting: str | None = None
        self._ending_since = self._waiting_since = self._written = 0.0
        self._shown = record.state, record.reason
        self._stopper = Stopper(record.spec.stopping, record.resolved.steps)
        for number, curve in events.curves(connection, record.id).items():
            self._replay(number, curve)

    @property
    def priority(self) -> float:
        return self.record.spec.priority

    @property
    def running(self) -> int:
        return len(self.attempts)

    @property
    def working(self) -> int:
        return sum(attempt.working for attempt in self.attempts.values())

    @property
    def trial_seconds(self) -> float:
        return self.course.mean_seconds or 1.0

    @property
    def paused(self) -> bool:
        return self.record.state == "paused"

    @property
    def over(self) -> bool:
        """Whether the dispatcher is done with it, for good or until it is resumed."""
        return (self.paused or self.ending is not None) and not self.attempts

    def wants_slot(self) -> bool:
        return not (self.paused or self.ending) and self.course.wants_slot()

    def follow(self, record: ExperimentRecord) -> None:
        """Take up a user's change."""
        self.record, self.course.budget, self.ending = record, record.budget, None
        if record.state == "cancelled":
            self.end("cancelled", record.reason or "cancelled")

    def end(self, state: ExperimentState, reason: str) -> None:
        if self.ending is None:
            self.ending, self._ending_since = (state, reason), time.monotonic()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """A fault in one experiment, in its sampler say, ends that experiment alone."""
        try:
            yield
        except Exception as error:
            log.exception("experiment %s failed", self.id)
            self.end("failed", f"{type(error).__name__}: {error}")

    def tick(self, seconds: float) -> None:
        """Count the time that has passed, enforce the limits, and see whether it is over."""
        if self.working and not self.paused:
            self.course.seconds_used += seconds
        limit = self.course.budget.trial_seconds
        for attempt in list(self.attempts.values()):
            if limit and attempt.seconds > limit:
                attempt.kill("failed", f"killed at the time limit of {limit:g} seconds")
            elif self.ending and time.monotonic() - self._ending_since > GRACE:
                attempt.kill("cancelled", self.ending[1])
        if self.ending or self.paused:
            return
        if self.problem.done():
            self.problem.result()
        for trial in self.course.queue_confirmation():
            self.journal.record(trial)
        if ending := self.course.ending():
            self.end(*ending)

    def launch(self, tune: TuneRun) -> bool:
        if (trial := self.course.take()) is None:
            return False
        resolved, keep = self.record.resolved, self.record.spec.keep_models
        leaders = self.course.leaders
        contested = trial.confirms is None and trial.started is None and len(leaders) >= keep
        checkpoint = self.home.checkpoint(self.id, trial.number)
        assignment = Assignment(
            label=f"{self.record.name} ({self.id}) trial {trial.number}",
            trainer=self.record.trainer,
            params=trial.params,
            defaults=resolved.defaults,
            seed=trial.seed,
            selection=resolved.selection,
            objective=resolved.objectives[0],
            problem=self.problem.result(),
            threads=max(1, int(self.demand.cpu)),
            export_below=leaders[keep - 1].rank[0] if contested else math.inf,
            checkpoint=self.journal.read(checkpoint) if trial.started else None,
            timed=self.course.budget.trial_seconds is not None,
        )
        self.journal.record(trial)
        self.attempts[trial.number] = Attempt(self, trial, assignment, tune)
        return True

    def should_stop(self, trial: TrialRecord) -> bool:
        """The defaults and confirmation runs always run to their end."""
        if trial.confirms is not None:
            return False
        behind = self._stopper.should_stop(trial.number, trial.steps, self._values(trial.metrics))
        return behind and trial.number != 0

    def requeue(self, trial: TrialRecord) -> None:
        del self.attempts[trial.number]
        self.course.requeue(trial)
        self.journal.record(trial)

    def finish(
        self,
        trial: TrialRecord,
        state: TrialState,
        reason: str | None,
        report: Report | None = None,
    ) -> None:
        del self.attempts[trial.number]
        self.deaths.pop(trial.number, None)
        trial.state, trial.reason, trial.finished = state, reason, now()
        if state == "completed":
            trial.cost = -self._values(trial.metrics)[0]
        self.journal.record(trial)
        self.journal.discard(self.home.checkpoint(self.id, trial.number))
        shown = {
            name: getattr(trial, name)
            for name in ("number", "state", "params", "metrics", "reason")
        }
        self.journal.events.append(EventRecord("trial", shown, trial.number))
        self.course.finish(trial)
        if report and state == "completed":
            self.journal.put(self.home.model(self.id, trial.number), report.model)
            self.journal.put(self.home.predictions(self.id, trial.number), report.predictions)
            self._drop_displaced(trial)

    def wait_for(self, what: str | None) -> None:
        if what is None or self.waiting is None:
            self._waiting_since = time.monotonic()
        self.waiting = what

    @property
    def unwritten(self) -> bool:
        overdue = bool(self.attempts) and time.monotonic() - self._written > 1
        return (
            bool(self.journal)
            or overdue
            or self._status() != (self.record.state, self.record.reason)
        )

    def write(self, connection: Connection) -> None:
        leaders, metric = self.course.leaders, self.record.resolved.objectives[0].metric
        if not experiments.update(
            connection,
            self.id,
            counts=self.course.counts,
            seconds_used=self.course.seconds_used,
            score=leaders[0].metrics[metric] if leaders else None,
        ):
            return
        self._shown = state, reason = self._status()
        if (state, reason) != (self.record.state, self.record.reason) and experiments.update(
            connection, self.id, self.record.revision, state=state, reason=reason
        ):
            events.append(connection, self.id, [events.state_change(state, reason)])
        self.journal.write_rows(connection)

    def written(self) -> None:
        self.record.state, self.record.reason = self._shown
        self.journal.committed()
        self._written = time.monotonic()

    def _status(self) -> tuple[ExperimentState, str | None]:
        if self.paused or self.record.state == "cancelled":
            return self.record.state, self.record.reason
        # A wait between two short trials is not worth telling.
        reason = self.waiting if time.monotonic() - self._waiting_since > 0.5 else None
        return "running" if self.attempts else self.record.state, reason

    def _drop_displaced(self, trial: TrialRecord) -> None:
        """The defaults' predictions stay, to be tested beside the winner's."""
        keep, leaders = self.record.spec.keep_models, self.course.leaders
        if trial.confirms is None and len(leaders) > keep:
            number = (leaders[keep] if trial in leaders[:keep] else trial).number
            self.journal.discard(self.home.model(self.id, number))
            if number != 0:
                self.journal.discard(self.home.predictions(self.id, number))

    def _values(self, metrics: dict[str, float]) -> list[float]:
        return [objective.signed(metrics) for objective in self.record.resolved.objectives]

    def _replay(self, number: int, curve: list[dict[str, float]]) -> None:
        best: list[float] = []
        for metrics in curve:
            values = self._values(metrics)
            best = values if not best or values[0] > best[0] else best
            self._stopper.should_stop(number, int(metrics["step"]), best)
