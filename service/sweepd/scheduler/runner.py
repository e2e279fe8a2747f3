"""One experiment while the scheduler runs it."""

import logging
from collections import Counter
from collections.abc import Iterator
from concurrent import futures
from contextlib import contextmanager
from dataclasses import replace

from sweepd.errors import Forbidden, SweepdError
from sweepd.experiments.ending import conclude
from sweepd.records import (
    Ending,
    ExperimentRecord,
    ExperimentState,
    TrialRecord,
    TrialResources,
    TrialState,
    now,
)
from sweepd.results.ranking import Ranking, rank
from sweepd.scheduler import jobs
from sweepd.scheduler.attempt import Attempt
from sweepd.scheduler.background import BackgroundWork
from sweepd.scheduler.executor import Phase
from sweepd.scheduler.fair_share import Claim
from sweepd.scheduler.pending_writes import PendingWrites
from sweepd.scheduler.phases import partial_trials, under_way
from sweepd.scheduler.result_stage import ResultStage
from sweepd.scheduler.services import RunnerServices
from sweepd.scheduler.spare_cores import with_spare_cores
from sweepd.scheduler.trial_files import TrialFiles
from sweepd.search.queue import TrialQueue
from sweepd.store import events, experiments, trials
from sweepd.store.database import Connection
from sweepd.store.files import CHECKPOINT, MODEL, OUTPUTS, ExperimentFiles
from sweepd.store.scripts import NOT_ALLOWED
from sweepd.worker.messages import Job, Report, SharedCode, SharedProblem
from sweepd_spaces.strict import FieldError

GRACE = 1.0
"""Seconds that an ending experiment's trials get to return, which keeps their workers warm."""
DEATHS = 4
"""A job fails once this many workers in a row die on it with no checkpoint between."""
LEAST_RUN = 2.0
"""Seconds that a trial runs before it gives way, so that resuming is a small part of its time."""
GROUP_COMMIT = 0.025
"""Trials that take less than this many seconds are stored only this often, since a commit would
cost as much as one of them."""

log = logging.getLogger(__name__)


def failure(error: BaseException) -> Ending:
    plain = isinstance(error, SweepdError | FieldError)
    return Ending(code="error", reason=str(error) if plain else f"{type(error).__name__}: {error}")


class ExperimentRunner:
    """It searches until the queue gives an ending, then has a worker make the result."""

    def __init__(
        self, connection: Connection, record: ExperimentRecord, services: RunnerServices
    ) -> None:
        """Slow for a large experiment, so build it in the background."""
        self.id, self._services, self._executor = record.id, services, services.executor
        self._files = ExperimentFiles(services.home, record.id)
        self.pending = PendingWrites(record.id)
        self._trial_files = TrialFiles(record, self._files, self.pending)
        stored, curves = trials.page(connection, self.id), events.curves(connection, self.id)
        self.background = BackgroundWork(services.background)
        self.queue = TrialQueue(record, stored, curves, self.background.on(services.sampling))
        for trial in self.queue.queued:
            self.pending.record(trial)
        self._ranking = self._rank()
        self._attempts: dict[TrialRecord | None, Attempt] = {}
        self._held: Counter[TrialResources] = Counter()
        self._working = 0
        self._deaths: Counter[TrialRecord | None] = Counter()
        self._enlarged: dict[TrialRecord, TrialResources] = {}
        """For trials that ran out of GPU memory."""
        self._problem: futures.Future[SharedProblem | None] | None = None
        self._code: SharedCode | None = None
        self._most_steps = max((trial.steps for trial in stored), default=0)
        self._clocked = self._written = self._ending_since = self._executor.now()
        self._waiting: str | None = None
        self._waited = False
        self._deleted = False
        self.follow(record)

    @property
    def busy(self) -> bool:
        return bool(self._attempts)

    @property
    def over(self) -> bool:
        """Whether the scheduler is done with it, for good or until it is resumed."""
        return not self._attempts and (self._paused or self._concluded)

    def claim(self) -> Claim:
        record, held = self.record, tuple((+self._held).items())
        seconds = self.queue.mean_seconds or 1.0
        share = record.priority, record.submitted_by, record.max_share
        wanted = self._wanted()
        return Claim(wanted and self._widened(wanted), held, self._working, seconds, *share)

    def wanted_slots(self) -> list[TrialResources]:
        """What it would run at once with room enough."""
        if self._paused or self._concluded:
            return []
        return [self._result_resources()] if self._ending else self.queue.wanted_slots()

    def follow(self, record: ExperimentRecord) -> None:
        """Take up a user's change. A result that was being made is out of date."""
        self.record, self.queue.budget = record, record.budget
        self._shown = record.state, record.reason
        if attempt := self._attempts.get(None):
            self._executor.kill(attempt.launched)
            self._release(attempt)
        self._ending: Ending | None = None
        self._stage = ResultStage(record, self._services, self.pending, self.background)
        if record.ending:
            self.end(record.ending)

    def end(self, ending: Ending) -> None:
        if not self._concluded:
            self._ending, self._ending_since = ending, self._executor.now()

    def abandon(self) -> None:
        for attempt in list(self._attempts.values()):
            self._executor.kill(attempt.launched)
            self._release(attempt)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """A fault in one experiment, in its sampler say, ends that experiment alone."""
        try:
            yield
        except Exception as error:
            log.exception("experiment %s failed", self.id)
            self.end(failure(error))

    def advance(self) -> None:
        """Count the time that has passed, enforce the limits, and move on to the next stage."""
        self._count_time()
        limit = self.queue.budget.trial_seconds
        overdue = self._ending and self._executor.now() - self._ending_since > GRACE
        for attempt in list(self._attempts.values()) if limit or overdue else ():
            if attempt.trial and limit and attempt.seconds > limit:
                self._kill(attempt, "failed", f"killed at the time limit of {limit:g} seconds")
            elif self._ending and overdue and (attempt.trial or self._concluded):
                self._kill(attempt, "cancelled", self._ending.reason)
        if self._paused or self._concluded:
            return
        self._problem = self._problem or self.background.submit(self._load)
        if not self._problem.done():
            return
        problem = self._problem.result()
        if self._ending is None:
            for trial in self.queue.queue_confirmation():
                self.pending.record(trial)
            if ending := self.queue.ending():
                self.end(ending)
        settled = self._ending and not (self._concluded or self._attempts or self.pending.has_files)
        if settled and (report := self._stage.prepare(self._ranking, self.queue.size, problem)):
            self._take_result(report)

    def launch(self) -> bool:
        if self._ending:
            assert self._stage.job is not None
            self._start(self._stage.job, None, self._result_resources())
            return True
        if (trial := self.queue.take()) is None:
            return False
        assert self._problem is not None
        thresholds = self._trial_files.retention.thresholds(trial, self._ranking)
        if (checkpoint := self._trial_files.checkpoint(trial.number)) is None:
            trial.seconds = 0
        trial.started = trial.started or now()
        trial.code_version = self.queue.resolved.candidate(trial.trainer).running_version()
        self.pending.record(trial)
        problem, repeats = self._problem.result(), self.queue.repeats(trial)
        sent = jobs.trial_job(self.record, trial, problem, thresholds, checkpoint, repeats)
        sent = jobs.script_job(self.record, sent, self._code) if self._code else sent
        self._start(
            sent, trial, self._enlarged.get(trial) or self.queue.resources(trial), sent.timed
        )
        return True

    def on_start(self, attempt: Attempt) -> None:
        self._count_time()
        self._working += 1
        if trial := attempt.trial:
            trial.worker = attempt.worker
            self.pending.record(trial)
        self._waiting = self._waiting and under_way(None, self.queue, self._attempts.values())
        self._waited = self._waited and bool(trial and trial.role == "confirmation")
        self._services.changed(self.id)

    def on_report(self, attempt: Attempt, report: Report) -> bool:
        self._services.changed(self.id)
        with self.guarded():
            if attempt.trial:
                return self._take_step(attempt, attempt.trial, report)
            self._release(attempt)
            self._take_result(report)
        self._release(attempt)
        return False

    def on_lost(self, attempt: Attempt, details: str, cause: str | None) -> None:
        self._services.changed(self.id)
        self._release(attempt)
        trial = attempt.trial
        self._deaths[trial] += 1
        if self._deaths[trial] >= DEATHS:
            cause = cause or f"its worker died {DEATHS} times"
        with self.guarded():
            if trial:
                self.pending.record(trial, f"lost its worker: {details}\n")
                self._finish(trial, "failed", cause) if cause else self.queue.requeue(trial)
            elif cause:
                self._take_result(Report(ending="failed", reason=cause))

    def note_wait(self, in_line: str | None, phase: Phase | None) -> None:
        """A wait is shown from the second time that it is noted: a short one is not worth it."""
        what = None if self._working else in_line
        if self._problem and not self._problem.done():
            what = "loading its data"
        elif self._attempts and not self._working:
            what = f"waiting for a worker with {next(iter(+self._held))} to start"
        elif doing := under_way(phase, self.queue, self._attempts.values()):
            what = doing
        shown, self._waited = what if self._waited else None, what is not None
        if shown != self._waiting:
            self._waiting = shown
            self._services.changed(self.id)

    @property
    def unwritten(self) -> bool:
        waited, trial_seconds = self._executor.now() - self._written, self.queue.mean_seconds
        if self.busy and trial_seconds is not None and max(waited, trial_seconds) < GROUP_COMMIT:
            return False
        stale = self._status() != (self.record.state, self.record.reason)
        return bool(self.pending) or (self.busy and waited > 1) or stale or self.over

    def write_files(self) -> None:
        if self.over and self._concluded:
            for trial in self.queue.queued:
                trial.state = "cancelled"
            self._trial_files.drop_checkpoints()
            self._trial_files.prune(self._ranking, self.queue.reruns)
        if self.pending.has_files:
            self.pending.write_files()
            self._services.changed(self.id)

    def write(self, connection: Connection) -> None:
        key, record = self.id, self.record
        progress = {"counts": self.queue.counts, "seconds_used": self.queue.seconds_used}
        progress["partial_trials"] = partial_trials(self.queue, self._attempts.values())
        if self._ranking.entries and not record.results:
            progress["score"] = self._ranking.entries[0].score
        self._deleted = not experiments.update(connection, key, None, **progress)
        self._shown = state, reason = self._status()
        if self._deleted:
            return
        if (state, reason) != (record.state, record.reason) and experiments.update(
            connection, key, record.revision, state=state, reason=reason
        ):
            events.append(connection, key, [events.state_change(state, reason)])
        self.pending.write_rows(connection)
        if self.over and self._ending and self._concluded:
            conclude(connection, key, record.revision, self._ending, self._stage.result)

    def written(self) -> None:
        self.record.state, self.record.reason = self._shown
        self.pending.committed()
        self._written = self._executor.now()
        if self._deleted:
            self._files.remove()

    @property
    def _paused(self) -> bool:
        return self.record.state == "paused"

    @property
    def _concluded(self) -> bool:
        """Whether nothing is left to do but to let its trials go and store its ending."""
        ending = self._ending
        return ending is not None and (
            ending.state != "completed" or self._stage.result is not None
        )

    def _wanted(self) -> TrialResources | None:
        loaded = self._problem and self._problem.done() and not self._problem.exception()
        if self._paused or self._concluded or not loaded:
            return None
        if self._ending is None:
            wanted, queued = self.queue.wanted(), self.queue.queued
            return self._enlarged.get(queued[0], wanted) if wanted and queued else wanted
        return self._result_resources() if self._stage.job and not self._attempts else None

    def _widened(self, resources: TrialResources) -> TrialResources:
        width, cluster = self.queue.usual_width, self._services.cluster()
        return with_spare_cores(resources, self.record, width, cluster)

    def _load(self) -> SharedProblem | None:
        for candidate in self.record.resolved.candidates:
            candidate.check_code()
            if candidate.script:
                if not self._services.allow_code:
                    raise Forbidden(NOT_ALLOWED)
                code = self._files.read_code()
                self._code = self._executor.share_code(code, candidate.script.packages)
        if (name := self.record.dataset) is None:
            return None
        return self._executor.share(self._files.read_splits(self._services.datasets, name).problem)

    def _start(
        self, job: Job, trial: TrialRecord | None, resources: TrialResources, timed: bool = False
    ) -> None:
        resources = self._widened(resources)
        job = replace(job, threads=max(1, int(resources.cpu)))
        attempt = Attempt(self, trial, resources, self._executor.now, timed)
        # An idle worker may have died with the last one, which would count against this job.
        reuse = not self._deaths[trial]
        attempt.launched = self._executor.launch(self.id, resources, job, attempt, reuse)
        self._attempts[trial] = attempt
        self._held[resources] += 1

    def _release(self, attempt: Attempt) -> None:
        if self._attempts.pop(attempt.trial, None):
            self._count_time()
            self._held[attempt.resources] -= 1
            self._working -= attempt.working

    def _kill(self, attempt: Attempt, state: TrialState, reason: str) -> None:
        self._executor.kill(attempt.launched)
        self._release(attempt)
        if trial := attempt.trial:
            trial.seconds = attempt.seconds
            self._finish(trial, state, reason)

    def _count_time(self) -> None:
        before, self._clocked = self._clocked, self._executor.now()
        if self._working and not (self._paused or self._ending):
            self.queue.seconds_used += self._clocked - before

    def _take_step(self, attempt: Attempt, trial: TrialRecord, report: Report) -> bool:
        self.pending.record(trial, report.log)
        trial.seconds, trial.worker = attempt.seconds, attempt.worker
        trial.metrics = report.best or trial.metrics
        if report.metrics:
            trial.steps = int(report.metrics["step"])
            self._most_steps = max(self._most_steps, trial.steps)
            if trial.steps > 1 or not report.ending:
                self.pending.step(trial, report.metrics)
        if report.checkpoint:
            self._deaths.pop(trial, None)
            self._trial_files.put(trial.number, CHECKPOINT, report.checkpoint)
        if report.out_of_gpu_memory and (held := attempt.resources).gpu < 1:
            self._enlarged[trial] = larger = held._replace(gpu=min(1, 2 * held.gpu))
            self.pending.record(trial, f"out of GPU memory; trying again with {larger}\n")
            self.queue.requeue(trial)
        elif report.ending:
            trial.notes |= report.notes
            self._trial_files.put(trial.number, MODEL, report.model)
            self._trial_files.put(trial.number, OUTPUTS, report.outputs)
            self._finish(trial, report.ending, report.reason)
        elif report.metrics and self.queue.should_stop(trial) and self._goes_on(trial):
            self._finish(trial, "stopped", f"behind other trials at step {trial.steps}")
        elif self._ending or (report.checkpoint and self._gives_way(attempt)):
            self.queue.requeue(trial)
        else:
            return True
        self._release(attempt)
        return False

    def _goes_on(self, trial: TrialRecord) -> bool:
        """A script does not say which step is its last, and must not be stopped at that one."""
        return self._code is None or trial.steps < self._most_steps

    def _gives_way(self, attempt: Attempt) -> bool:
        settled = attempt.own_seconds >= LEAST_RUN
        return self._paused or (settled and self._services.must_give_way(self.id))

    def _finish(self, trial: TrialRecord, state: TrialState, reason: str | None) -> None:
        self._deaths.pop(trial, None)
        trial.state, trial.reason, trial.finished = state, reason, now()
        self.queue.finish(trial)
        self.pending.finished(trial)
        self._trial_files.drop_checkpoints(trial.number)
        if trial.role != "search" or trial in self.queue.contenders:
            self._ranking = self._rank()
        self._trial_files.prune(self._ranking, self.queue.reruns)

    def _rank(self) -> Ranking:
        return rank(self.queue.resolved, self.queue.contenders, self.queue.reruns)

    def _result_resources(self) -> TrialResources:
        winner = self._ranking.entries[0].trial
        return self._enlarged.get(winner) or self.queue.resources(winner)

    def _take_result(self, report: Report) -> None:
        if not self._concluded and (failed := self._stage.take(report)):
            self.end(failed)

    def _status(self) -> tuple[ExperimentState, str | None]:
        if self._paused or self.record.state == "cancelled":
            return self.record.state, self.record.reason
        return "running" if self._attempts else self.record.state, self._waiting
