"""A script's output as steps: each line that is a JSON object with the objectives is one."""

import json
import math
import time
from collections.abc import Sequence
from typing import Any

from sweepd_spaces import Objective
from sweepd_trainers.trial import Diverged

MOST_METRICS = 100


class Steps:
    def __init__(self, objectives: Sequence[Objective]) -> None:
        self._objectives = objectives
        self.count = 0
        self.best: dict[str, float] = {}
        self.checkpointed = False
        """The last step said that the folder holds all that the script needs to go on from it."""
        self._since: dict[str, float] = {}
        self._started = time.perf_counter()

    def read(self, line: str) -> dict[str, float] | None:
        """A step's metrics. Numbers on a line that lacks an objective join the next step."""
        printed = _parsed(line)
        for name, value in _numbers(printed).items():
            if math.isfinite(value):
                if len(self._since) < MOST_METRICS or name in self._names():
                    self._since[name] = value
            elif name in self._names():
                raise Diverged(f"{name} was {value} at step {self.count + 1}")
        own = {"seconds": time.perf_counter() - self._started, "step": self.count + 1}
        if not (self._since and self._names() <= self._since.keys() | own.keys()):
            return None
        metrics, self._since = self._since | own, {}
        self.count, self.checkpointed = self.count + 1, printed.get("checkpoint") is True
        first = self._objectives[0]
        if not self.best or first.signed(metrics) > first.signed(self.best):
            self.best = metrics
        return metrics

    def final(self) -> dict[str, float]:
        """The best step's metrics, with any that were printed after the last step."""
        if not self.best:
            missing = ", ".join(map(repr, sorted(self._names() - self._since.keys())))
            only = f"only {', '.join(self._since)}" if self._since else "nor any other number"
            raise ValueError(f"the script printed no JSON line with {missing}, {only}")
        return self._since | self.best

    def state(self) -> list[Any]:
        return [self.count, self.best, time.perf_counter() - self._started]

    def restore(self, state: list[Any]) -> None:
        self.count, self.best, seconds = state
        self._started -= seconds

    def _names(self) -> set[str]:
        return {objective.metric for objective in self._objectives}


def _parsed(line: str) -> dict[str, Any]:
    try:
        return json.loads(line) if line.lstrip().startswith("{") else {}
    except (ValueError, RecursionError):
        return {}


def _numbers(printed: dict[str, Any]) -> dict[str, float]:
    return {
        name: float(value)
        for name, value in printed.items()
        if type(value) is float or (type(value) is int and abs(value) < 2**63)
        if name.isprintable() and len(name) <= 200
    }
