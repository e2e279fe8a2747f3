"""Answering the API's questions about stored models, on Ray."""

import io
import json
import re
import threading
from typing import Any

import numpy as np
import ray
from ray.exceptions import RayActorError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sweepd.errors import Invalid, Unavailable
from sweepd.ray_backend.worker import ray_context
from sweepd.scheduler.ipc import Answer, ModelFile, Predicted, Query
from sweepd.views.models import NO_PROBABILITIES
from sweepd.worker.messages import WorkerSettings
from sweepd_trainers import Model

MODELS = 4
THREADS = 2
"""One for models and one for t-SNE: the server asks one query of each sort at a time."""


class SweepdPredictor:
    """Holds no CPU slot, so that a prediction need not wait for a sweep."""

    def __init__(self, settings: WorkerSettings) -> None:
        self._context = ray_context(settings)
        self._models: dict[ModelFile, Model] = {}

    def load(self, file: ModelFile, content: bytes) -> None:
        self._models[file] = Model.load(io.BytesIO(content), self._context)
        if len(self._models) > MODELS:
            del self._models[next(iter(self._models))]

    def answer(self, query: Query) -> Answer | None:
        """None if the model has to be loaded first."""
        if query.kind == "flatten":
            return Answer(query.id, _flatten(query.rows))
        if (model := self._models.pop(query.model, None)) is None:
            return None
        self._models[query.model] = model
        try:
            return Answer(query.id, _predict(model, query))
        except ValueError as error:
            return Answer(query.id, error=Invalid(_renumbered(str(error), query.first_row)))


def _predict(model: Model, query: Query) -> Predicted:
    rows = json.loads(query.rows) if isinstance(query.rows, str) else query.rows
    if query.kind == "embed":
        return Predicted(model.predict(rows, query.task), model.embed(rows, query.task))
    tasks = model.tasks_of(rows, query.task, query.domains)
    task = tasks if query.task is None else query.task
    if not query.probabilities:
        return Predicted(model.predict(rows, task), tasks=tasks)
    if not model.card.calibrated:
        raise ValueError(NO_PROBABILITIES)
    return Predicted(*model.predict_with_proba(rows, task), model.classes_.tolist(), tasks)


def _renumbered(message: str, first_row: int) -> str:
    """A model counts rows from the start of its batch."""
    return re.sub(r"^(row|image) (\d+)", lambda m: f"{m[1]} {int(m[2]) + first_row}", message)


def _flatten(points: Any) -> Any:
    from sklearn.manifold import TSNE

    if min(len(points) - 2, points.shape[1]) < 2 or not points.std(axis=0).any():
        return np.pad(points, [(0, 0), (0, 1)])[:, :2]
    perplexity = min(30, (len(points) - 1) / 3)
    return TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(points)


class PredictorClient:
    """Starts the predictor when first asked, and again if it has died."""

    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        self._actor: Any = None
        self._starting = threading.Lock()

    def _start(self) -> Any:
        """On the server's own node, where it keeps no cluster's node from being scaled down."""
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        options = ray.remote(num_cpus=0, max_concurrency=THREADS, scheduling_strategy=here)
        return options(SweepdPredictor).remote(self._settings)

    def answer(self, query: Query, retry: bool = True) -> Answer:
        try:
            with self._starting:
                actor = self._actor = self._actor or self._start()
            while (answer := ray.get(actor.answer.remote(query))) is None:
                ray.get(actor.load.remote(query.model, query.model.path.read_bytes()))
            return answer
        except RayActorError:
            self._actor = None
            if retry:
                return self.answer(query, retry=False)
            return Answer(query.id, error=Unavailable("the predictor's worker died; try again"))
        except Exception as error:
            cause = error.cause if isinstance(error, RayTaskError) else error
            return Answer(query.id, error=Unavailable(f"the model could not run: {cause}"))
