"""The best model of an experiment, and what it predicts."""

from collections import OrderedDict
from collections.abc import Callable, Generator, Hashable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sweepd.config.home import Home
from sweepd.data.splits.splits import Splits
from sweepd.data.store import DatasetStore
from sweepd.errors import Conflict
from sweepd.records import ExperimentRecord
from sweepd.results.best import decided
from sweepd.scheduler.ipc import ModelFile, Query
from sweepd.server import predicting
from sweepd.server.model_files import checked
from sweepd.server.model_queue import Job, ModelQueue
from sweepd.spec import AUTO
from sweepd.store import experiments, labels
from sweepd.store.database import Database
from sweepd.store.files import MODEL, OUTPUTS, ExperimentFiles
from sweepd.views import Embedding
from sweepd_spaces import catalog
from sweepd_trainers.problem import Label

EMBEDDED_ROWS = 900
KEPT_EMBEDDINGS = 32


class Models:
    def __init__(
        self, home: Home, database: Database, datasets: DatasetStore, ask: Callable[[Query], Any]
    ) -> None:
        self._home, self._database, self._datasets, self._ask = home, database, datasets, ask
        self.queue = ModelQueue(ask)
        self._embeddings: OrderedDict[Hashable, Embedding] = OrderedDict()

    def file(self, key: str) -> ModelFile:
        experiment, path = self._best_file(key, MODEL)
        built_in = {AUTO, *(declared.name for declared in catalog.BUILT_IN)}
        return checked(path, may_lack=experiment.trainer not in built_in)

    def has(self, key: str, kind: str) -> bool:
        return self._best_file(key, kind)[1].exists()

    def test_predictions(
        self, key: str, probabilities: bool = False
    ) -> tuple[list[str], Iterator[tuple[Label | None, ...]]]:
        experiment, path = self._best_file(key, OUTPUTS)
        outputs = self._files(experiment).read_outputs(path)
        with self._database.read() as connection:
            given = {each.position: each.label for each in labels.find(connection, key)}
        try:
            return self._splits(experiment).prediction_table(outputs, probabilities, given)
        except ValueError as error:
            raise Conflict(str(error)) from None

    def check_predicts(self, key: str) -> ModelFile:
        with self._database.read() as connection:
            self._check_has_data(experiments.get(connection, key))
        return self.file(key)

    def embedding(self, key: str) -> Embedding:
        with self.queue.waiting_for(self.embedding_job(key)) as result:
            return result.result()

    def embedding_job(self, key: str) -> Job[Embedding]:
        with self._database.read() as connection:
            tested = experiments.get(connection, key).results > 0
        model = self.check_predicts(key)
        job = Job(self._embed(key, model, tested), predicting.EMBEDDING_QUERIES, (model, tested))
        if known := self._embeddings.get(job.key):
            job.result.set_result(known)
        return job

    def _embed(self, key: str, model: ModelFile, tested: bool) -> Generator[Query, Any, Embedding]:
        with self._database.read() as connection:
            experiment = experiments.get(connection, key)
        splits = self._splits(experiment)
        # Each pair of domains has its own model, and so its own space: show the first.
        part, rng = splits.problem.parts[0], np.random.default_rng(0)
        known = dict(zip(splits.test.index.tolist(), splits.test_labels(), strict=True))
        groups, truth = [], []
        for i, task in enumerate(part.tasks):
            chosen = rng.permutation(part.test.index[part.test.task == i])
            if len(chosen := np.sort(chosen[: max(1, EMBEDDED_ROWS // len(part.tasks))])):
                groups.append((np.asarray(splits.problem.inputs[chosen]), task))
                truth += [known[row] if tested else None for row in chosen.tolist()]
        found = self._embeddings[model, tested] = yield from predicting.embed(model, groups, truth)
        if len(self._embeddings) > KEPT_EMBEDDINGS:
            self._embeddings.popitem(last=False)
        return found

    def _best_file(self, key: str, kind: str) -> tuple[ExperimentRecord, Path]:
        """That of the latest result, or of the best trial so far."""
        with self._database.read() as connection:
            experiment = experiments.get(connection, key)
            files = ExperimentFiles(self._home, key)
            if experiment.results:
                return experiment, files.of_result(experiment.results, kind)
            winner = decided(connection, experiment).entries[0]
        return experiment, files.of_trial(winner.model_trial.number, kind)

    def _files(self, experiment: ExperimentRecord) -> ExperimentFiles:
        self._check_has_data(experiment)
        return ExperimentFiles(self._home, experiment.id)

    def _splits(self, experiment: ExperimentRecord) -> Splits:
        return self._files(experiment).read_splits(self._datasets, experiment.dataset or "")

    def _check_has_data(self, experiment: ExperimentRecord) -> None:
        if experiment.resolved.family == "standalone":
            why = "its trainer is a script" if experiment.dataset else "it has no data set"
            raise Conflict(f"experiment {experiment.id} predicts nothing: {why}")
