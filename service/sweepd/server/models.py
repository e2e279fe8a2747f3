"""The best model of an experiment, and what it predicts."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from sweepd.config.home import Home
from sweepd.data.store import DatasetStore
from sweepd.errors import Conflict
from sweepd.experiments.resolve import divide
from sweepd.records import ExperimentRecord
from sweepd.results.best import decided
from sweepd.scheduler.ipc import Query
from sweepd.store import experiments
from sweepd.store.database import Database
from sweepd.views import Embedding
from sweepd_trainers.problem import Label

EMBEDDED_ROWS = 900


class Models:
    def __init__(
        self, home: Home, database: Database, library: DatasetStore, ask: Callable[[Query], Any]
    ) -> None:
        self._home, self._database, self._library, self._ask = home, database, library, ask
        self._embedding = lru_cache(32)(self._embed)

    def file(self, key: str) -> Path:
        return self._best_file(key, self._home.model, "its trainer saves no weights")[1]

    def test_predictions(self, key: str) -> list[tuple[Label | None, ...]]:
        experiment, path = self._best_file(key, self._home.predictions, "it has no data set")
        return list(divide(self._library, experiment.spec).prediction_rows(np.load(path)))

    def predict(self, key: str, rows: Any, task: str | None) -> list[Label]:
        return self._ask(Query("predict", self.check_predicts(key), [(rows, task)]))

    def embedding(self, key: str) -> Embedding:
        with self._database.read() as connection:
            tested = experiments.get(connection, key).state == "completed"
        return self._embedding(key, self.check_predicts(key), tested)

    def check_predicts(self, key: str) -> Path:
        self._best_file(key, self._home.predictions, "it has no data set")
        return self.file(key)

    def _embed(self, key: str, model: Path, tested: bool) -> Embedding:
        with self._database.read() as connection:
            plan = divide(self._library, experiments.get(connection, key).spec)
        # Each pair of domains has its own model, and so its own space: show the first.
        part, rng = plan.problem.parts[0], np.random.default_rng(0)
        known = dict(zip(plan.test.index.tolist(), plan.test_labels(), strict=True))
        groups, truth = [], []
        for i, task in enumerate(part.tasks):
            chosen = rng.permutation(part.test.index[part.test.task == i])
            if len(chosen := np.sort(chosen[: max(1, EMBEDDED_ROWS // len(part.tasks))])):
                groups.append((np.asarray(plan.problem.inputs[chosen]), task))
                truth += [known[row] if tested else None for row in chosen.tolist()]
        points, labels = self._ask(Query("embed", model, list(groups)))
        tasks = [task for rows, task in groups for _ in rows]
        x, y = zip(*points, strict=True)
        return Embedding(x=list(x), y=list(y), task=tasks, label=labels, truth=truth)

    def _best_file(
        self, key: str, path_of: Callable[[str, int], Path], why_not: str
    ) -> tuple[ExperimentRecord, Path]:
        with self._database.read() as connection:
            experiment = experiments.get(connection, key)
            path = path_of(key, decided(connection, experiment).ranking[0].model_trial.number)
        if not path.exists():
            raise Conflict(f"experiment {key} has no such file for its best trial: {why_not}")
        return experiment, path
