"""What an experiment runs next, and when it is over. Built from its stored trials alone."""

import bisect
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor

from sweepd.records import (
    UNFINISHED,
    Ending,
    EndingCode,
    ExperimentRecord,
    Role,
    TrialRecord,
    TrialResources,
    TrialState,
)
from sweepd.search.allocation import next_search
from sweepd.search.candidate import CandidateSearch
from sweepd.search.confirmation import Round, plan_round
from sweepd.search.repeats import Repeats
from sweepd_spaces.space import Config

LEADERS = 101
USEFUL_WIDTH = 32
"""What an autoscaler is asked for when a spec does not say how parallel to be."""
WAVES, LEAST_WIDTH = 6, 4
"""By default a sampler that learns gets its trials back in at least this many waves, however
large the cluster, unless that leaves fewer than this many to run at once."""


class TrialQueue:
    """Trials move from `queued` to `running` by `take`, and on by `finish` or `requeue`.

    A search is followed by a round of confirmation; an extension starts another such stretch.
    """

    def __init__(
        self,
        experiment: ExperimentRecord,
        trials: Sequence[TrialRecord],
        curves: Mapping[int, list[dict[str, float]]],
        background: Executor,
    ) -> None:
        self.spec, self.resolved = experiment.spec, experiment.resolved
        self.budget = experiment.budget
        self.seconds_used = experiment.seconds_used
        self.size = len(trials)
        self._finished = Counter(t.state for t in trials if t.state not in UNFINISHED)
        self.queued = deque(trial for trial in trials if trial.state in UNFINISHED)
        trials = trials[self.resolved.ranked_from :]
        self.running: dict[int, TrialRecord] = {}
        self.leaders: list[TrialRecord] = []
        """The best completed trials of the search, in order."""
        self.reruns = [trial for trial in trials if trial.role == "confirmation"]
        confirmed = {run.confirms for run in self.reruns}
        self._notable = [t for t in trials if t.role == "defaults" or t.number in confirmed]
        self._width = 1
        self._completed, self._completed_seconds = 0, 0.0
        self._failures: list[TrialRecord] = []
        self._stretch_start = self.reruns[-1].number + 1 if self.reruns else 0
        self._stretch_leaders: list[TrialRecord] = []
        self._seeds = len({trial.seed for trial in self.reruns})
        searched = [trial for trial in trials if trial.role != "confirmation"]
        self._searches = {
            c.trainer: CandidateSearch(
                experiment, c, [t for t in searched if t.trainer == c.trainer], curves, background
            )
            for c in self.resolved.candidates
        }
        shared = {name: search.space.params.shared for name, search in self._searches.items()}
        self._repeats = Repeats(shared, trials)
        for trial in self.queued:
            trial.state = "queued"
        for trial in trials:
            if trial.state not in UNFINISHED:
                self._count(trial)
        if experiment.results:  # whoever extends it has seen why it ended
            self._failures.clear()

    @property
    def counts(self) -> dict[TrialState, int]:
        open_: dict[TrialState, int] = {"queued": len(self.queued), "running": len(self.running)}
        return dict(self._finished + Counter(open_))

    @property
    def contenders(self) -> list[TrialRecord]:
        """The trials of the search that a ranking needs."""
        each_best = (search.best for search in self._searches.values() if search.best)
        return [*self.leaders, *self._notable, *each_best]

    @property
    def mean_seconds(self) -> float | None:
        return self._completed_seconds / self._completed if self._completed else None

    @property
    def usual_width(self) -> int:
        """How many trials it runs at once at its start, with room enough."""
        assert self.budget.trials is not None
        width = trials = self.budget.trials
        if any(search.learns for search in self._searches.values()):
            promised = sum(len(candidate.first) for candidate in self.resolved.candidates)
            width = max(promised, LEAST_WIDTH, trials // WAVES)
        return min(self.spec.search.parallel or width, trials)

    @property
    def thinking(self) -> bool:
        return any(search.thinking for search in self._searches.values())

    def wanted(self) -> TrialResources | None:
        """What the next trial would hold, if one can start."""
        parallel = self.spec.search.parallel
        if self._out_of_time() or self._broken() or (parallel and len(self.running) >= parallel):
            return None
        if self.queued:
            return self.resources(self.queued[0])
        search = self._next_search()
        if search is None or self.thinking or len(self.running) >= self._widest(search):
            return None
        return search.candidate.resources

    def resources(self, trial: TrialRecord) -> TrialResources:
        return self._searches[trial.trainer].candidate.resources

    def repeats(self, trial: TrialRecord) -> int:
        """How many other trials are expected to have its values of `Params.shared`."""
        return self._repeats.expected(trial, self._room())

    def wanted_slots(self) -> list[TrialResources]:
        """What it would run at once with room enough."""
        most = self.spec.search.parallel or USEFUL_WIDTH
        wanted = [self.resources(trial) for trial in (*self.running.values(), *self.queued)]
        if search := self._next_search():
            wanted += [search.candidate.resources] * min(most, self._room())
            most = min(most, max(self._widest(search), len(self.running) + len(self.queued)))
        return wanted[:most]

    def take(self) -> TrialRecord | None:
        """The next trial to run; None while the sampler thinks, or if a space is used up."""
        search = None if self.queued else self._next_search()
        if search and (suggestion := search.ask()):
            config, guided, note = suggestion
            role: Role = "defaults" if config == search.candidate.defaults else "search"
            self._queue(search.candidate.trainer, config, self.spec.search.seed, role)
            self.queued[-1].guided = guided
            self.queued[-1].notes = {"sampler": note} if note else {}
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

    def should_stop(self, trial: TrialRecord) -> bool:
        """The defaults and confirmation runs always run to their end."""
        if trial.role == "confirmation":
            return False
        search, values = self._searches[trial.trainer], self.resolved.values(trial.metrics)
        return search.should_stop(trial, trial.steps, values) and trial.role == "search"

    def finish(self, trial: TrialRecord) -> None:
        del self.running[trial.number]
        if trial.state == "completed":
            trial.score(self.resolved.values(trial.metrics))
        self._finished[trial.state] += 1
        self._count(trial)
        if trial.role != "confirmation":
            self._searches[trial.trainer].tell(trial)

    def queue_confirmation(self) -> list[TrialRecord]:
        """Once the search has drained, queue the re-runs of its best trials and the defaults."""
        if self.running or self.queued or self._out_of_time() or self._broken():
            return []
        if self._next_search() or not (planned := self._round()).trials:
            return []
        chosen = [trial for trial in self._stretch_leaders if self._is_stochastic(trial)]
        for trial in self._notable if chosen and not self._seeds else ():
            theirs = trial.role == "defaults" and trial.trainer == chosen[0].trainer
            if theirs and trial.state == "completed":
                chosen = list(dict.fromkeys([chosen[0], trial, *chosen]))
        for trial in chosen[: min(planned.configurations, self._room() // planned.seeds)]:
            self._notable.append(trial)
            for k in range(1, planned.seeds + 1):
                seed = self.spec.search.seed + k
                self._queue(trial.trainer, trial.params, seed, "confirmation", trial.number)
        if self.queued:
            self._stretch_start, self._seeds, self._stretch_leaders = self.size, planned.seeds, []
        return list(self.queued)

    def ending(self) -> Ending | None:
        """Why the search is over, once nothing is left to run."""
        if self._broken():
            count, cause = len(self._failures), self._failures[-1].reason
            reason = f"{count} trial{'s' * (count > 1)} failed in a row: {cause}"
            return Ending(code="failures", reason=reason)
        code: EndingCode
        searched = sum(search.size for search in self._searches.values())
        if self._out_of_time():
            code, reason = "seconds", f"the budget of {self.budget.seconds:g} seconds is spent"
        elif self.running or self.queued or self._next_search():
            return None
        elif self._reached_target():
            number, target = self.leaders[0].number, self.budget.target
            code, reason = "target", f"trial {number} reached the target of {target:g}"
        elif not next_search(self._searches.values()) and (searched > 1 or self._room()):
            code = "space"
            reason = f"the space is used up: all {searched} of its configurations were tried"
        else:
            code = "trials"
            reason = f"the budget of {self.size} trial{'s' * (self.size != 1)} is spent"
        if self.leaders:
            return Ending(code=code, reason=reason)
        if self._failures:
            reason = f"no trial completed: {self._failures[-1].reason}"
        elif self._finished["diverged"] == self.size > 0:
            reason = f"all {self.size} trials diverged"
        else:
            reason = f"no trial completed before {reason.replace(' is ', ' was ')}"
        return Ending(code="no-result", reason=reason)

    def _queue(
        self, trainer: str, config: Config, seed: int, role: Role, confirms: int | None = None
    ) -> None:
        trial = TrialRecord(self.size, trainer, config, seed, role, confirms)
        self.queued.append(trial)
        self._repeats.add(trial)
        self.size += 1
        if role != "search":
            (self.reruns if role == "confirmation" else self._notable).append(trial)

    def _next_search(self) -> CandidateSearch | None:
        """The one that gives the next configuration, while the search goes on."""
        assert self.budget.trials is not None
        if self.size >= self.budget.trials or self._reached_target():
            return None
        search = next_search(self._searches.values())
        if search and not search.promised and 0 < self._round().trials >= self._room():
            return None
        return search

    def _widest(self, search: CandidateSearch) -> int:
        """The most trials to have running before `search` is asked for another."""
        assert self.budget.trials is not None
        tries_all = 0 < (self.resolved.points or 0) <= self.budget.trials
        if search.promised or not search.learns or tries_all:
            return self.budget.trials
        return self.spec.search.parallel or max(LEAST_WIDTH, self.budget.trials // WAVES)

    def _room(self) -> int:
        """How many more trials the budget allows, judging time by the completed ones."""
        assert self.budget.trials is not None
        room = self.budget.trials - self.size
        if self.budget.seconds and self.mean_seconds:
            left = 0.8 * (self.budget.seconds - self.seconds_used) * self._width
            room = min(room, int(left / self.mean_seconds) - len(self.running))
        return max(room, 0)

    def _round(self) -> Round:
        """None is needed while the leader's score does not depend on its seed."""
        if self.leaders:
            needed = any(map(self._is_stochastic, (self.leaders[0], *self._stretch_leaders[:1])))
        else:
            needed = self.resolved.stochastic
        if not needed:
            return Round()
        stretch = self.size - self._stretch_start + self._room()
        return plan_round(self.spec.confirm, stretch, self._seeds)

    def _is_stochastic(self, trial: TrialRecord) -> bool:
        return self._searches[trial.trainer].candidate.stochastic

    def _out_of_time(self) -> bool:
        return self.budget.seconds is not None and self.seconds_used >= self.budget.seconds

    def _broken(self) -> bool:
        return len(self._failures) >= self.budget.failures

    def _reached_target(self) -> bool:
        if self.budget.target is None or not self.leaders:
            return False
        objective = self.resolved.objectives[0]
        wanted = objective.signed({objective.metric: self.budget.target})
        return objective.signed(self.leaders[0].metrics) >= wanted

    def _count(self, trial: TrialRecord) -> None:
        if trial.state == "failed":
            self._failures.append(trial)
        elif trial.state != "cancelled" and not self._broken():
            self._failures.clear()
        if trial.state != "completed":
            return
        self._completed += 1
        self._completed_seconds += trial.seconds
        if trial.role != "confirmation":
            _insert(self.leaders, trial)
            if trial.number >= self._stretch_start:
                _insert(self._stretch_leaders, trial)


def _insert(leaders: list[TrialRecord], trial: TrialRecord) -> None:
    bisect.insort(leaders, trial, key=lambda leader: leader.rank)
    del leaders[LEADERS:]
