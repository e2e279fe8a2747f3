"""Optuna's TPE and NSGA-II, by ask and tell."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import optuna
from optuna import distributions
from optuna.trial import TrialState

from sweepd.search.samplers.base import ASKS, LearningSampler, Pending
from sweepd.search.samplers.encoding import Array, Axis, Encoding

# Its warnings reach the server's log; a line for each trial would bury them.
optuna.logging.set_verbosity(optuna.logging.WARNING)


class _OptunaSampler(LearningSampler):
    def __init__(self, encoding: Encoding, objectives: int, seed: int) -> None:
        super().__init__(encoding, objectives, seed)
        self._distributions = {name: _distribution(axis) for name, axis in encoding.axes.items()}
        self._study = optuna.create_study(
            sampler=self._make(), directions=["maximize"] * objectives
        )
        self._asked: dict[bytes, optuna.Trial] = {}
        self._scored = 0

    @abstractmethod
    def _make(self) -> optuna.samplers.BaseSampler: ...

    def _system_attributes(self) -> dict[str, Any]:
        return {}

    def tell(self, point: Array, values: Sequence[float] | None) -> None:
        # A failure counts as pruned, so that TPE steers away from it.
        state = TrialState.COMPLETE if values else TrialState.PRUNED
        if trial := self._asked.pop(point.tobytes(), None):
            self._study.tell(trial, values, state)
        else:
            axes = zip(self._encoding.axes.items(), point.tolist(), strict=True)
            told = optuna.trial.create_trial(
                state=state,
                values=values,
                params={name: x if a.cells == math.inf else a.cell(x) for (name, a), x in axes},
                distributions=self._distributions,
                system_attrs=self._system_attributes(),
            )
            self._study.add_trial(told)
        self._scored += bool(values)

    def propose(self, pending: Sequence[Pending]) -> Iterator[Array]:
        for _ in range(ASKS):
            trial = self._study.ask(self._distributions)
            params = trial.params
            drawn = ((params[name], axis.cells) for name, axis in self._encoding.axes.items())
            point = np.array([x if cells == math.inf else (x + 0.5) / cells for x, cells in drawn])
            if self._asked.setdefault(point.tobytes(), trial) is trial:
                yield point
                del self._asked[point.tobytes()]
            self._study.tell(trial, state=TrialState.FAIL)


class Tpe(_OptunaSampler):
    memory = 200

    def _make(self) -> optuna.samplers.BaseSampler:
        return optuna.samplers.TPESampler(seed=self._seed, n_startup_trials=0)


class Nsga2(_OptunaSampler):
    memory = 2000
    startup = 20
    """One generation."""

    def _make(self) -> optuna.samplers.BaseSampler:
        return optuna.samplers.NSGAIISampler(seed=self._seed, population_size=self.startup)

    def _system_attributes(self) -> dict[str, Any]:
        """It breeds only from trials that name their generation."""
        return {"NSGAIISampler:generation": self._scored // self.startup}


def _distribution(axis: Axis) -> distributions.BaseDistribution:
    if axis.cells == math.inf:
        return distributions.FloatDistribution(0, 1)
    if axis.choices:
        return distributions.CategoricalDistribution(range(len(axis.choices)))
    return distributions.IntDistribution(0, int(axis.cells) - 1)
