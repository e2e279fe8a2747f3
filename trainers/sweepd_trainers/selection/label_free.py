"""Scoring an adapted classifier without target labels."""

from collections.abc import Callable
from typing import Any

from sweepd_spaces import Params
from sweepd_trainers.contract import Trainer, TrainingData

Fit = Callable[[Params, TrainingData], Trainer[Any]]


def score(trainer: Trainer[Any], defaults: Params, fit: Fit) -> float:
    """More is better. `fit` trains the same method on other parameters or data."""
    scores = trainer.predict_target()
    return float(len(set(scores.argmax(axis=1))) / scores.shape[1])
