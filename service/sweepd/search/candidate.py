"""The search of one trainer's space."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, Future, wait

from sweepd.records import UNFINISHED, Candidate, ExperimentRecord, TrialRecord
from sweepd.search.samplers import warnings
from sweepd.search.stopping import Stopper
from sweepd.search.study import Outcome, Study, Suggestion

PATIENCE = 0.02
"""Samplers work on another thread. The scheduler waits this many seconds for one that was quick
the last time, since coming back for the answer would leave a worker idle for longer."""


class CandidateSearch:
    def __init__(
        self,
        experiment: ExperimentRecord,
        candidate: Candidate,
        trials: Sequence[TrialRecord],
        curves: Mapping[int, list[dict[str, float]]],
        background: Executor,
    ) -> None:
        """`trials` are its own, less confirmation runs. One that was cancelled may come again."""
        spec, self._resolved = experiment.spec, experiment.resolved
        self.candidate = candidate
        self._stopper = Stopper(spec.stopping, candidate.steps)
        self._curves: dict[int, dict[int, list[float]]] = {}
        self._running: dict[int, Outcome] = {}
        for trial in trials:
            self._replay(trial, curves.get(trial.number, ()))
        self.best: TrialRecord | None = None
        self.failures = 0
        self._ended, self._ended_seconds = 0, 0.0
        trials = [trial for trial in trials if trial.state != "cancelled"]
        self.size = len(trials)
        self._promised = len(candidate.first)
        if spec.search.sampler == "grid":
            self._promised = candidate.points or self._promised
        self._background = background
        self._asking: Future[Suggestion | None] | None = None
        self._quick = True
        self._untold: list[Outcome] = []
        self._exhausted = False
        finished = [trial for trial in trials if trial.state not in UNFINISHED]
        for trial in finished:
            self._count(trial)
        inherited = [Outcome(seen.params, seen.values) for seen in candidate.history]
        self.space = self._resolved.build_space(candidate, spec)
        self._study = Study(
            self.space,
            spec.search.sampler,
            spec.search.seed,
            len(self._resolved.objectives),
            candidate.first,
            [outcome for outcome in inherited if outcome.config not in candidate.first]
            + [self._outcome(trial) for trial in finished],
            [trial.params for trial in trials if trial.state in UNFINISHED],
        )

    @property
    def promised(self) -> bool:
        """Whether configurations that must run, such as the defaults, are still to come."""
        return self.size < self._promised and not self.used_up

    @property
    def learns(self) -> bool:
        return self._study.learns

    @property
    def used_up(self) -> bool:
        return self._exhausted or self.size == self.candidate.points

    @property
    def mean_seconds(self) -> float:
        return self._ended_seconds / max(self._ended, 1)

    @property
    def thinking(self) -> bool:
        return self._asking is not None and not self._asking.done()

    def ask(self) -> Suggestion | None:
        """None while the sampler thinks, or if the space is used up."""
        if self._asking is None:
            told, self._untold = self._untold, []
            running = list(self._running.values())
            self._asking = self._background.submit(self._suggest, told, running, time.monotonic())
            wait([self._asking], PATIENCE if self._quick else 0)
        if self.thinking:
            return None
        asked, self._asking = self._asking, None
        suggestion = asked.result()
        self._exhausted = suggestion is None
        self.size += suggestion is not None
        return suggestion

    def should_stop(self, trial: TrialRecord, step: int, values: list[float]) -> bool:
        """`values` are those of the trial's best step so far."""
        if self._stopper.judges_at(step):
            self._curves.setdefault(trial.number, {})[step] = values
            if trial.state in UNFINISHED:
                self._running[trial.number] = Outcome(trial.params, values, step)
        return self._stopper.should_stop(trial.number, step, values)

    def tell(self, trial: TrialRecord) -> None:
        self._count(trial)
        self._running.pop(trial.number, None)
        self._untold.append(self._outcome(trial))

    def _suggest(
        self, told: list[Outcome], running: list[Outcome], asked_at: float
    ) -> Suggestion | None:
        """All that touches the study, so that only one thread does at a time."""
        with warnings.collected() as heard:
            for outcome in told:
                self._study.tell(outcome)
            suggestion = self._study.suggest(running)
        if suggestion and heard:
            notes = dict.fromkeys(filter(None, [suggestion.note, *heard]))
            suggestion = suggestion._replace(note="; ".join(notes))
        self._quick = time.monotonic() - asked_at < PATIENCE
        return suggestion

    def _count(self, trial: TrialRecord) -> None:
        self._ended += 1
        self._ended_seconds += trial.seconds
        self.failures += trial.state in ("failed", "diverged")
        if trial.state == "completed" and (self.best is None or trial.rank < self.best.rank):
            self.best = trial

    def _replay(self, trial: TrialRecord, curve: Sequence[dict[str, float]]) -> None:
        best = list[float]()
        for metrics in curve:
            values = self._resolved.values(metrics)
            best = values if not best or values[0] > best[0] else best
            self.should_stop(trial, int(metrics["step"]), best)

    def _outcome(self, trial: TrialRecord) -> Outcome:
        curve = self._curves.pop(trial.number, None)
        if trial.state not in ("completed", "stopped"):
            return Outcome(trial.params, None)
        stopped_at = trial.steps if trial.state == "stopped" else None
        return Outcome(trial.params, self._resolved.values(trial.metrics), stopped_at, curve)
