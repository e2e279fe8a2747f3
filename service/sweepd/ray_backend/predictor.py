"""Answering the API's questions about stored models, on Ray."""

import io
from typing import Any

import numpy as np
import ray
from ray.exceptions import RayActorError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sweepd.errors import Invalid, Unavailable
from sweepd.ray_backend.execution import site_context
from sweepd.scheduler.ipc import Answer, Query
from sweepd.scheduler.messages import WorkerSettings
from sweepd_trainers import Model

MODELS = 4


class SweepdPredictor:
    """Holds no CPU slot, so that a prediction need not wait for a sweep."""

    def __init__(self, site: WorkerSettings) -> None:
        self._context = site_context(site)
        self._models: dict[str, Model] = {}

    def load(self, key: str, content: bytes) -> None:
        self._models[key] = Model.load(io.BytesIO(content), self._context)
        if len(self._models) > MODELS:
            del self._models[next(iter(self._models))]

    def answer(self, query: Query) -> Answer | None:
        """None if the model has to be loaded first."""
        if (model := self._models.get(str(query.model))) is None:
            return None
        try:
            labels = [label for rows, task in query.groups for label in model.predict(rows, task)]
        except ValueError as error:
            return Answer(query.id, error=Invalid(str(error)))
        if query.kind == "predict":
            return Answer(query.id, labels)
        points = np.concatenate([model.embed(rows, task) for rows, task in query.groups])
        return Answer(query.id, (_flatten(points).tolist(), labels))


def _flatten(points: Any) -> Any:
    from sklearn.manifold import TSNE

    if min(len(points) - 2, points.shape[1]) < 2 or not points.std(axis=0).any():
        return np.pad(points, [(0, 0), (0, 1)])[:, :2]
    perplexity = min(30, (len(points) - 1) / 3)
    return TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(points)


class PredictorClient:
    """Starts the predictor when first asked, and again if it has died."""

    def __init__(self, site: WorkerSettings) -> None:
        self._site = site
        self._actor: Any = None

    def _start(self) -> Any:
        """On the server's own node, where it keeps no cluster's node from being scaled down."""
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        return ray.remote(num_cpus=0, scheduling_strategy=here)(SweepdPredictor).remote(self._site)

    def answer(self, query: Query, retry: bool = True) -> Answer:
        try:
            actor = self._actor = self._actor or self._start()
            while (answer := ray.get(actor.answer.remote(query))) is None:
                ray.get(actor.load.remote(str(query.model), query.model.read_bytes()))
            return answer
        except RayActorError:
            self._actor = None
            if retry:
                return self.answer(query, retry=False)
            return Answer(query.id, error=Unavailable("the predictor's worker died; try again"))
        except Exception as error:
            cause = error.cause if isinstance(error, RayTaskError) else error
            return Answer(query.id, error=Unavailable(f"the model could not run: {cause}"))
