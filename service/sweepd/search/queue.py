"""What an experiment runs next, and when it is over. Built from its stored trials alone."""

import bisect
from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import Executor, Future

from sweepd.records import UNFINISHED, ExperimentRecord, ExperimentState, TrialRecord, TrialState
from sweepd.search.confirmation import Round, plan_round
from sweepd.search.study import Outcome, Study
from sweepd_spaces.space import Config

SLOW_SAMPLERS = ("gp",)
"""These think in the background, so that they hold up no other experiment."""
LEADERS = 101
USEFUL_WIDTH = 32
"""What an autoscaler is asked for when a spec does not say how parallel to be."""


class TrialQueue:
    """Trials move from `queued` to `running` by `take`, and on by `finish` or `requeue`.

    A search is followed by a round of confirmation; an extension starts another such stretch.
    """

    def __init__(
        self, experiment: ExperimentRecord, trials: Sequence[TrialRecord], background: Executor
    ) -> None:
        self.spec, self.resolved = experiment.spec, experiment.resolved
        self.budget = experiment.budget
        self.seconds_used = experiment.seconds_used
        self.size = len(trials)
        self.queued = deque(trial for trial in trials if trial.state in UNFINISHED)
        self.running: dict[int, TrialRecord] = {}
        self.leaders: list[TrialRecord] = []
        """The best completed trials of the search, in order."""
        self._background = background
        self._asking: Future[Config | None] | None = None
        self._finished: Counter[TrialState] = Counter()
        self._used_up = False
        self._width = 1
        self._full_seconds = 0.0
        self._failures: list[TrialRecord] = []
        self._defaults: TrialRecord | None = None
        reruns = [trial for trial in trials if trial.confirms is not None]
        self._searched = self.size - len(reruns)
        self._stretch_start = reruns[-1].number + 1 if reruns else 0
        self._seeds = len({trial.seed for trial in reruns})
        self._stretch_leaders: list[TrialRecord] = []
        for trial in self.queued:
            trial.state = "queued"
        finished = [trial for trial in trials if trial.state not in UNFINISHED]
        for trial in finished:
            self._count(trial)
        own = [self._outcome(trial) for trial in finished if trial.confirms is None]
        inherited = [Outcome(seen.params, seen.values) for seen in self.resolved.history]
        self._study = Study(
            self.resolved.build_space(self.spec),
            self.spec.search.sampler,
            self.spec.search.seed,
            len(self.resolved.objectives),
            self.resolved.first,
            [outcome for outcome in inherited if outcome.config not in self.resolved.first] + own,
            [trial.params for trial in self.queued],
        )

    @property
    def counts(self) -> dict[TrialState, int]:
        open_: dict[TrialState, int] = {"queued": len(self.queued), "running": len(self.running)}
        return dict(self._finished + Counter(open_))

    @property
    def mean_seconds(self) -> float | None:
        completed = self._finished["completed"]
        return self._full_seconds / completed if completed else None

    @property
    def out_of_time(self) -> bool:
        return self.budget.seconds is not None and self.seconds_used >= self.budget.seconds

    @property
    def broken(self) -> bool:
        return len(self._failures) >= self.budget.failures

    def wants_slot(self) -> bool:
        parallel = self.spec.search.parallel
        if self.out_of_time or self.broken or (parallel and len(self.running) >= parallel):
            return False
        return bool(self.queued) or self._searching()

    def wanted_slots(self) -> int:
        """How many trials it would run at once with room enough."""
        wanted = len(self.running) + len(self.queued) + self._room() * self._searching()
        return min(wanted, self.spec.search.parallel or USEFUL_WIDTH)

    def take(self) -> TrialRecord | None:
        """The next trial to run; None while the sampler thinks, or if the space is used up."""
        if not self.queued and (config := self._ask()) is not None:
            self._searched += 1
            self._queue(config, self.spec.search.seed)
        if not self.queued:
            return None
        trial = self.queued.popleft()
        trial.state = "running"
        self.running[trial.number] = trial
        self._width = max(self._width, len(self.running))
        return trial

    def requeue(self, trial: TrialRecord) -> None:
        trial.state = "queued"
        self.queued.appendleft(self.running.pop(trial.number))

    def finish(self, trial: TrialRecord) -> None:
        if self.running.pop(trial.number, None) is None:
            self.queued.remove(trial)
        self._count(trial)
        if trial.confirms is None:
            if self.spec.search.sampler in SLOW_SAMPLERS:
                self._background.submit(self._study.tell, self._outcome(trial))
            else:
                self._study.tell(self._outcome(trial))

    def queue_confirmation(self) -> list[TrialRecord]:
        """Once the search has drained, queue the re-runs of its best trials and the defaults."""
        if self.running or self.queued or self.out_of_time or self.broken or self._searching():
            return []
        planned = self._round()
        candidates = list(self._stretch_leaders)
        if self._defaults and candidates and not self._seeds and candidates[0].number != 0:
            candidates = [candidates[0], self._defaults, *(c for c in candidates[1:] if c.number)]
        room = min(planned.candidates, self._room() // planned.seeds) if planned.seeds else 0
        for candidate in candidates[:room]:
            for k in range(1, planned.seeds + 1):
                self._queue(candidate.params, self.spec.search.seed + k, candidate.number)
        if self.queued:
            self._stretch_start, self._seeds, self._stretch_leaders = self.size, planned.seeds, []
        return list(self.queued)

    def ending(self) -> tuple[ExperimentState, str] | None:
        """The final state and its reason, once nothing is left to run."""
        if self.broken:
            count, cause = len(self._failures), self._failures[-1].reason
            return "failed", f"{count} trial{'s' * (count > 1)} failed in a row: {cause}"
        if self.out_of_time:
            reason = f"the budget of {self.budget.seconds:g} seconds is spent"
        elif self.running or self.queued or self._searching():
            return None
        elif self._reached_target():
            reason = f"trial {self.leaders[0].number} reached the target of {self.budget.target:g}"
        elif self._space_used_up() and (self._searched > 1 or self._room() > 0):
            reason = f"the space is used up: all {self._searched} of its configurations were tried"
        else:
            reason = f"the budget of {self.size} trial{'s' * (self.size != 1)} is spent"
        if self.leaders:
            return "completed", reason
        if self._failures:
            return "failed", f"no trial completed: {self._failures[-1].reason}"
        if self._finished["diverged"] == self.size > 0:
            return "failed", f"all {self.size} trials diverged"
        return "failed", f"no trial completed before {reason.replace(' is ', ' was ')}"

    def _ask(self) -> Config | None:
        if self.spec.search.sampler in SLOW_SAMPLERS:
            self._asking = self._asking or self._background.submit(self._study.ask)
            if not self._asking.done():
                return None
            config, self._asking = self._asking.result(), None
        else:
            config = self._study.ask()
        self._used_up = config is None
        return config

    def _queue(self, config: Config, seed: int, confirms: int | None = None) -> None:
        self.queued.append(TrialRecord(self.size, config, seed, confirms))
        self.size += 1

    def _searching(self) -> bool:
        assert self.budget.trials is not None
        if self.size >= self.budget.trials or self._space_used_up() or self._reached_target():
            return False
        grid = self.resolved.points if self.spec.search.sampler == "grid" else None
        promised = self._searched < (grid or len(self.resolved.first))
        return promised or not (reserve := self._round().trials) or self._room() > reserve

    def _room(self) -> int:
        """How many more trials the budget allows, judging time by the completed ones."""
        assert self.budget.trials is not None
        room = self.budget.trials - self.size
        if self.budget.seconds and self.mean_seconds:
            left = 0.8 * (self.budget.seconds - self.seconds_used) * self._width
            room = min(room, int(left / self.mean_seconds) - len(self.running))
        return max(room, 0)

    def _round(self) -> Round:
        if not self.resolved.stochastic:
            return Round()
        stretch = self.size - self._stretch_start + self._room()
        return plan_round(self.spec.confirm, stretch, self._seeds)

    def _space_used_up(self) -> bool:
        return self._used_up or self._searched == self.resolved.points

    def _reached_target(self) -> bool:
        if self.budget.target is None or not self.leaders:
            return False
        objective = self.resolved.objectives[0]
        wanted = objective.signed({objective.metric: self.budget.target})
        return objective.signed(self.leaders[0].metrics) >= wanted

    def _count(self, trial: TrialRecord) -> None:
        self._finished[trial.state] += 1
        if trial.state == "failed":
            self._failures.append(trial)
        elif trial.state != "cancelled" and not self.broken:
            self._failures.clear()
        if trial.state != "completed":
            return
        self._full_seconds += trial.seconds
        if trial.confirms is None:
            _insert(self.leaders, trial)
            if trial.number >= self._stretch_start:
                _insert(self._stretch_leaders, trial)
            if trial.number == 0 and self.resolved.runs_defaults:
                self._defaults = trial

    def _outcome(self, trial: TrialRecord) -> Outcome:
        if trial.state not in ("completed", "stopped"):
            return Outcome(trial.params, None)
        values = [objective.signed(trial.metrics) for objective in self.resolved.objectives]
        return Outcome(trial.params, values, trial.steps if trial.state == "stopped" else None)


def _insert(leaders: list[TrialRecord], trial: TrialRecord) -> None:
    bisect.insort(leaders, trial, key=lambda leader: leader.rank)
    del leaders[LEADERS:]
