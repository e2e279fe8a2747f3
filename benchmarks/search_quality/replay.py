"""Searches over recorded learning curves, on a simulated clock."""

import heapq
import itertools
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import optuna
from pydantic import create_model
from scipy.stats import rankdata
from sklearn.ensemble import ExtraTreesRegressor

from sweepd.records import ExperimentRecord, Resolved, now
from sweepd.scheduler.simulated import Immediately
from sweepd.search.queue import TrialQueue
from sweepd.search.samplers.encoding import Axis
from sweepd.spec import Spec
from sweepd_spaces import Choices, Params, ValueOrRange
from sweepd_spaces.space import Space, is_integer


class _Recorded(Resolved):
    def build_space(self, candidate, spec):
        """Of the recorded parameters alone, whatever has since become of the trainer."""
        fields = {name: (Any, candidate.defaults[name]) for name in candidate.space}
        return Space(create_model("Recorded", __base__=Params, **fields), {}, candidate.space)


class Recording:
    """A configuration gets the curve of the nearest recorded one that its search has not yet had.
    Distances weigh each parameter by its importance to a forest fitted on the final scores."""

    def __init__(self, path):
        header, *lines = path.read_text().splitlines()
        self.resolved, self.runs = (
            _Recorded.model_validate_json(header),
            list(map(json.loads, lines)),
        )
        self.candidate = candidate = self.resolved.candidates[0]
        candidate.first = [{n: config[n] for n in candidate.space} for config in candidate.first]
        candidate.defaults = candidate.first[0]
        self._axes = {name: Axis(dimension) for name, dimension in candidate.space.items()}
        self._places = np.array([self._place(run["params"]) for run in self.runs])
        finals = rankdata([max(run["scores"], default=0) for run in self.runs])
        forest = ExtraTreesRegressor(50, min_samples_leaf=3, random_state=0)
        self._weights = forest.fit(self._places, finals).feature_importances_
        for number, run in enumerate(self.runs):
            if candidate.steps == 1:  # caches, not the configuration, decide the recorded times
                run["seconds"] = [1 + 0.3 * np.sin(number)]

    def nearest(self, config, used):
        distances = np.square(self._places - self._place(config)) @ self._weights
        distances[used] = np.inf
        used.append(int(distances.argmin()))
        return self.runs[used[-1]]

    def _place(self, config):
        return np.concatenate(
            [
                [axis.position(config[name])]
                if axis.ordered
                else [0.7 * (choice == config[name]) for choice in axis.choices]
                for name, axis in self._axes.items()
            ]
        )


class Sweepd:
    """The service's own queue, with no confirmation runs."""

    def __init__(self, recording, trials, seed, changes):
        search = changes.get("search", {}) | {"seed": seed}
        fixed = {"search": search, "budget": {"trials": trials}, "confirm": {"seeds": 0}}
        spec, resolved = Spec.model_validate(changes | fixed), recording.resolved
        record = ExperimentRecord.model_construct(
            spec=spec, resolved=resolved, budget=spec.budget, created=now()
        )
        self._queue = TrialQueue(record, [], {}, Immediately())
        self._metric = resolved.objectives[0].metric

    def start(self):
        trial = self._queue.wanted() and self._queue.take()
        return trial and (trial, trial.params)

    def should_stop(self, trial, scores):
        trial.metrics, trial.steps = {self._metric: max(scores)}, len(scores)
        return self._queue.should_stop(trial)

    def finish(self, trial, state, scores):
        trial.state, trial.metrics = state, {self._metric: max(scores, default=0)}
        self._queue.finish(trial)


class StockOptuna:
    """`create_study` as it comes, with TPE and the median pruner, and the defaults first."""

    def __init__(self, recording, trials, seed):
        sampler = optuna.samplers.TPESampler(seed=seed)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._space, self._left = recording.candidate.space, trials
        for config in recording.candidate.first:
            switches = {
                f"{name} is off": config[name] == dimension.value
                for name, dimension in self._space.items()
                if isinstance(dimension, ValueOrRange)
            }
            self._study.enqueue_trial(config | switches)

    def start(self):
        if not self._left:
            return None
        self._left -= 1
        trial = self._study.ask()
        return trial, {name: _suggest(trial, name, d) for name, d in self._space.items()}

    def should_stop(self, trial, scores):
        trial.report(scores[-1], len(scores))
        return trial.should_prune()

    def finish(self, trial, state, scores):
        states = optuna.trial.TrialState
        if state == "completed":
            self._study.tell(trial, max(scores))
        else:
            self._study.tell(trial, state=states.PRUNED if scores else states.FAIL)


def _suggest(trial, name, dimension):
    if isinstance(dimension, Choices):
        return trial.suggest_categorical(name, dimension.choices)
    if isinstance(dimension, ValueOrRange):
        if trial.suggest_categorical(f"{name} is off", [False, True]):
            return dimension.value
        dimension = dimension.otherwise
    suggest = trial.suggest_int if is_integer(dimension) else trial.suggest_float
    return suggest(name, dimension.low, dimension.high, log=dimension.log)


@dataclass
class Progress:
    leaders: list[tuple[float, float, float]] = field(default_factory=list)
    """Each new best: the compute spent by then, its score and its test accuracy."""
    compute: float = 0
    seconds: float = 0

    def at(self, compute):
        """The best's score and test accuracy by then; before there is one, the first's."""
        return [self.leaders[0], *(best for best in self.leaders if best[0] <= compute)][-1][1:]


def replay(recording, search, slots, most_compute=np.inf):
    progress, running, used, order = Progress(), [], [], itertools.count()

    def step(trial, run, done):
        cost = run["seconds"][done] - (run["seconds"][done - 1] if done else 0)
        heapq.heappush(running, (progress.seconds + cost, next(order), cost, trial, run, done + 1))

    while progress.compute < most_compute:
        while len(running) < slots and (started := search.start()):
            step(started[0], recording.nearest(started[1], used), 0)
        if not running:
            break
        progress.seconds, _, cost, trial, run, done = heapq.heappop(running)
        progress.compute += cost
        scores = run["scores"][:done]
        if not scores:
            search.finish(trial, "diverged", scores)
        elif done == len(run["scores"]):
            search.finish(trial, "completed", scores)
            if not progress.leaders or max(scores) > progress.leaders[-1][1]:
                progress.leaders.append((progress.compute, max(scores), run["test"]))
        elif search.should_stop(trial, scores):
            search.finish(trial, "stopped", scores)
        else:
            step(trial, run, done)
    return progress
