"""The one trial loop: step, score, keep the best step, and hand over its model."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean
from typing import Any

import numpy as np
import safetensors.numpy

from sweepd_spaces import Declaration, Objective, Params
from sweepd_spaces.declaration import MEAN_METRIC, Selection
from sweepd_trainers.contract import Array, Context, Shape, State, Trainer, TrainingData, build
from sweepd_trainers.model import Card, Model, nest, to_bytes, unnest
from sweepd_trainers.problem import LearningProblem, Part, RowSet


class Diverged(ArithmeticError):
    """Training gave a value that is not a finite number."""


class TrialRun:
    """One configuration on one problem.

    `defaults` is the configuration that label-free selection measures against.
    """

    def __init__(
        self,
        declaration: Declaration,
        params: Params,
        problem: LearningProblem | None,
        selection: Selection = "validation",
        *,
        objective: Objective | None = None,
        defaults: Params | None = None,
        context: Context | None = None,
    ) -> None:
        self.declaration = declaration
        self.params = params
        self.problem = problem
        self.selection = selection
        self.objective = (objective or declaration.objective).under(selection)
        self.defaults = defaults or params
        self.context = context or Context()
        self.steps_done = 0
        self.best: dict[str, float] = {}
        """The metrics of the best step so far."""
        self._best_weights: list[State] = []
        self._started = time.perf_counter()
        if problem is None:
            self.trainers = [build(declaration, params, Shape(), self.context)]
            return
        self._inputs = trainer_inputs(problem, params, self.context)
        self.trainers = []
        for i, part in enumerate(problem.parts):
            data = self._training_data(part, f"{problem.key}/{i}/{params.frozen_backbone()}")
            self.trainers.append(self._start(params, data, len(part.tasks)))

    @property
    def done(self) -> bool:
        return self.steps_done >= self.params.steps()

    def step(self) -> dict[str, float]:
        """Train one step and return its metrics. Raises `Diverged`."""
        reported = defaultdict(list)
        for trainer in self.trainers:
            for name, value in trainer.step().items():
                if not math.isfinite(value):
                    raise Diverged(f"{name} was {value} at step {self.steps_done + 1}")
                reported[name].append(float(value))
        self.steps_done += 1
        metrics = {name: fmean(values) for name, values in reported.items()}
        metrics = self._selection_metrics() | metrics
        metrics |= {"step": self.steps_done, "seconds": time.perf_counter() - self._started}
        if self.objective.metric not in metrics:
            raise ValueError(
                f"{self.declaration.name} did not report {self.objective.metric!r}, "
                f"only {', '.join(metrics)}"
            )
        if not self.best or self.objective.signed(metrics) > self.objective.signed(self.best):
            self.best = metrics
            self._best_weights = [] if self.done else [t.weights() for t in self.trainers]
        return metrics

    def run(self) -> dict[str, float]:
        """Train to the end and return the best step's metrics."""
        while not self.done:
            self.step()
        return self.best

    def notes(self) -> dict[str, str]:
        return {name: note for trainer in self.trainers for name, note in trainer.notes().items()}

    def test_predictions(self) -> Array:
        """The best step's class index for each part's test rows, in order. Ends training."""
        self._restore_best()
        return np.concatenate([self._predict(t, part, part.test) for t, part in self._fitted()])

    def model(self) -> Model:
        """The best step's model. Ends training."""
        self._restore_best()
        card = Card(trainer=self.declaration.name, params=self.params.model_dump())
        if problem := self.problem:
            card.classes, card.columns = problem.classes, problem.columns
            card.input_shape, card.trainer_shape = problem.inputs.shape[1:], self._inputs.shape[1:]
            card.first_index = problem.first_index
            card.parts = tuple(part.tasks for part in problem.parts)
        return Model(card, nest([trainer.weights() for trainer in self.trainers]), self.context)

    def checkpoint(self) -> bytes | None:
        """What `resume` needs to go on from this step, if the trainer can."""
        progress = [state for t in self.trainers if (state := t.progress()) is not None]
        if not progress:
            return None
        loop = json.dumps([self.steps_done, time.perf_counter() - self._started, self.best])
        return to_bytes(
            nest(progress, "progress")
            | nest([trainer.weights() for trainer in self.trainers], "weights")
            | nest(self._best_weights, "best")
            | {"loop": np.frombuffer(loop.encode(), np.uint8)}
        )

    def resume(self, checkpoint: bytes) -> None:
        state, count = safetensors.numpy.load(checkpoint), len(self.trainers)
        self.steps_done, seconds, self.best = json.loads(state["loop"].tobytes())
        self._started -= seconds
        self._best_weights = unnest(state, count, "best")
        weights, progress = unnest(state, count, "weights"), unnest(state, count, "progress")
        for i, trainer in enumerate(self.trainers):
            trainer.load_weights(weights[i])
            trainer.load_progress(progress[i])

    def _fitted(self) -> list[tuple[Trainer[Any], Part]]:
        return list(zip(self.trainers, self.problem.parts, strict=True)) if self.problem else []

    def _training_data(self, part: Part, key: str) -> TrainingData:
        def gather() -> TrainingData:
            train = part.train
            assert train.y is not None
            target = None if part.target is None else self._inputs[part.target]
            return TrainingData(self._inputs[train.index], train.y, train.task, target, key)

        return self.context.cache.get((key, "rows"), gather)

    def _start(self, params: Params, data: TrainingData, tasks: int = 1) -> Trainer[Any]:
        assert self.problem is not None
        shape = Shape(data.x.shape[1:], len(self.problem.classes), tasks)
        trainer = build(self.declaration, params, shape, self.context)
        trainer.start(data)
        return trainer

    def _fit(self, params: Params, data: TrainingData) -> Trainer[Any]:
        trainer = self._start(params, data)
        for _ in range(params.steps()):
            trainer.step()
        return trainer

    def _restore_best(self) -> None:
        for trainer, weights in zip(self.trainers, self._best_weights, strict=False):
            trainer.load_weights(weights)
        self._best_weights = []

    def _predict(self, trainer: Trainer[Any], part: Part, rows: RowSet) -> Array:
        if part.target is not None and np.isin(rows.index, part.target).all():
            scores = trainer.predict_target()[np.searchsorted(part.target, rows.index)]
        else:
            scores = trainer.predict(self._inputs[rows.index], rows.task)
        if not np.isfinite(scores).all():
            raise Diverged(f"the class scores were not finite at step {self.steps_done}")
        return scores.argmax(axis=1)

    def _task_scores(self, trainer: Trainer[Any], part: Part) -> Mapping[str, float]:
        if part.scored is not None:
            right = self._predict(trainer, part, part.scored) == part.scored.y
            return part.scored.task_means(right, part.tasks)
        from sweepd_trainers.selection import label_free

        self._predict(trainer, part, part.test)  # refuses scores that are not finite
        return {part.tasks[0]: label_free.score(trainer, self.defaults, self._fit)}

    def _selection_metrics(self) -> dict[str, float]:
        scores = {
            f"task:{task}": score
            for trainer, part in self._fitted()
            for task, score in self._task_scores(trainer, part).items()
        }
        if not scores:
            return {}
        mean, worst = fmean(scores.values()), min(scores.values())
        return {MEAN_METRIC[self.selection]: mean, "worst_task": worst, **scores}


def trainer_inputs(problem: LearningProblem, params: Params, context: Context) -> Array:
    """The problem's inputs, or their features under a frozen backbone."""
    backbone = params.frozen_backbone()
    if backbone is None or problem.inputs.ndim == 2:
        return problem.inputs
    from sweepd_trainers.features import frozen_features

    return context.cache.get(
        (problem.inputs_key, backbone),
        lambda: frozen_features(problem.inputs, backbone, context, key=problem.inputs_key),
    )
