"""One part of a problem inside a trial: its trainers, the rows that they get, and their answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sweepd_spaces import Declaration, Params
from sweepd_spaces.metrics import METRICS
from sweepd_trainers.calibration import Calibration, calibrate, decision_weights
from sweepd_trainers.contract import Array, Context, Precision, Shape, Trainer, TrainingData, build
from sweepd_trainers.encoder import Encoder
from sweepd_trainers.metrics import Scorer
from sweepd_trainers.model import Member, answer
from sweepd_trainers.outputs import ClassScores
from sweepd_trainers.problem import LearningProblem, RowSet

FEWEST_WEIGHED = 5
"""A class of fewer rows is weighted as if it had these: one row must not outweigh the rest."""


class Diverged(ArithmeticError):
    """Training gave a value that is not a finite number."""


def trainer_inputs(problem: LearningProblem, params: Params, context: Context) -> Array:
    """The problem's inputs, or their features under a frozen backbone."""
    backbone = params.frozen_backbone()
    if backbone is None or problem.inputs.ndim == 2:
        return problem.inputs
    from sweepd_trainers.features import frozen_features

    return context.cache.get(
        (problem.inputs_key, backbone, context.device),
        lambda: frozen_features(problem.inputs, backbone, context, problem.inputs_key, "bfloat16"),
    )


class PartData:
    """A part's rows as trainers with one backbone, or none, see them."""

    def __init__(
        self, problem: LearningProblem, index: int, inputs: Array, params: Params, context: Context
    ) -> None:
        self.part, self._classes = problem.parts[index], len(problem.classes)
        self.task_known = problem.task_known
        self._inputs, self._cache = inputs, context.cache
        backbone = params.frozen_backbone()
        self._key = f"{problem.key}/{index}/{backbone}"
        self.precision: Precision = "float32"
        self.notes: dict[str, str] = {}
        if backbone and problem.inputs.ndim > 2:
            from sweepd_trainers.features import feature_notes, precision_used

            self._key += f"/{context.device}"
            self.precision = precision_used(backbone, context.device)
            self.notes = feature_notes(backbone, context.device)
        self._table, self.encoder = problem.table, None
        if problem.inputs.ndim == 2:
            part = self.part
            domain = part.train.task if part.source is None else part.source
            self.encoder = context.cache.get(
                (problem.key, index, "encoder"),
                lambda: Encoder.fit(inputs, problem.table, part.train.index, domain, part.target),
            )

    def rows(self, index: Array) -> Array:
        x = self._inputs[index]
        return self.encoder.transform(x, self._table) if self.encoder else x

    def training(self, metric: str, fold: int | None = None) -> TrainingData:
        """All the training rows, or all but a fold's, with the class weights that `metric` asks."""
        part, key = self.part, self._key if fold is None else f"{self._key}/{fold}"

        def gather() -> TrainingData:
            kept = np.ones(len(part.train.index), bool)
            if fold is not None and part.scored is not None:
                kept = ~np.isin(part.train.index, part.scored.index[part.folds == fold])
            train = part.train.take(kept)
            assert train.y is not None
            target = None if part.target is None else self.rows(part.target)
            source = None if part.source is None else part.source[kept]
            return TrainingData(self.rows(train.index), train.y, train.task, target, key, source)

        data = self._cache.get((key, "rows"), gather)
        if not METRICS[metric].balanced:
            return data
        counts = np.bincount(data.y, minlength=self._classes)
        weights = 1 / np.maximum(counts, FEWEST_WEIGHED)
        weights *= len(data.y) / (weights @ counts)
        return replace(data, key=f"{key}/balanced", class_weights=np.where(counts, weights, 1))


class PartFit:
    """One trainer, or in cross-validation one for each fold, whose probabilities are averaged."""

    def __init__(
        self,
        declaration: Declaration,
        params: Params,
        data: PartData,
        classes: int,
        metric: str,
        context: Context,
    ) -> None:
        self.data, self.part, self._metric = data, data.part, metric
        self._declaration, self._params = declaration, params
        self._classes, self._context = classes, context
        # A multi-task method learns from the tasks even so; any other would only lean on them.
        self._pooled = not data.task_known and declaration.family == "any"
        folds: Sequence[int | None] = [None]
        if self.part.folds is not None:
            folds = range(self.part.folds.max() + 1)
        self.trainers = [self.start(params, data.training(metric, fold)) for fold in folds]
        self.calibration = Calibration()
        self.decision: Array | None = None

    def start(self, params: Params, data: TrainingData) -> Trainer[Any]:
        shape = Shape(data.x.shape[1:], self._classes, 1 if self._pooled else len(self.part.tasks))
        if self._pooled:
            data = replace(data, task=np.zeros_like(data.task), key=f"{data.key}/pooled")
        trainer = build(self._declaration, params, shape, self._context)
        trainer.start(data)
        return trainer

    def fit(self, params: Params, data: TrainingData) -> Trainer[Any]:
        """The same method, trained to the end on other parameters or data."""
        trainer = self.start(params, data)
        for _ in range(params.steps()):
            trainer.step()
        return trainer

    def scores(self, trainer: Trainer[Any], rows: RowSet) -> Array:
        target, known = self.part.target, rows.task < len(self.part.tasks)
        if target is not None and np.isin(rows.index, target).all():
            scores = trainer.predict_target()[np.searchsorted(target, rows.index)]
        elif not self.data.task_known:
            scores = trainer.predict(self.data.rows(rows.index), None)
        elif known.all():
            scores = trainer.predict(self.data.rows(rows.index), rows.task)
        else:
            scores = np.empty((len(known), self._classes))
            scores[~known] = trainer.predict(self.data.rows(rows.index[~known]), None)
            scores[known] = self.scores(trainer, rows.take(known))
        if not np.isfinite(scores).all():
            raise Diverged("the class scores were not finite")
        return scores

    def held_out_scores(self) -> Array:
        """Of the scored rows, each by a trainer that did not learn from it."""
        scored, folds = self.part.scored, self.part.folds
        assert scored is not None
        if folds is None:
            return self.scores(self.trainers[0], scored)
        scores = np.empty((len(folds), self._classes))
        for fold, trainer in enumerate(self.trainers):
            scores[folds == fold] = self.scores(trainer, scored.take(folds == fold))
        return scores

    def calibrate(self, scores: Array, scorer: Scorer) -> None:
        """From `held_out_scores`. For accuracy the trainer's own answers stand."""
        scored = self.part.scored
        assert scored is not None and scored.y is not None
        self.calibration = calibrate(scores, scored.y, biased=self._metric != "accuracy")
        self.decision = None
        if METRICS[self._metric].balanced and self.calibration.bias is not None:
            probabilities = self.calibration.probabilities(scores)
            tasks = len(self.part.tasks) if self.data.task_known else 1
            self.decision = decision_weights(
                self._metric, scorer, probabilities, scored.task, tasks
            )

    def members(self, part: int = 0) -> list[Member]:
        member = Member(
            trainer=self._declaration.name,
            params=self._params.model_dump(),
            part=part,
            encoder=part if self.data.encoder else None,
            shape=self.trainers[0].shape.row,
            precision=self.data.precision,
            tasks=1 if self._pooled else None,
            weight=1 / len(self.trainers),
            calibration=self.calibration,
        )
        return [member] * len(self.trainers)

    def answers(self, rows: RowSet, scores: Sequence[Array]) -> ClassScores:
        """Of rows, from each trainer's scores or from `held_out_scores` alone."""
        scored = zip(self.members(), scores, strict=False)
        return ClassScores(rows.index, rows.task, *answer(scored, rows.task, self.decision))
