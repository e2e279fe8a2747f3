"""A search space as a unit cube, so that every sampler sees the same axes in every trial."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sweepd_spaces import Choices, Dimension, Range, Value, ValueOrRange
from sweepd_spaces.space import Config, Space, count, is_integer, nth, snap

Array = NDArray[np.float64]


class Axis:
    """One dimension, laid out from 0 to 1 so that an even draw follows its prior. The special
    value of a value-or-range has the end that is nearer to it."""

    def __init__(self, dimension: Dimension) -> None:
        self.choices: list[Value] = []
        self.ordered = True
        self._special = dimension if isinstance(dimension, ValueOrRange) else None
        self._start, self._width = 0.0, 1.0
        if isinstance(dimension, ValueOrRange):
            above = (
                isinstance(dimension.value, int | float)
                and dimension.value > dimension.otherwise.high
            )
            self._start = 0.0 if above else dimension.probability
            self._width = 1 - dimension.probability
            self._special_at = 1 - dimension.probability / 2 if above else dimension.probability / 2
            dimension = dimension.otherwise
        self.cells = count(dimension)
        """How many equal parts it has, if that is all there is to it; otherwise infinite."""
        if isinstance(dimension, Choices):
            numbers = [c for c in dimension.choices if isinstance(c, int | float)]
            self.ordered = len(numbers) == len(dimension.choices)
            self.choices = [*sorted(numbers)] if self.ordered else dimension.choices
        else:
            self._span: Range = dimension
            self._even = self.cells < math.inf and not (dimension.log and self.cells > 1)
            if self._special or not self._even:
                self.cells = math.inf

    def value(self, position: float) -> Value:
        if self.choices:
            return self.choices[self.cell(position)]
        share = (position - self._start) / self._width
        if self._special and self._is_special(position):
            return self._special.value
        if self._even:
            return nth(self._span, _cell(share, count(self._span)))
        low, high = self._ends()
        value = low + share * (high - low)
        if share in (0, 1):  # exactly, whatever the logarithm's rounding
            return self._span.high if share else self._span.low
        return snap(self._span, math.exp(value) if self._span.log else value)

    def cell(self, position: float) -> int:
        return _cell(position, self.cells)

    def position(self, value: Value) -> float:
        if self.choices:
            return (self.choices.index(value) + 0.5) / self.cells
        if self._special and value == self._special.value:
            return self._special_at
        assert isinstance(value, int | float)
        span = self._span
        if self._even:
            share = (round((value - span.low) / (span.step or 1)) + 0.5) / count(span)
        else:
            low, high = self._ends()
            share = ((math.log(value) if span.log else value) - low) / (high - low)
        return self._start + self._width * min(max(share, 0), 1)

    def rounded(self, positions: Array) -> Array:
        """Where the values at these positions lie."""
        if self.cells < math.inf:
            return (np.minimum(np.floor(positions * self.cells), self.cells - 1) + 0.5) / self.cells
        if self._special:
            return np.where(self._is_special(positions), self._special_at, positions)
        return positions

    def _is_special(self, position: float | Array) -> bool | NDArray[np.bool_]:
        return position < self._start if self._start else position > self._width

    def _ends(self) -> tuple[float, float]:
        margin = 0.5 * is_integer(self._span)
        low, high = self._span.low - margin, self._span.high + margin
        return (math.log(low), math.log(high)) if self._span.log else (low, high)


class Encoding:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.axes = {name: Axis(dimension) for name, dimension in space.dimensions.items()}
        self._deciding = [i for i, name in enumerate(self.axes) if name in space.deciding]
        self._unused: dict[bytes, list[bool]] = {}

    def decode(self, point: Sequence[float] | Array) -> Config | None:
        """None if the configuration is not allowed."""
        return self.space.configure(self._drawn(point))

    def encode(self, config: Config) -> Array | None:
        """NaN along the axes that have no effect; None if it lies outside the space."""
        if (drawn := self.space.locate(config)) is None:
            return None
        return np.array(
            [
                axis.position(drawn[name]) if name in drawn else np.nan
                for name, axis in self.axes.items()
            ]
        )

    def rounded(self, points: Array) -> Array:
        """About what `encode` gives for the configurations there, without making them."""
        points = np.column_stack(
            [
                axis.rounded(column)
                for axis, column in zip(self.axes.values(), points.T, strict=True)
            ]
        )
        # Coarse, or a continuous parameter that others depend on would make each point a case.
        cases = (points[:, self._deciding] * 256).astype(np.uint16)
        for case, point in zip(cases, points, strict=True) if self._deciding else ():
            if (key := case.tobytes()) not in self._unused:
                drawn = self._drawn(point)
                self._unused[key] = [name not in drawn for name in self.axes]
            point[self._unused[key]] = np.nan
        return points

    def _drawn(self, point: Sequence[float] | Array) -> Config:
        positions = dict(zip(self.axes, map(float, point), strict=True))
        return self.space.draw(lambda name, _: self.axes[name].value(positions[name]))


def _cell(position: float, cells: float) -> int:
    return min(int(position * cells), int(cells) - 1)
