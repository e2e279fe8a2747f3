"""One experiment's Optuna study, by ask and tell. It is rebuilt from stored trials."""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import optuna
from optuna.trial import TrialState

from sweepd import limits
from sweepd.search.samplers import POPULATION, Encoding, make_sampler
from sweepd.spec import Sampler
from sweepd_spaces.space import Config, Space, identity
from sweepd_spaces.space_check import DRAWS

MEMORY = {"tpe": 200, "gp": 150, "cma-es": 2000, "nsga-ii": 2000}
"""A sampler's cost grows with its history, so it sees this many of the best and latest trials,
and is rebuilt at twice as many. The others need no history."""
ASKS = 8
"""After this many repeated or barred suggestions, chance or the grid chooses."""


class Outcome(NamedTuple):
    config: Config
    values: Sequence[float] | None
    """The objectives, turned so that more is better; None if the trial gave none."""
    stopped_at: int | None = None
    """The step, if the trial was stopped early."""


class Study:
    """Never gives a configuration twice. `first` are given before the sampler's own choices."""

    def __init__(
        self,
        space: Space,
        sampler: Sampler = "tpe",
        seed: int = 0,
        objectives: int = 1,
        first: Iterable[Config] = (),
        history: Iterable[Outcome] = (),
        taken: Iterable[Config] = (),
    ) -> None:
        self.space = space
        self.sampler = sampler
        self._seed = seed
        self._objectives = objectives
        self._encoding = Encoding(space.dimensions)
        self._history = list(history)
        self._seen = {identity(c) for c in chain(taken, (o.config for o in self._history))}
        self._rng = random.Random(seed + len(self._seen))
        self._first = iter(first)
        self._grid = space.grid() if space.size_bound() <= limits.GRID_POINTS else None
        self._rebuild()

    def ask(self) -> Config | None:
        """None once the space is used up."""
        candidates = chain(self._first, self._suggestions(), self._leftovers())
        config = next((c for c in candidates if identity(c) not in self._seen), None)
        if config is not None:
            self._seen.add(identity(config))
        return config

    def tell(self, outcome: Outcome) -> None:
        if self.sampler in MEMORY:
            self._history.append(outcome)
        trial = self._asked.pop(identity(outcome.config), None)
        if trial is None:
            self._add(outcome)
            return
        state, steps = self._state(outcome)
        for step, value in steps.items():
            trial.report(value, step)
        self._study.tell(trial, outcome.values if state == TrialState.COMPLETE else None, state)

    def _suggestions(self) -> Iterator[Config]:
        if self.sampler == "grid":
            return
        for _ in range(ASKS):
            if self._size >= 2 * MEMORY.get(self.sampler, 2048):
                self._rebuild()
            trial = self._study.ask()
            self._size += 1
            config = self._configure(trial)
            if config is not None and identity(config) not in self._seen:
                self._asked[identity(config)] = trial
                yield config
            self._study.tell(trial, state=TrialState.FAIL)

    def _configure(self, trial: optuna.Trial) -> Config | None:
        drawn = self.space.draw(lambda name, span: self._encoding.suggest(trial, name, span))
        return self.space.configure(drawn)

    def _leftovers(self) -> Iterator[Config]:
        if self.sampler != "grid":
            yield from self.space.sample(self._rng, 20 if self._grid else 20 * DRAWS)
        # Not `yield from`, which would close the grid along with this generator.
        while self._grid and (config := next(self._grid, None)) is not None:
            yield config

    def _rebuild(self) -> None:
        keep = MEMORY.get(self.sampler, 0)
        older = self._history[: max(0, len(self._history) - keep * 3 // 4)]
        whole = [outcome for outcome in older if outcome.values and outcome.stopped_at is None]
        best = {
            identity(outcome.config): outcome
            for i in range(self._objectives)
            for outcome in _best(whole, i, keep // 4 // self._objectives)
        }
        if len(self._history) > keep:
            self._history = [*best.values(), *self._history[len(older) :]]
        self._study = optuna.create_study(
            sampler=make_sampler(self.sampler, (self._seed + len(self._seen)) % 2**32),
            pruner=optuna.pruners.NopPruner(),
            directions=["maximize"] * self._objectives,
        )
        self._asked: dict[frozenset[tuple[str, object]], optuna.Trial] = {}
        self._size = 0
        for outcome in self._history:
            self._add(outcome)

    def _add(self, outcome: Outcome) -> None:
        if (drawn := self.space.locate(outcome.config)) is None:
            return
        params = self._encoding.encode(drawn)
        state, steps = self._state(outcome)
        trial = optuna.trial.create_trial(
            state=state,
            values=outcome.values if state == TrialState.COMPLETE else None,
            params=params,
            distributions={name: self._encoding.distributions[name] for name in params},
            intermediate_values=steps,
            # NSGA-II breeds only from trials that name their generation.
            system_attrs={"NSGAIISampler:generation": self._size // POPULATION},
        )
        self._study.add_trial(trial)
        self._size += 1

    def _state(self, outcome: Outcome) -> tuple[TrialState, dict[int, float]]:
        """A trial with no score counts as pruned, so that TPE steers away from it."""
        if outcome.values and outcome.stopped_at is None:
            return TrialState.COMPLETE, {}
        if outcome.values and outcome.stopped_at and self._objectives == 1:
            return TrialState.PRUNED, {outcome.stopped_at: outcome.values[0]}
        return TrialState.PRUNED, {}


def _best(outcomes: list[Outcome], objective: int, count: int) -> list[Outcome]:
    return sorted(outcomes, key=lambda o: -o.values[objective] if o.values else 0)[:count]
