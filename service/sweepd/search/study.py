"""One trainer's search, by ask and tell. It is rebuilt from stored trials."""

import math
import random
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np

from sweepd import limits
from sweepd.search.outcomes import Forecast, Outcome
from sweepd.search.samplers.base import LearningSampler, Pending
from sweepd.search.samplers.encoding import Array, Encoding
from sweepd.search.samplers.gp import Gp
from sweepd.spec import Sampler
from sweepd_spaces.space import Config, Space, identity
from sweepd_spaces.space_check import DRAWS

__all__ = ["Outcome", "Study", "Suggestion"]

UNGUIDED = "drawn at random, since all that the sampler proposed was tried already or not allowed"


class Suggestion(NamedTuple):
    config: Config
    guided: bool = False
    """Whether the sampler's model chose it."""
    note: str | None = None


class Study:
    """Never gives a configuration twice. `first` are given before the sampler's own choices, and
    `taken` are running."""

    def __init__(
        self,
        space: Space,
        sampler: Sampler = "auto",
        seed: int = 0,
        objectives: int = 1,
        first: Iterable[Config] = (),
        history: Iterable[Outcome] = (),
        taken: Iterable[Config] = (),
    ) -> None:
        if sampler == "auto":
            sampler = "gp" if objectives == 1 else "tpe"
        self.space, self.sampler = space, sampler
        self._seed, self._objectives = seed, objectives
        self._encoding = Encoding(space)
        self._kind = _learning_sampler(sampler) if space.dimensions else None
        history, taken = list(history), list(taken)
        self._seen = {self._key(c) for c in chain(taken, (o.config for o in history))}
        self._rng = random.Random(seed + len(self._seen))
        self._first = iter(first)
        self._grid = space.grid() if space.size_bound() <= limits.GRID_POINTS else None
        self._spread = self._spread_points()
        self._pending = {self._key(config): self._locate(config) for config in taken}
        self._history = history if self._kind else []
        self._forecast = Forecast()
        for outcome in history:
            self._forecast.learn(outcome)
        self._rebuild()

    @property
    def learns(self) -> bool:
        """Whether results change what it suggests."""
        return self._kind is not None

    def ask(self) -> Config | None:
        """None once the space is used up."""
        suggestion = self.suggest()
        return suggestion.config if suggestion else None

    def suggest(self, running: Iterable[Outcome] = ()) -> Suggestion | None:
        """`running` are trials that have passed a rung, as if they had been stopped there."""
        likely = {self._key(outcome.config): self._forecast.values(outcome) for outcome in running}
        pending = [Pending(p, likely.get(k)) for k, p in self._pending.items() if p is not None]
        for suggestion, point in self._options(pending):
            if (key := self._key(suggestion.config)) not in self._seen:
                self._seen.add(key)
                self._pending[key] = self._locate(suggestion.config) if point is None else point
                return suggestion
        return None

    def tell(self, outcome: Outcome) -> None:
        point = self._pending.pop(self._key(outcome.config), None)
        if self._model is None:
            return
        before = self._forecast.completed
        self._forecast.learn(outcome)
        self._history.append(outcome._replace(curve=None))
        self._learn(outcome, point)
        # A sampler cannot be told again, and the first forecasts rested on little or nothing.
        outdated = before < self._forecast.completed and self._forecast.completed in (1, 2, 4)
        if outdated and any(earlier.stopped_at for earlier in self._history):
            self._rebuild()

    def _key(self, config: Config) -> Hashable:
        return identity(self.space.complete(config))

    def _options(self, pending: list[Pending]) -> Iterator[tuple[Suggestion, Array | None]]:
        for config in self._first:
            yield Suggestion(config), None
        if self._model and len(self._history) >= 2 * self._model.memory:
            self._rebuild()
        points: Iterator[Array] = islice(self._spread, 20)
        guided = False
        if self._model and self._scored >= self._model.startup:
            guided, points = True, self._model.propose(pending)
        for point in points:
            if (allowed := self._encoding.decode(point)) is not None:
                yield Suggestion(allowed, guided), point
        for config in self._leftovers():
            yield Suggestion(config, note=UNGUIDED if guided else None), None

    def _spread_points(self) -> Iterator[Array]:
        """Sobol's sequence, or Latin hypercubes for a model to start from."""
        axes = len(self.space.dimensions)
        if self.sampler == "quasi-random" and axes:
            from scipy.stats.qmc import Sobol

            sequence = Sobol(axes, rng=self._seed)
            yield from islice((sequence.random()[0] for _ in count()), len(self._seen), None)
        rng = np.random.default_rng([self._seed, len(self._seen)])
        while self._kind:
            size = self._kind.startup - 1
            yield from (rng.random((size, axes)).argsort(axis=0) + rng.random((size, axes))) / size

    def _leftovers(self) -> Iterator[Config]:
        if self.sampler != "grid":
            yield from self.space.sample(self._rng, 20 if self._grid else 20 * DRAWS)
        # Not `yield from`, which would close the grid along with this generator.
        while self._grid and (config := next(self._grid, None)) is not None:
            yield config

    def _rebuild(self) -> None:
        self._model: LearningSampler | None = None
        self._scored = 0
        if self._kind is None:
            return
        keep = self._kind.memory
        if len(self._history) > keep:
            older, latest = self._history[: -keep // 2], self._history[-keep // 2 :]
            best = {
                self._key(outcome.config): outcome
                for i in range(self._objectives)
                for outcome in _best(older, i, keep // 4 // self._objectives)
            }
            # Some of the rest too, or the sampler would forget which places are bad.
            others = [
                o for o in self._rng.sample(older, keep // 4) if self._key(o.config) not in best
            ]
            self._history = [*others, *best.values(), *latest]
        seed = (self._seed + len(self._seen)) % 2**32
        self._model = self._kind(self._encoding, self._objectives, seed)
        for outcome in self._history:
            self._learn(outcome, None)

    def _learn(self, outcome: Outcome, point: Array | None) -> None:
        point = self._locate(outcome.config) if point is None else point
        if self._model and point is not None:
            self._model.tell(point, self._forecast.values(outcome))
            self._scored += bool(outcome.values)

    def _locate(self, config: Config) -> Array | None:
        """Anywhere along the axes that have no effect on it."""
        if self._kind is None or (point := self._encoding.encode(config)) is None:
            return None
        return np.array([self._rng.random() if math.isnan(x) else x for x in point])


def _learning_sampler(name: Sampler) -> type[LearningSampler] | None:
    """Each library takes a while to import, so only the one that is needed is."""
    if name == "cma-es":
        from sweepd.search.samplers.cma_es import CmaEs

        return CmaEs
    if name in ("tpe", "nsga-ii"):
        from sweepd.search.samplers.from_optuna import Nsga2, Tpe

        return Tpe if name == "tpe" else Nsga2
    return Gp if name == "gp" else None


def _best(outcomes: list[Outcome], objective: int, size: int) -> list[Outcome]:
    whole = (outcome for outcome in outcomes if not outcome.stopped_at)
    return sorted(whole, key=lambda o: -o.values[objective] if o.values else math.inf)[:size]
