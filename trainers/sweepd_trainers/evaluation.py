"""Test scores: stored outputs against the labels that no trial has seen."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from sweepd_spaces.metrics import METRICS, Metric
from sweepd_trainers.contract import Array
from sweepd_trainers.metrics import Scorer, class_counts
from sweepd_trainers.outputs import Outputs
from sweepd_trainers.problem import Label, sorted_order

MOST_CONFUSED = 100
"""Classes, beyond which there is no confusion matrix."""
MOST_TASKS = 1000
"""Beyond which there are no intervals."""


@dataclass(frozen=True)
class Truth:
    row: Array
    """The ascending positions, in the data set, of the test rows that have labels."""
    y: Array
    """Positions in `classes + unseen`."""
    group: Array
    """Equal for rows that are not independent: one patient's, or copies of one row."""
    classes: tuple[Label, ...]
    """The problem's."""
    unseen: tuple[Label, ...]
    """Classes that have test rows and no training row."""
    tasks: tuple[str, ...]
    positive: int | None = None
    """The problem's."""


def evaluate(outputs: Outputs, truth: Truth, intervals: bool = True) -> dict[str, Any] | None:
    """Each metric's mean over the tasks where it is defined, and the detail behind it.

    None if no test row has a label. Metrics that need probabilities need calibrated outputs.
    """
    test = outputs.test
    if not len(rows := np.flatnonzero(np.isin(test.row, truth.row))):
        return None
    at = np.searchsorted(truth.row, test.row[rows])
    task, y, predicted = test.task[rows], truth.y[at], test.predicted[rows]
    probabilities = test.scores[rows] if outputs.calibrated else None
    scorer = Scorer(truth.classes, truth.positive)

    def measure(name: str, kept: Array | slice = slice(None)) -> dict[int, float]:
        p = None if probabilities is None else probabilities[kept]
        return scorer.by_task(name, task[kept], y[kept], predicted[kept], p)

    by_task = {name: values for name in METRICS if (values := measure(name))}
    bounds = {}
    if intervals and len(by_task["accuracy"]) <= MOST_TASKS:
        work = len(by_task["accuracy"]) * 1000 + len(rows) * len(truth.classes)
        bounds = _intervals(by_task, measure, truth.group[at], min(max(10**6 // work, 12), 100))
    return {
        **{name: fmean(values.values()) for name, values in by_task.items()},
        "per_task": {truth.tasks[i]: value for i, value in by_task["accuracy"].items()},
        "intervals": bounds,
        "rows": len(rows),
        "positive": scorer.positive,
        **_by_class(y, predicted, truth.classes + truth.unseen),
    }


def _by_class(y: Array, predicted: Array, labels: tuple[Label, ...]) -> dict[str, Any]:
    right, actual, answered = class_counts(y, predicted, classes=len(labels))
    shown = [c for c in sorted_order(labels) if actual[c] or answered[c]]
    per_class = [
        {
            "label": labels[c],
            "rows": int(actual[c]),
            "precision": float(right[c] / answered[c]) if answered[c] else None,
            "recall": float(right[c] / actual[c]) if actual[c] else None,
            "f1": float(2 * right[c] / (actual[c] + answered[c])),
        }
        for c in shown
    ]
    if len(shown) > MOST_CONFUSED:
        return {"per_class": per_class, "confusion": None}
    place, size = np.zeros(len(labels), int), len(shown)
    place[shown] = np.arange(size)
    counts = np.bincount(place[y] * size + place[predicted], minlength=size**2).reshape(size, size)
    confusion = {"labels": [labels[c] for c in shown], "counts": counts.tolist()}
    return {"per_class": per_class, "confusion": confusion}


def _intervals(
    by_task: dict[str, dict[int, float]],
    measure: Callable[[str, Array], dict[int, float]],
    group: Array,
    blocks: int,
) -> dict[str, list[float]]:
    """95% intervals, by a jackknife that leaves out one block of whole groups at a time."""
    from scipy.special import stdtrit

    unique, group = np.unique(group, return_inverse=True)
    if (blocks := min(blocks, len(unique))) < 2:
        return {}
    block = np.random.default_rng(0).permutation(len(unique))[group] % blocks
    t, intervals = float(stdtrit(blocks - 1, 0.975)), {}
    for name, values in by_task.items():
        without = [fmean((values | measure(name, block != b)).values()) for b in range(blocks)]
        variance = float(np.var(without) * (blocks - 1))
        intervals[name] = _interval(METRICS[name], fmean(values.values()), variance, t, len(unique))
    return intervals


def _interval(metric: Metric, value: float, variance: float, t: float, groups: int) -> list[float]:
    low = -math.inf if metric.low is None else metric.low
    high = math.inf if metric.high is None else metric.high
    if (low, high) != (0, 1):
        half = t * math.sqrt(variance)
        return [max(low, value - half), min(high, value + half)]
    # Wilson's, for as many rows as would give that variance: it has width even at 0 and 1.
    n = value * (1 - value) / variance if variance > 1e-20 and 0 < value < 1 else groups
    centre = (value + t**2 / (2 * n)) / (1 + t**2 / n)
    half = t * math.sqrt(value * (1 - value) / n + t**2 / (4 * n**2)) / (1 + t**2 / n)
    return [max(0.0, min(value, centre - half)), min(1.0, max(value, centre + half))]
