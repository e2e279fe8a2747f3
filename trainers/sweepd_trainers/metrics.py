"""The functions that `sweepd_spaces.metrics` declares, and their use on the rows of many tasks.

They take what scikit-learn's take and give the same values, at a small part of its cost a call,
since they run for every task at every step. Each gives NaN where the labels leave it undefined.
"""

import math
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from sweepd_spaces.metrics import METRICS
from sweepd_trainers.contract import Array
from sweepd_trainers.problem import Label, sorted_order

LEAST_PROBABILITY = 1e-15


def accuracy(truth: Array, predicted: Array, sample_weight: Array | None = None) -> float:
    return _mean(truth == predicted, sample_weight)


def balanced_accuracy(truth: Array, predicted: Array, sample_weight: Array | None = None) -> float:
    """The mean recall of the classes that have rows."""
    right, actual, _ = class_counts(truth, predicted, sample_weight)
    return _mean(right[actual > 0] / actual[actual > 0])


def macro_f1(truth: Array, predicted: Array, sample_weight: Array | None = None) -> float:
    """The mean F1 of the classes that have rows."""
    right, actual, answered = class_counts(truth, predicted, sample_weight)
    return _mean(2 * right[actual > 0] / (actual + answered)[actual > 0])


def binary_f1(truth: Array, predicted: Array, sample_weight: Array | None = None) -> float:
    """The F1 of class 1."""
    right, actual, answered = class_counts(truth, predicted, sample_weight, classes=2)
    return float(2 * right[1] / (actual[1] + answered[1])) if actual[1] else math.nan


def auc(truth: Array, probabilities: Array, sample_weight: Array | None = None) -> float:
    """The mean, over the classes that have rows, of each one's AUC against the rest."""
    weight = np.ones(len(truth)) if sample_weight is None else sample_weight
    present = np.flatnonzero(np.bincount(truth, weight))
    if len(present) < 2:
        return math.nan
    if probabilities.shape[1] == 2:
        present = present[1:]
    return _mean(np.array([_area(truth == c, probabilities[:, c], weight) for c in present]))


def log_loss(truth: Array, probabilities: Array, sample_weight: Array | None = None) -> float:
    given = probabilities[np.arange(len(truth)), truth].astype(np.float64)
    return _mean(-np.log(np.maximum(given, LEAST_PROBABILITY)), sample_weight)


def class_counts(
    truth: Array, predicted: Array, weight: Array | None = None, classes: int = 0
) -> tuple[Array, Array, Array]:
    """For each class: its rows that were found, its rows, and the rows that were given it."""
    classes = max(classes, truth.max(initial=0) + 1, predicted.max(initial=0) + 1)
    right = truth == predicted
    return (
        np.bincount(truth, right if weight is None else right * weight, classes),
        np.bincount(truth, weight, classes),
        np.bincount(predicted, weight, classes),
    )


def _area(positive: Array, scores: Array, weight: Array) -> float:
    rank = np.unique(scores, return_inverse=True)[1]
    above, below = np.bincount(rank, weight * positive), np.bincount(rank, weight * ~positive)
    return float(above @ (np.cumsum(below) - below / 2) / (above.sum() * below.sum()))


def _mean(values: Array, weight: Array | None = None) -> float:
    total = len(values) if weight is None else weight.sum()
    return (
        float((values.sum() if weight is None else values @ weight) / total) if total else math.nan
    )


@cache
def _function(name: str, binary: bool) -> Callable[..., float]:
    metric = METRICS[name]
    return pkgutil.resolve_name(str((binary and metric.binary_function) or metric.function))


def rows_by_task(task: Array) -> Iterator[tuple[int, Array]]:
    """Each task that has rows, and their positions."""
    order = np.argsort(task, kind="stable")
    tasks, starts = np.unique(task[order], return_index=True)
    return zip(tasks.tolist(), np.split(order, starts[1:]), strict=False)


class Scorer:
    """Measures answers that are given as positions in `classes`, whatever their order.

    A metric's function sees the classes sorted, but that of two the `positive` one is last.
    A true class that is not among them, -1 or a position past the end, is one that is never found.
    """

    def __init__(self, classes: Sequence[Label], positive: int | None = None) -> None:
        self._order = np.array(
            sorted_order(classes) if positive is None else [1 - positive, positive]
        )
        self.positive = classes[self._order[1]] if len(classes) == 2 else None
        self._rank = np.argsort(self._order)

    def value(
        self,
        name: str,
        truth: Array,
        predicted: Array,
        probabilities: Array | None = None,
        weight: Array | None = None,
    ) -> float | None:
        """None where the metric is undefined, or needs probabilities and has none."""
        task = np.zeros(len(truth), int)
        return self.by_task(name, task, truth, predicted, probabilities, weight).get(0)

    def by_task(
        self,
        name: str,
        task: Array,
        truth: Array,
        predicted: Array,
        probabilities: Array | None = None,
        weight: Array | None = None,
    ) -> dict[int, float]:
        """The value for each task where there is one."""
        known = len(self._order)
        truth = np.where(truth < 0, known, truth)
        truth = np.where(truth < known, self._rank[np.minimum(truth, known - 1)], truth)
        if METRICS[name].needs == "labels":
            answers = self._rank[predicted]
        elif probabilities is None:
            return {}
        else:
            answers = probabilities[:, self._order]
            if (unseen := truth.max(initial=0) + 1 - known) > 0:
                answers = np.pad(answers, [(0, 0), (0, unseen)])
        function, values = _function(name, known == 2), {}
        for i, rows in rows_by_task(task):
            weights = {} if weight is None else {"sample_weight": weight[rows]}
            if math.isfinite(value := float(function(truth[rows], answers[rows], **weights))):
                values[i] = value
        return values
