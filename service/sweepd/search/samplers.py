"""Optuna's samplers by name, and our dimensions in Optuna's terms."""

import warnings
from collections.abc import Mapping

import optuna
from optuna import samplers
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from sweepd.spec import Sampler
from sweepd_spaces import Choices, Dimension, Range, Value, ValueOrRange
from sweepd_spaces.space import count, is_integer, nth, snap

POPULATION = 20

optuna.logging.set_verbosity(optuna.logging.ERROR)
warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)


def make_sampler(name: Sampler, seed: int) -> samplers.BaseSampler:
    makers = {
        "tpe": lambda: samplers.TPESampler(seed=seed, multivariate=True),
        "gp": lambda: samplers.GPSampler(seed=seed),
        "cma-es": lambda: samplers.CmaEsSampler(seed=seed, consider_pruned_trials=True),
        "quasi-random": lambda: samplers.QMCSampler(seed=seed, scramble=True),
        "nsga-ii": lambda: samplers.NSGAIISampler(seed=seed, population_size=POPULATION),
    }
    return makers[name]() if name in makers else samplers.RandomSampler(seed=seed)


class Encoding:
    """Choices and stepped ranges become positions. A value-or-range becomes a number from 0 to 1,
    which picks the value when under its probability, and the range."""

    def __init__(self, dimensions: Mapping[str, Dimension]) -> None:
        self.dimensions = dimensions
        self.distributions: dict[str, BaseDistribution] = {}
        for name, dimension in dimensions.items():
            if isinstance(dimension, Choices):
                self.distributions[name] = CategoricalDistribution(range(len(dimension.choices)))
            elif isinstance(dimension, ValueOrRange):
                self.distributions[f"{name}?"] = FloatDistribution(0, 1)
                self.distributions[name] = _distribution(dimension.otherwise)
            else:
                self.distributions[name] = _distribution(dimension)

    def suggest(self, trial: optuna.Trial, name: str, dimension: Dimension) -> Value:
        if isinstance(dimension, Choices):
            positions = range(len(dimension.choices))
            return dimension.choices[trial.suggest_categorical(name, positions)]
        if isinstance(dimension, ValueOrRange):
            if trial.suggest_float(f"{name}?", 0, 1) < dimension.probability:
                return dimension.value
            dimension = dimension.otherwise
        if dimension.step is not None:
            return nth(dimension, trial.suggest_int(name, 0, int(count(dimension)) - 1))
        low, high, log = dimension.low, dimension.high, dimension.log
        if is_integer(dimension):
            return trial.suggest_int(name, int(low), int(high), log=log)
        return snap(dimension, trial.suggest_float(name, low, high, log=log))

    def encode(self, drawn: Mapping[str, Value]) -> dict[str, Value]:
        encoded: dict[str, Value] = {}
        for name, value in drawn.items():
            dimension = self.dimensions[name]
            if isinstance(dimension, Choices):
                encoded[name] = dimension.choices.index(value)
                continue
            if isinstance(dimension, ValueOrRange):
                encoded[f"{name}?"] = (dimension.probability + (value != dimension.value)) / 2
                if value == dimension.value:
                    continue
                dimension = dimension.otherwise
            assert isinstance(value, int | float)
            step = dimension.step
            encoded[name] = value if step is None else round((value - dimension.low) / step)
        return encoded


def _distribution(span: Range) -> BaseDistribution:
    if span.step is not None:
        return IntDistribution(0, int(count(span)) - 1)
    if is_integer(span):
        return IntDistribution(int(span.low), int(span.high), log=span.log)
    return FloatDistribution(span.low, span.high, log=span.log)
