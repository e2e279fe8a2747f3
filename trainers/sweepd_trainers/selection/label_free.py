"""Scoring a classifier of the target without target labels.

The committee's class probabilities stand in for the labels. A trial's score is what it gains by
them over logistic regression on the source. Both depend on the rows alone, so scores compare across
trainers and experiments, and a sampler that exploits them can only copy the committee.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sweepd_spaces import DataProfile, Params
from sweepd_spaces.baselines import LogisticParams
from sweepd_spaces.metrics import METRICS
from sweepd_trainers import calibration
from sweepd_trainers.adaptation import committee, wide_vote
from sweepd_trainers.adaptation.base import ShallowTrainer
from sweepd_trainers.adaptation.diagnosis import kept
from sweepd_trainers.adaptation.sample import sample
from sweepd_trainers.baselines.base import Baseline
from sweepd_trainers.baselines.logistic import Logistic
from sweepd_trainers.contract import Array, Context, Trainer, TrainingData
from sweepd_trainers.fitting import PartFit
from sweepd_trainers.metrics import Scorer
from sweepd_trainers.problem import RowSet
from sweepd_trainers.profiler import statistics

UNSEEN = 0.02
"""What a changed setting must gain if the committee saw next to none of the rows that it saw."""


@dataclass(frozen=True)
class Estimate:
    rows: Array
    """Positions among the target's rows: all in order, or of very many a sample."""
    probabilities: Array
    """(rows, classes)."""
    seen: float = 1.0
    """The share of the rows that it was fitted to."""

    def value(self, scorer: Scorer, metric: str, predicted: Array, probabilities: Array) -> float:
        """The metric that is expected of answers for `rows`; 0 where it is undefined."""
        rows, classes = np.nonzero(self.probabilities > 1e-4)
        given = probabilities[rows] if METRICS[metric].needs == "probabilities" else None
        weight = self.probabilities[rows, classes]
        return scorer.value(metric, classes, predicted[rows], given, weight) or 0.0


def estimate(data: TrainingData, classes: int, context: Context) -> Estimate:
    """The class probabilities of the target's rows, by the committee."""

    def find() -> Estimate:
        few, rows = sample(data)
        assert few.target is not None
        if committee.is_wide_vote(data, context):
            votes = committee.wide_votes(data, classes, context)[0]
            return Estimate(rows, votes, _share_seen(data, few))
        state = committee.fit(data, classes, context)
        return Estimate(rows, committee.probabilities(state, few.target))

    return kept(context, (data.key, "estimate"), find)


def score(fit: PartFit, defaults: Params, scorer: Scorer, metric: str) -> float:
    """The estimated gain in `metric` over logistic regression. More is better, even of a loss."""
    trainer, found = fit.trainers[0], _estimate_for(fit, defaults)
    rows, scores = _target_scores(fit, found)
    predicted = scores.argmax(axis=1)
    if metric != "accuracy":
        calibrate(fit, defaults, scorer, metric)
        answers = fit.answers(rows, [scores])
        predicted, scores = answers.predicted, answers.scores
    reference = _reference(trainer)[found.rows]
    gain = found.value(scorer, metric, predicted, scores)
    gain -= found.value(scorer, metric, reference.argmax(axis=1), reference)
    gain *= -1 if METRICS[metric].goal == "minimize" else 1
    changed = trainer.params.active() != defaults.active()
    return gain - UNSEEN * (1 - found.seen) * changed


def calibrate(fit: PartFit, defaults: Params, scorer: Scorer, metric: str) -> None:
    """As `PartFit.calibrate`, with the estimate in place of held-out labels."""
    found = _estimate_for(fit, defaults)
    rows, scores = _target_scores(fit, found)
    fit.calibration = calibration.calibrate(scores, found.probabilities, metric != "accuracy")
    fit.decision = None
    if METRICS[metric].balanced and fit.calibration.bias is not None:
        probabilities = fit.calibration.probabilities(scores)
        fit.decision = calibration.decision_weights(metric, scorer, probabilities, rows.task, 1)


def _target_scores(fit: PartFit, found: Estimate) -> tuple[RowSet, Array]:
    assert fit.part.target is not None
    rows = RowSet(fit.part.target[found.rows], np.zeros_like(found.rows))
    return rows, fit.scores(fit.trainers[0], rows)


def _estimate_for(fit: PartFit, defaults: Params) -> Estimate:
    """`estimate`, but for a network that learns from pixels, of which the pixels are a poor judge:
    the committee then works on the features that the network learns with its `defaults`."""
    trainer = fit.trainers[0]
    data, classes, context = trainer.data, trainer.shape.classes, trainer.context
    if data.x.ndim == 2 or isinstance(trainer, ShallowTrainer | Baseline | committee.Committee):
        return estimate(data, classes, context)

    def find() -> Estimate:
        network, (few, rows) = fit.fit(defaults, data), sample(data)
        assert few.target is not None
        source, target = (network.embed(x).astype(np.float32) for x in (few.x, few.target))
        votes = wide_vote.vote(TrainingData(source, few.y, few.task, target), classes, context)[0]
        return Estimate(rows, votes, _share_seen(data, few))

    return kept(context, (data.key, type(trainer), defaults.model_dump_json(), context.seed), find)


def _reference(trainer: Trainer[Any]) -> Array:
    """The target's class probabilities by the `logistic` trainer's defaults."""
    data, shape, context = trainer.data, trainer.shape, trainer.context

    def find() -> Array:
        few = sample(data)[0]
        assert few.target is not None
        described = DataProfile(
            kind="images" if data.x.ndim > 2 or trainer.params.frozen_backbone() else "features",
            shape=shape.row,
            classes=shape.classes,
            rows=len(data.x),
            **statistics(np.concatenate([few.x, few.target])),
        )
        scaling = LogisticParams.defaults({}, described).get("scaling", "standardize")
        logistic = Logistic(LogisticParams.model_validate({"scaling": scaling}), shape, context)
        logistic.start(data)
        logistic.step()
        return calibration.softmax(logistic.predict_target())

    return kept(context, (data.key, "reference"), find)


def _share_seen(data: TrainingData, few: TrainingData) -> float:
    assert data.target is not None and few.target is not None
    return (len(few.x) + len(few.target)) / (len(data.x) + len(data.target))
