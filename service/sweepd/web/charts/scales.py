"""Where a parameter's values lie on an axis from 0 to 1."""

import math
from collections.abc import Sequence

from sweepd.records import TrialRecord
from sweepd.results.formatting import value
from sweepd_spaces import Choices, Dimension, Value, ValueOrRange


class Scale:
    """A range is linear or logarithmic. Choices, a range's special value, and whatever else it
    cannot hold (such as a default of 0 under a log range) each get a place of their own."""

    def __init__(self, name: str, dimension: Dimension, trials: Sequence[TrialRecord]) -> None:
        self.name = name
        seen = list(dict.fromkeys(t.params[name] for t in trials if name in t.params))
        self._ends: tuple[float, float] | None = None
        if isinstance(dimension, Choices):
            apart = list(dict.fromkeys([*dimension.choices, *seen]))
            if all(map(_is_number, apart)):
                apart.sort(key=lambda number: float(number or 0))
            gaps = len(apart) - 1
            self._places = {v: i / gaps if gaps else 0.5 for i, v in enumerate(apart)}
            return
        span = dimension.otherwise if isinstance(dimension, ValueOrRange) else dimension
        self._log, self._whole = span.log, all(type(v) is int for v in (span.low, span.high, *seen))
        apart = [dimension.value] if isinstance(dimension, ValueOrRange) else []
        numbers: list[float] = [span.low, span.high]
        for given in (given for given in seen if given not in apart):
            if isinstance(given, int | float) and (given > 0 or not span.log):
                numbers.append(given)
            else:
                apart.append(given)
        self._ends, self._start = (min(numbers), max(numbers)), min(0.6, 0.18 * len(apart))
        self._places = {v: self._start * i / len(apart) for i, v in enumerate(apart)}

    def of(self, trial: TrialRecord) -> float | None:
        """None if the trial does not use this parameter."""
        if self.name not in trial.params:
            return None
        given = trial.params[self.name]
        return self._places[given] if given in self._places else self._place(float(given or 0))

    def ticks(self) -> list[tuple[float, str]]:
        ticks = [(place, value(given)) for given, place in self._places.items()]
        ticks = ticks[:: len(ticks) // 12 + 1]
        if self._ends:
            low, high = self._ends
            middle = math.sqrt(low * high) if self._log else (low + high) / 2
            middle = round(middle) if self._whole else float(f"{middle:.{2 - self._log}g}")
            marked = dict.fromkeys(v for v in (low, middle, high) if low <= v <= high)
            ticks += [(self._place(given), value(given)) for given in marked]
        return ticks

    def _place(self, number: float) -> float:
        assert self._ends is not None
        low, high, given = map(math.log if self._log else float, (*self._ends, number))
        share = (given - low) / (high - low) if high > low else 0.5
        return round(self._start + (1 - self._start) * share, 4)


def _is_number(given: Value) -> bool:
    return isinstance(given, int | float)
