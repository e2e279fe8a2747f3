"""Scoring an adapted classifier without target labels.

A committee's vote stands in for the labels. A configuration's score is the accuracy that it gains
over the defaults by that vote, less what is in doubt. The committee is the same for every trial,
so a sampler that exploits the score can do no worse than to copy the committee.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from sweepd_spaces import Params
from sweepd_trainers.adaptation.base import ShallowTrainer
from sweepd_trainers.cache import Cache
from sweepd_trainers.contract import Array, Trainer, TrainingData
from sweepd_trainers.selection.committee import Committee, convene
from sweepd_trainers.selection.sample import sample

Fit = Callable[[Params, TrainingData], Trainer[Any]]

ERRORS = 0.5
"""Standard errors over the target's rows that a gain must exceed."""
DISSENT = 0.2
"""The same in standard deviations over the committee's members."""
MARGIN = 0.002
"""And a gain that is not worth leaving the defaults for."""
UNSEEN = 0.15
"""The vote that the defaults get if the committee saw next to none of the rows that they saw."""

_kept: WeakKeyDictionary[Cache, Cache] = WeakKeyDictionary()
"""Votes are small and costly; in a worker's own cache, a trial's kernels would push them out."""


@dataclass(frozen=True)
class _Jury:
    committee: Committee
    rows: Array
    """The target rows that it voted on."""
    seen: float
    """The share of all rows that it was fitted to."""


def score(trainer: Trainer[Any], defaults: Params, fit: Fit) -> float:
    """The evidence that `trainer` beats `defaults`, which score 0; above 0 it is enough.

    `fit` trains the same method on other parameters or data.
    """
    data, context = trainer.data, trainer.context
    kept = _kept.setdefault(context.cache, Cache())
    labels = trainer.predict_target().argmax(axis=1)
    is_default = trainer.params.active() == defaults.active()
    shallow = isinstance(trainer, ShallowTrainer)
    # A shallow method has one step and no seed, so its own run of the defaults is the baseline.
    baseline_key = data.key, type(trainer), defaults.model_dump_json(), shallow or context.seed
    reference = cache(lambda: trainer if is_default and shallow else fit(defaults, data))
    baseline = kept.get(baseline_key, lambda: reference().predict_target().argmax(axis=1))
    if is_default and np.array_equal(labels, baseline):
        return 0.0
    # Against a network that learns from images, a committee on the pixels would be a poor judge.
    embedded = data.x.ndim > 2 and not shallow
    jury = kept.get(
        ("jury", baseline_key if embedded else data.key),
        lambda: _jury(trainer, reference() if embedded else None),
    )
    return _evidence(jury, labels[jury.rows], baseline[jury.rows])


def _jury(trainer: Trainer[Any], network: Trainer[Any] | None) -> _Jury:
    data, rows = sample(trainer.data)
    assert data.target is not None and trainer.data.target is not None
    seen = (len(data.x) + len(rows)) / (len(trainer.data.x) + len(trainer.data.target))
    if network is not None:
        source, target = (network.embed(x).astype(np.float32) for x in (data.x, data.target))
        data = TrainingData(source, data.y, data.task, target)
    return _Jury(convene(data, trainer.shape.classes, trainer.context), rows, seen)


def _evidence(jury: _Jury, labels: Array, baseline: Array) -> float:
    votes, weights = jury.committee.votes, jury.committee.weights
    at = np.arange(len(labels))
    gains = votes[:, at, labels].astype(np.float64) - votes[:, at, baseline]
    by_row, by_member = weights @ gains, gains.mean(axis=1)
    gain = by_row.mean()
    doubt = (
        ERRORS * by_row.std() / np.sqrt(len(labels))
        + DISSENT * np.sqrt(weights @ (by_member - gain) ** 2)
        + UNSEEN * (1 - jury.seen) * (labels != baseline).mean()
    )
    return float(gain - doubt - MARGIN)
