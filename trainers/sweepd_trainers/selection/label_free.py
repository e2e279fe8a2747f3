"""Scoring an adapted classifier without target labels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sweepd_spaces import Params
from sweepd_trainers.contract import Array, Trainer, TrainingData

Fit = Callable[[Params, TrainingData], Trainer[Any]]

ROWS = 2000


def score(trainer: Trainer[Any], defaults: Params, fit: Fit) -> float:
    """The evidence that `trainer` beats `defaults`, less a margin; the defaults score 0.

    `fit` trains the same method on other parameters or data.
    """
    if trainer.params.active() == defaults.active():
        return 0.0
    data, cache, classes = trainer.data, trainer.context.cache, trainer.shape.classes
    rows, witness = cache.get((data.key, "witness"), lambda: _witness(data, classes))
    baseline = cache.get(
        (data.key, "baseline", defaults.model_dump_json()),
        lambda: fit(defaults, data).predict_target().argmax(axis=1),
    )
    labels = trainer.predict_target().argmax(axis=1)
    at = np.arange(len(rows))
    gain = witness[at, labels[rows]] - witness[at, baseline[rows]]
    return float(gain.mean() - 2 * gain.std() / np.sqrt(len(gain)) - 0.01)


def _witness(data: TrainingData, classes: int) -> tuple[Array, Array]:
    """Some target rows, and their classes by a kernel ridge fit to the source, one-hot."""
    assert data.target is not None
    random = np.random.default_rng(0)
    labelled, rows = (random.permutation(len(x))[:ROWS] for x in (data.x, data.target))
    source, target = _unit(data.x[labelled]), _unit(data.target[rows])
    eye = np.eye(classes)
    fitted = np.linalg.solve(
        np.exp(source @ source.T - 1) + 0.1 * np.eye(len(source)), eye[data.y[labelled]]
    )
    return rows, eye[(np.exp(target @ source.T - 1) @ fitted).argmax(axis=1)]


def _unit(x: Array) -> Array:
    x = x.reshape(len(x), -1).astype(np.float32)
    x = (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-6)
    return x / (np.linalg.norm(x, axis=1, keepdims=True) + 1e-6)
