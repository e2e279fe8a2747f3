"""Predictions and embeddings as series of small queries, between which others get their turn."""

import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sweepd.scheduler.ipc import ModelFile, Predicted, Query
from sweepd.views import Embedding
from sweepd_trainers.problem import Label

BATCH_ROWS, BATCH_VALUES, BATCH_IMAGES = 4096, 2**20, 32
EMBEDDING_QUERIES = 50
"""About what an embedding costs, in queries."""


@dataclass
class Answers:
    """For all the rows of a request."""

    labels: list[Label] = field(default_factory=list)
    probabilities: list[Any] = field(default_factory=list)
    """An array for each batch, if they were asked for."""
    classes: list[Label] | None = None
    tasks: list[str | None] | None = None


def batches(rows: Any) -> list[Any]:
    """Views of an array, or of rows read from files."""
    shape = getattr(rows, "x", rows).shape
    most = BATCH_IMAGES if len(shape) > 2 else BATCH_ROWS
    size = max(1, min(most, BATCH_VALUES // math.prod(shape[1:])))
    return [rows[i : i + size] for i in range(0, len(rows), size)]


def predict(
    model: ModelFile,
    parts: Iterable[Any],
    task: str | None,
    probabilities: bool,
    domains: list[str | None] | None = None,
) -> Generator[Query, Predicted, Answers]:
    answers = Answers()
    for rows in parts:
        first = len(answers.labels)
        own = domains and domains[first : first + len(rows)]
        found = yield Query("predict", model, rows, task, first, probabilities, own)
        if found.tasks or answers.tasks:  # some rows sent as JSON may lack the column
            answers.tasks = answers.tasks or [task] * first
            answers.tasks += found.tasks or [task] * len(found.labels)
        answers.labels += found.labels
        if probabilities:
            answers.probabilities.append(found.values)
            answers.classes = found.classes
    return answers


def embed(
    model: ModelFile, groups: Sequence[tuple[Any, str]], truth: list[Label | None]
) -> Generator[Query, Any, Embedding]:
    """Of rows in groups that each have a task."""
    points, labels, tasks = [], [], []
    for rows, task in _by_batch(groups):
        found = yield Query("embed", model, rows, task)
        points.append(found.values)
        labels += found.labels
        tasks += [task] * len(found.labels)
    x, y = (yield Query("flatten", model, np.concatenate(points))).T.tolist()
    return Embedding(x=x, y=y, task=tasks, label=labels, truth=truth)


def _by_batch(groups: Sequence[tuple[Any, str]]) -> Iterator[tuple[Any, str]]:
    return ((batch, task) for rows, task in groups for batch in batches(rows))
