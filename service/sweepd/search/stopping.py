"""Early stopping. A trial's rank is the number that dominate it, for one objective or several."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence

from sweepd.spec import Stopping

MEDIAN_PEERS = 4
"""The median rule waits for this many other trials at a step."""
RUNG_MEMORY = 1000


def dominates(a: Sequence[float], b: Sequence[float]) -> bool:
    return a != b and all(x >= y for x, y in zip(a, b, strict=True))


class Stopper:
    """Rungs lie at `steps` over each power of the reduction. Hyperband deals trials out to
    brackets that skip ever more of the first rungs; the median rule has a rung at every step."""

    def __init__(self, stopping: Stopping, steps: int) -> None:
        self._stopping = stopping
        self._rungs: list[int] = []
        while (steps := steps // stopping.reduction) >= stopping.min_steps:
            self._rungs.insert(0, steps)
        self._records: dict[tuple[int, int], deque[tuple[int, list[float]]]] = defaultdict(
            lambda: deque(maxlen=RUNG_MEMORY)
        )
        last = len(self._rungs)
        self._brackets = [
            bracket
            for bracket in range(last + 1)
            for _ in range(
                min(64, math.ceil(stopping.reduction ** (last - bracket) / (last - bracket + 1)))
            )
        ]

    def judges_at(self, step: int) -> bool:
        if self._stopping.rule == "median":
            return step >= self._stopping.min_steps
        return self._stopping.rule != "none" and step in self._rungs

    def should_stop(self, number: int, step: int, values: list[float]) -> bool:
        """Record a trial's best values up to `step`, and judge it against those before it."""
        rule = self._stopping.rule
        bracket = self._brackets[number % len(self._brackets)] if rule == "hyperband" else 0
        if not self.judges_at(step) or step in self._rungs[:bracket]:
            return False
        rung = self._records[bracket, step]
        others = [theirs for peer, theirs in rung if peer != number]
        if len(others) == len(rung):
            rung.append((number, values))
        better = sum(dominates(theirs, values) for theirs in others)
        if rule == "median":
            return len(others) >= MEDIAN_PEERS and better > len(others) / 2
        return better >= max(1, (len(others) + 1) // self._stopping.reduction)
