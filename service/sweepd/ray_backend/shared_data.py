"""Putting experiments' data into Ray's object store, from where any node can fetch it."""

from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import ray

from sweepd.data.store import DatasetStore
from sweepd.experiments.resolve import divide
from sweepd.records import ExperimentRecord
from sweepd.scheduler.messages import SharedProblem


class SharedData:
    def __init__(self, library: DatasetStore) -> None:
        self._library = library
        self._loader = ThreadPoolExecutor(1, "depot")
        self._inputs: dict[tuple[str | None, str], Any] = {}

    def share(self, record: ExperimentRecord) -> Future[SharedProblem | None]:
        """In the background, since copying a large data set must hold up no other experiment."""
        if record.dataset is None:
            nothing: Future[SharedProblem | None] = Future()
            nothing.set_result(None)
            return nothing
        return self._loader.submit(self._put, record)

    def keep_only(self, datasets: Collection[str | None]) -> None:
        for key in list(self._inputs):
            if key[0] not in datasets:
                del self._inputs[key]

    def _put(self, record: ExperimentRecord) -> SharedProblem | None:
        problem = divide(self._library, record.spec).problem
        key = record.dataset, problem.inputs_key
        inputs = self._inputs[key] = self._inputs.get(key) or ray.put(np.asarray(problem.inputs))
        return SharedProblem(problem.key, ray.put(replace(problem, inputs=np.empty(0))), inputs)
