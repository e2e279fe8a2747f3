"""Experiments' data in Ray's object store, from where any node can fetch it."""

import threading
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import ray

from sweepd_trainers.cache import Cache
from sweepd_trainers.problem import LearningProblem


@dataclass(eq=False)
class _Inputs:
    reference: Any = None


@dataclass(frozen=True)
class StoredProblem:
    key: str
    rest: Any
    inputs: _Inputs = field(repr=False)

    def fetch(self, cache: Cache) -> LearningProblem:
        rest: LearningProblem = cache.get(self.key, lambda: ray.get(self.rest))
        return replace(rest, inputs=ray.get(self.inputs.reference))


class SharedData:
    """Experiments on one data set share its inputs, which go when the last of them does."""

    def __init__(self) -> None:
        self._inputs: WeakValueDictionary[str, _Inputs] = WeakValueDictionary()
        self._locks = [threading.Lock() for _ in range(64)]

    def put(self, problem: LearningProblem) -> StoredProblem:
        key, rows = problem.inputs_key, problem.inputs
        with self._locks[hash(key) % len(self._locks)]:
            inputs = self._inputs.setdefault(key, _Inputs())
            if inputs.reference is None:
                inputs.reference = ray.put(
                    np.asarray(rows) if isinstance(rows, np.memmap) else rows
                )
        return StoredProblem(problem.key, ray.put(replace(problem, inputs=np.empty(0))), inputs)
