"""From any trainer's class scores to probabilities, and from those to decisions."""

import numpy as np
from pydantic import BaseModel, ConfigDict

from sweepd_spaces.metrics import METRICS
from sweepd_trainers.contract import Array
from sweepd_trainers.metrics import Scorer, rows_by_task

BIAS_ROWS = 15
"""Held-out rows for each class, under which a bias for each would only fit their noise."""
BIAS_PRECISION = 0.25
"""Of the Gaussian prior on each bias."""
LEAST_SPREAD = 0.01
"""Of the logits of scores that tell nothing. They keep their order, and so their answers."""
FITTED_VALUES = 200_000
"""Rows times classes beyond which a sample of the rows serves."""


def softmax(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


class Calibration(BaseModel):
    """softmax(scale × scores + bias): temperature scaling, with a bias if answers may move."""

    model_config = ConfigDict(frozen=True)

    scale: float = 1.0
    bias: tuple[float, ...] | None = None
    log: bool = False
    """The trainer's scores are probabilities already, so their logarithms are scaled."""

    def probabilities(self, scores: Array) -> Array:
        logits = self.scale * _logits(scores, self.log)
        return softmax(logits if self.bias is None else logits + self.bias)


def _logits(scores: Array, log: bool) -> Array:
    scores = np.asarray(scores, np.float64)
    return np.log(np.maximum(scores, 0) + 1e-4) if log else scores


def calibrate(scores: Array, truth: Array, biased: bool = False) -> Calibration:
    """The calibration of least log loss. `truth` is class indices, or (rows, classes) shares."""
    classes = scores.shape[1]
    log = bool(scores.min(initial=0) >= 0 and np.abs(scores.sum(axis=1) - 1).max(initial=0) < 1e-4)
    rows = np.flatnonzero(truth >= 0) if truth.ndim == 1 else np.arange(len(truth))
    rows = _sample(rows, classes)
    if not len(rows):
        return Calibration(log=log)
    logits = _logits(scores[rows], log)
    logits = logits - logits.mean(axis=1, keepdims=True)
    if (spread := float(logits.std())) < 1e-12:
        logits, spread = 0 * logits, 1.0
    shares = truth[rows] if truth.ndim == 2 else truth[rows, None] == np.arange(classes)
    # As Platt does: rows that are all answered rightly are no ground for certainty.
    doubt = 1 / (len(rows) + 1)
    shares = (1 - doubt) * shares + doubt / classes
    biased = biased and len(rows) >= BIAS_ROWS * classes
    scale, bias = _newton(logits / spread, shares, biased)
    return Calibration(scale=scale / spread, bias=tuple(bias.tolist()) if biased else None, log=log)


def _sample(rows: Array, classes: int) -> Array:
    most = max(FITTED_VALUES // classes, 1000)
    return rows if len(rows) <= most else np.random.default_rng(0).choice(rows, most, replace=False)


def _newton(logits: Array, shares: Array, biased: bool) -> tuple[float, Array]:
    """The loss is convex in the scale and the biases."""

    def loss(scale: float, bias: Array) -> tuple[float, Array]:
        p = softmax(scale * logits + bias)
        return float(BIAS_PRECISION * bias @ bias / 2 - np.vdot(shares, np.log(p + 1e-300))), p

    scale, bias = 1.0, np.zeros(logits.shape[1])
    value, p = loss(scale, bias)
    for _ in range(50):
        centred = logits - (p * logits).sum(axis=1, keepdims=True)
        slope, curve = np.vdot(p - shares, logits), np.vdot(p * centred, centred) + 1e-9
        scale_step, bias_step = slope / curve, 0 * bias
        if biased:
            cross = (p * centred).sum(axis=0)
            square = np.diag(p.sum(axis=0) + BIAS_PRECISION) - p.T @ p
            slopes = (p - shares).sum(axis=0) + BIAS_PRECISION * bias
            alone, coupled = np.linalg.solve(square, np.stack([slopes, cross], axis=1)).T
            scale_step = (slope - cross @ alone) / max(curve - cross @ coupled, 1e-9)
            scale_step = min(scale_step, scale - LEAST_SPREAD)
            bias_step = alone - scale_step * coupled
        for length in 0.5 ** np.arange(30):
            tried = max(scale - length * scale_step, LEAST_SPREAD), bias - length * bias_step
            if (reached := loss(*tried))[0] <= value:
                break
        else:
            break
        gain, (scale, bias), (value, p) = value - reached[0], tried, reached
        if gain < 1e-4:
            break
    return float(scale), bias


def decide(probabilities: Array, task: int | Array | None, weights: Array | None) -> Array:
    """Class indices. `weights` has a row for each task, and a last for rows of no known task."""
    if weights is not None:
        last = len(weights) - 1
        probabilities = probabilities * weights[last if task is None else np.minimum(task, last)]
    return probabilities.argmax(axis=1)


def decision_weights(
    metric: str, scorer: Scorer, probabilities: Array, task: Array, tasks: int
) -> Array:
    """What `decide` needs to serve a balanced metric, from calibrated held-out probabilities.

    A rule is judged by the metric that those probabilities expect of it, and not by the rows'
    labels, which a threshold would overfit.
    """
    classes, sign = probabilities.shape[1], -1 if METRICS[metric].goal == "minimize" else 1

    def best(rows: Array) -> Array:
        p = probabilities[_sample(rows, 10 * classes)]
        shares = p.mean(axis=0) + 1e-3 / classes
        rules = [shares**-power for power in (1, 0.75, 0.5, 0.25, 0)]
        if classes == 2:
            rules += [np.array(pair) for odds in (1.3, 1.7) for pair in ((1, odds), (odds, 1))]
        # Each row stands once for each class, with its probability as weight; a rule is a task.
        answers = np.concatenate([(p * rule).argmax(axis=1).repeat(classes) for rule in rules])
        values = scorer.by_task(
            metric,
            np.arange(len(rules)).repeat(p.size),
            np.tile(np.arange(classes), len(p) * len(rules)),
            answers,
            weight=np.tile(p.ravel(), len(rules)),
        )
        return rules[max(values, key=lambda i: round(sign * values[i], 9), default=0)]

    weights = np.tile(best(np.arange(len(task))), (tasks + 1, 1))
    for i, rows in rows_by_task(task) if tasks > 1 else ():
        weights[i] = best(rows)
    return weights
