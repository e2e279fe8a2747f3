"""What a sampler is told of a trial, and what a stopped one would have scored."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

from sweepd_spaces.space import Config

GAINS = 32
"""How many of the latest completed trials a forecast rests on."""


class Outcome(NamedTuple):
    config: Config
    values: Sequence[float] | None
    """The objectives, turned so that more is better; None if the trial gave none."""
    stopped_at: int | None = None
    """The step, if the trial was stopped early."""
    curve: Mapping[int, Sequence[float]] | None = None
    """Its best values up to each step at which trials may be stopped."""


class Forecast:
    """A stopped trial is taken to gain from its last step on what completed trials did, short of
    beating them. Taken as they are, its values would rank it below every poor trial that completed.
    """

    def __init__(self) -> None:
        self.completed = 0
        self._gains: dict[int, deque[list[float]]] = defaultdict(lambda: deque(maxlen=GAINS))
        self._best: Sequence[float] = ()

    def learn(self, outcome: Outcome) -> None:
        if not (outcome.values and outcome.curve) or outcome.stopped_at:
            return
        self.completed += 1
        self._best = list(map(max, self._best or outcome.values, outcome.values))
        for step, values in outcome.curve.items():
            self._gains[step].append([a - b for a, b in zip(outcome.values, values, strict=True)])

    def values(self, outcome: Outcome) -> Sequence[float] | None:
        gains = self._gains.get(outcome.stopped_at or 0)
        if not (outcome.values and gains):
            return outcome.values
        return [
            min(value + median(gain[i] for gain in gains), max(value, self._best[i]))
            for i, value in enumerate(outcome.values)
        ]
