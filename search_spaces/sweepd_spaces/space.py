"""A trainer's search space on one data set: what can be drawn, and what is allowed."""

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from graphlib import TopologicalSorter

from pydantic import ValidationError

from sweepd_spaces.params import Params
from sweepd_spaces.profile import DataProfile
from sweepd_spaces.ranges import Choices, Constraint, Dimension, Range, Value, ValueOrRange, holds
from sweepd_spaces.strict import FieldError

Config = dict[str, Value]
"""The parameters that have an effect, with their values: what a trial stores."""
Draw = Callable[[str, Dimension], Value]


def identity(config: Mapping[str, Value]) -> frozenset[tuple[str, Value]]:
    return frozenset(config.items())


class Space:
    """`dimensions` must be checked and typed already: see `space_check.build_space`."""

    def __init__(
        self,
        params: type[Params],
        fixed: Mapping[str, Value],
        dimensions: Mapping[str, Dimension],
        constraints: Sequence[Constraint] = (),
        data: DataProfile | None = None,
    ) -> None:
        self.params = params
        self.fixed = dict(fixed)
        self.constraints = constraints
        self.data = data
        self._declared = {name: field.default for name, field in params.model_fields.items()}
        needs = {name: list(how.when or ()) for name, how in params.tuning().items()}
        for name, dimension in dimensions.items():
            needs[name] += dimension.when or ()
        order = TopologicalSorter(needs).static_order()
        self.dimensions = {name: dimensions[name] for name in order if name in dimensions}
        self._conditional = {name for name in dimensions if needs[name]}
        self.deciding = {other for name in dimensions for other in needs[name]} & dimensions.keys()
        """The dimensions that others' conditions name."""

    def defaults(self) -> Config:
        return self.params.resolve(self.fixed, self.data).active()

    def configure(self, drawn: Mapping[str, Value]) -> Config | None:
        """Complete drawn values; None if a constraint or the trainer rules them out."""
        try:
            config = self.params.resolve({**self.fixed, **drawn}, self.data).active()
        except (FieldError, ValidationError):
            return None
        return config if all(rule.allows(config) for rule in self.constraints) else None

    def complete(self, config: Config) -> Config:
        """A stored configuration, with the parameters that its trainer has gained since."""
        try:
            self.params.in_effect(config)
        except KeyError:
            return self.configure(config) or config
        return config

    def draw(self, pick: Draw) -> Config:
        """Pick a value for each dimension that matters, given the earlier picks."""
        drawn: Config = {}
        for name, dimension in self.dimensions.items():
            if self._matters(name, drawn):
                drawn[name] = pick(name, dimension)
        return drawn

    def sample(self, rng: random.Random, tries: int) -> Iterator[Config]:
        """The allowed configurations among `tries` random draws."""
        for _ in range(tries):
            config = self.configure(self.draw(lambda _, dimension: random_value(dimension, rng)))
            if config is not None:
                yield config

    def locate(self, config: Config) -> Config | None:
        """The draws that give `config`; None if it lies outside this space."""
        config = self.complete(config)
        drawn = self.draw(lambda name, _: config.get(name))
        inside = all(contains(self.dimensions[name], value) for name, value in drawn.items())
        return drawn if inside and self.configure(drawn) == config else None

    def size_bound(self) -> float:
        """At least the number of configurations; infinite with a continuous range."""
        return math.prod(float(count(dimension)) for dimension in self.dimensions.values())

    def grid(self) -> Iterator[Config]:
        """Every allowed configuration of a finite space."""
        names = list(self.dimensions)

        def extend(drawn: Config, depth: int) -> Iterator[Config]:
            if depth == len(names):
                if (config := self.configure(drawn)) is not None:
                    yield config
            elif self._matters(name := names[depth], drawn):
                for value in points(self.dimensions[name]):
                    yield from extend({**drawn, name: value}, depth + 1)
            else:
                yield from extend(drawn, depth + 1)

        return extend({}, 0)

    def _matters(self, name: str, drawn: Config) -> bool:
        if name not in self._conditional:
            return True
        given = {**self.fixed, **drawn}
        values = {**self._declared, **self.params.defaults(given, self.data), **given}
        active = self.params.in_effect(values)
        return name in active and holds(self.dimensions[name].when, active)


def is_integer(span: Range) -> bool:
    return isinstance(span.low, int)


def count(dimension: Dimension) -> float:
    if isinstance(dimension, Choices):
        return len(dimension.choices)
    if isinstance(dimension, ValueOrRange):
        return 1 + count(dimension.otherwise)
    if dimension.low == dimension.high:
        return 1
    if dimension.step is None and not is_integer(dimension):
        return math.inf
    return math.floor((dimension.high - dimension.low) / (dimension.step or 1) + 1e-9) + 1


def nth(span: Range, k: int) -> int | float:
    """low + k × step, in decimal so that 0.1 + 2 × 0.1 is 0.3."""
    return type(span.low)(Decimal(str(span.low)) + k * Decimal(str(span.step or 1)))


def snap(span: Range, value: float) -> int | float:
    """The value of the range that is nearest to `value`."""
    value = min(max(value, span.low), span.high)
    if (size := count(span)) == math.inf:
        return value
    return nth(span, min(round((value - span.low) / (span.step or 1)), int(size) - 1))


def points(dimension: Dimension) -> Iterator[Value]:
    if isinstance(dimension, Choices):
        yield from dimension.choices
    elif isinstance(dimension, ValueOrRange):
        yield dimension.value
        yield from points(dimension.otherwise)
    else:
        yield from (nth(dimension, k) for k in range(int(count(dimension))))


def contains(dimension: Dimension, value: Value) -> bool:
    if isinstance(dimension, Choices):
        return value in dimension.choices
    if isinstance(dimension, ValueOrRange):
        return value == dimension.value or contains(dimension.otherwise, value)
    return isinstance(value, int | float) and snap(dimension, value) == value


def random_value(dimension: Dimension, rng: random.Random) -> Value:
    if isinstance(dimension, Choices):
        return rng.choice(dimension.choices)
    if isinstance(dimension, ValueOrRange):
        special = rng.random() < dimension.probability
        return dimension.value if special else random_value(dimension.otherwise, rng)
    if dimension.log:
        exponent = rng.uniform(math.log(dimension.low), math.log(dimension.high))
        return snap(dimension, math.exp(exponent))
    if (size := count(dimension)) < math.inf:
        return nth(dimension, rng.randrange(int(size)))
    return rng.uniform(dimension.low, dimension.high)


def edges(dimensions: Mapping[str, Dimension], config: Mapping[str, Value]) -> dict[str, str]:
    """The parameters within 5% of an end of their range, each with that end."""
    found = {}
    for name, dimension in dimensions.items():
        value = config.get(name)
        if isinstance(dimension, ValueOrRange) and value != dimension.value:
            dimension = dimension.otherwise
        if isinstance(dimension, Range) and contains(dimension, value) and count(dimension) > 2:
            assert isinstance(value, int | float)
            scale = math.log if dimension.log else float
            low, high = scale(dimension.low), scale(dimension.high)
            if abs((place := (scale(value) - low) / (high - low)) - 0.5) >= 0.45:
                found[name] = "low" if place < 0.5 else "high"
    return found
