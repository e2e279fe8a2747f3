"""Which trials to average, by their held-out probabilities, and the model that averages them."""

from collections.abc import Sequence

import numpy as np

from sweepd_spaces.metrics import METRICS
from sweepd_trainers.calibration import BIAS_ROWS, decide, decision_weights
from sweepd_trainers.contract import Array
from sweepd_trainers.finishing.request import FinishRequest
from sweepd_trainers.metrics import Scorer
from sweepd_trainers.model import Member, Model, nest
from sweepd_trainers.outputs import ClassScores, Outputs
from sweepd_trainers.problem import LearningProblem

MOST_MEMBERS = 6
LEAST_WEIGHT = 0.04
LEAST_ROWS = 40
"""Held-out rows, under which they cannot show a gain."""
PRIOR_ROWS = 4
"""How many rows the belief that all trials are equally good is worth."""
CHECK_FOLDS = 4


def choose(problem: LearningProblem, outputs: Sequence[Outputs]) -> dict[int, float]:
    """Weights by position, the largest first; the first alone unless an average beats it.

    Log loss decides, whatever the objective: on the same rows it is far less noisy than a count of
    right answers, and the first is already the one that was luckiest by that count.
    """
    y = np.concatenate([part.scored.y for part in problem.parts if part.scored])
    held_out = [each.held_out for each in outputs if each.held_out]
    if len(outputs) < 2 or len(rows := np.flatnonzero(y >= 0)) < LEAST_ROWS:
        return {0: 1.0}
    likelihoods = np.stack([h.scores[rows, y[rows]] for h in held_out], axis=1, dtype=float) + 1e-6
    task = held_out[0].task[rows]
    share = 1 / (np.bincount(task)[task] + 10)  # tasks count alike, but for the tiny
    share /= share.mean()
    fold, gain = np.arange(len(rows)) % CHECK_FOLDS, 0.0
    for k in range(CHECK_FOLDS):
        weights = _sparse_mixture(likelihoods[fold != k], share[fold != k])
        unseen = likelihoods[fold == k]
        gain += share[fold == k] @ np.log(unseen @ weights / unseen[:, 0])
    if gain <= 1e-6:
        return {0: 1.0}
    weights = _sparse_mixture(likelihoods, share)
    if np.count_nonzero(weights) == 1:  # the model is never that of another trial alone
        weights = (weights + (np.arange(len(weights)) == 0)) / 2
    return {int(i): float(weights[i]) for i in np.argsort(-weights, kind="stable") if weights[i]}


def _sparse_mixture(likelihoods: Array, share: Array) -> Array:
    """The mixture of most likelihood by EM, dropping its lightest members a few at a time."""
    kept = np.arange(likelihoods.shape[1])
    weights = np.full(len(kept), 1 / len(kept))
    while True:
        among = likelihoods[:, kept]
        for _ in range(30):
            weights = weights * ((share / (among @ weights)) @ among) + PRIOR_ROWS / len(kept)
            weights /= weights.sum()
        if len(kept) <= MOST_MEMBERS and weights.min() >= LEAST_WEIGHT:
            return np.bincount(kept, weights, likelihoods.shape[1])
        heaviest = np.argsort(-weights, kind="stable")[: len(kept) * 5 // 6]
        kept, weights = kept[heaviest], weights[heaviest] / weights[heaviest].sum()


def average_outputs(
    request: FinishRequest, outputs: Sequence[Outputs], weights: Sequence[float]
) -> tuple[Outputs, list[Array | None]]:
    """The weighted mean of the probabilities, and each part's decision weights."""
    problem, metric = request.problem, request.metrics[0]

    def mean(sides: Sequence[ClassScores | None]) -> ClassScores:
        each = [side for side in sides if side]
        scores = np.average([side.scores for side in each], 0, weights).astype(np.float32)
        return ClassScores(each[0].row, each[0].task, scores, scores.argmax(axis=1))

    test, held_out = mean([o.test for o in outputs]), mean([o.held_out for o in outputs])
    decisions: list[Array | None] = [None] * len(problem.parts)
    scorer, enough = Scorer(problem.classes, problem.positive), BIAS_ROWS * len(problem.classes)
    first_task = first_test = first_held = 0
    for i, part in enumerate(problem.parts):
        assert part.scored is not None
        tested = slice(first_test, first_test := first_test + len(part.test.index))
        held = slice(first_held, first_held := first_held + len(part.scored.index))
        if METRICS[metric].balanced and len(part.scored.index) >= enough:
            tasks = len(part.tasks) if problem.task_known else 1
            decision = decisions[i] = decision_weights(
                metric, scorer, held_out.scores[held], part.scored.task, tasks
            )
            for side, rows in ((test, tested), (held_out, held)):
                task = side.task[rows] - first_task
                side.predicted[rows] = decide(side.scores[rows], task, decision)
        first_task += len(part.names)
    return Outputs(test, held_out, calibrated=True), decisions


def average_models(
    models: Sequence[Model], weights: Sequence[float], decisions: Sequence[Array | None]
) -> Model:
    """Of one problem. The first leads."""
    members: list[Member] = []
    encoders, first_encoder = list(models[0].card.encoders), 0
    for model, weight in zip(models, weights, strict=True):
        if list(model.card.encoders) != encoders[first_encoder:]:
            first_encoder = len(encoders)
            encoders += model.card.encoders
        for member in model.card.members:
            encoder = None if member.encoder is None else first_encoder + member.encoder
            changed = {"weight": member.weight * weight, "encoder": encoder}
            members.append(member.model_copy(update=changed))
    card = models[0].card.model_copy(
        update={"members": tuple(members), "encoders": tuple(encoders)}
    )
    states = nest([state for model in models for state in model.states])
    return Model(card, states | Model.decision_state(decisions), models[0].context)
