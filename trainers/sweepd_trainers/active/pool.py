"""What the stored trials said of one pair's target rows, and how much each is believed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sweepd_trainers.calibration import softmax
from sweepd_trainers.contract import Array
from sweepd_trainers.outputs import ClassScores, Outputs
from sweepd_trainers.problem import LearningProblem

SAMPLE = 1000
"""Unlabelled rows that stand for the target."""
MOST_KNOWN = 2000
"""Labelled rows, up to which the target's validation rows join those that were given."""
CONFIDENCE = 0.82
"""The mean top probability that each trial is given. Without labels they were calibrated to one
committee, which left those that dissent from it too timid ever to be shown right."""
LEADER = 0.5
"""The prior weight of the trial that was chosen without the labels."""
SCORE_SCALE = 0.1
"""A lower score by which the others' prior falls by e."""
NEAR_COPY = 0.03
"""Trials that differ on about this share of the rows divide one prior between them."""
PRIOR_ROWS = 4
"""How many labels the prior is worth."""
NOISE = 0.1
"""The share of labels that no trial is expected to foresee."""


@dataclass(frozen=True)
class TargetLabels:
    """Those that the user gave."""

    index: Array
    """Ascending positions in the data set."""
    y: Array
    """Positions in `LearningProblem.classes`; -1 for a class that has no training row."""
    groups: Array
    """For each row of the data set, a number that rows which are not independent share."""
    validated: frozenset[int] = frozenset()
    """The parts whose validation rows are the target's, and so are labels of it too."""


class Pool:
    """Of one part. Its rows are the part's test rows, then any validation rows of the target.

    `outputs` are the trials', the leader first, and `scores` are what ranked them.
    """

    def __init__(
        self,
        problem: LearningProblem,
        part: int,
        outputs: Sequence[Outputs],
        scores: Sequence[float],
        labels: TargetLabels,
    ) -> None:
        pair, rng = problem.parts[part], np.random.default_rng(0)
        self.index, self.tested = pair.test.index, len(pair.test.index)
        self.given = np.flatnonzero(np.isin(self.index, labels.index))
        self.known = self.given
        """The rows that have a label, which `y` holds: the given ones first."""
        self.y = labels.y[np.searchsorted(labels.index, self.index[self.given])]
        self._scores = [_of_task(each.test, part) for each in outputs]
        if part in labels.validated and all(each.held_out for each in outputs):
            assert pair.scored is not None and pair.scored.y is not None
            kept = rng.permutation(len(pair.scored.index))[: max(0, MOST_KNOWN - len(self.given))]
            self._scores = [
                np.concatenate([test, _of_task(each.held_out, part)[kept]])
                for test, each in zip(self._scores, outputs, strict=True)
                if each.held_out
            ]
            self.index = np.concatenate([self.index, pair.scored.index[kept]])
            self.known = np.concatenate([self.given, self.tested + np.arange(len(kept))])
            self.y = np.concatenate([self.y, pair.scored.y[kept]])
        shuffled = rng.permutation(self.tested)
        self.unknown = shuffled[~np.isin(shuffled, self.given)]
        """The test rows that have no label, in random order."""
        self.sample = shuffled[:SAMPLE]
        self.powers = np.ones(len(outputs))
        """To which each trial's probabilities are raised."""
        if not any(each.held_out for each in outputs):
            self.powers = np.array([_power(each[self.sample[:300]]) for each in self._scores])
            self.powers[0] = max(self.powers[0], outputs[0].calibrated)
        self.prior = _prior([each[self.sample].argmax(axis=1) for each in self._scores], scores)

    def probabilities(self, member: int, rows: Array) -> Array:
        return softmax(self.powers[member] * _log(self._scores[member][rows]))

    def mean(self, weights: Array, rows: Array) -> Array:
        return np.sum([w * self.probabilities(m, rows) for m, w in enumerate(weights) if w], axis=0)

    def likelihoods(self) -> Array:
        """(trials, known rows), of their labels. All 1 for a class that no trial knows."""
        rows, classes = np.arange(len(self.y)), self._scores[0].shape[1]
        each = [self.probabilities(m, self.known)[rows, self.y] for m in range(len(self.prior))]
        return np.where(self.y >= 0, (1 - NOISE) * np.array(each) + NOISE / classes, 1)

    def weights(self, likelihoods: Array) -> Array:
        """The mixture of trials that is likeliest under the prior, by EM."""
        weights = self.prior
        for _ in range(12):
            weights = weights * (likelihoods @ (1 / (weights @ likelihoods)))
            weights = weights + PRIOR_ROWS * self.prior
            weights /= weights.sum()
        return weights


def _of_task(scores: ClassScores, task: int) -> Array:
    return scores.scores[slice(*np.searchsorted(scores.task, [task, task + 1]))]


def _log(p: Array) -> Array:
    return np.log(p.astype(np.float64).clip(1e-38))


def _power(p: Array) -> float:
    """That which gives `CONFIDENCE`. Under a quarter, float32's rounding to 0 would show."""
    logits, low, high = _log(p), np.log(0.25), np.log(400)
    for _ in range(10):
        middle = (low + high) / 2
        timid = softmax(np.exp(middle) * logits).max(axis=1).mean() < CONFIDENCE
        low, high = (middle, high) if timid else (low, middle)
    return float(np.exp((low + high) / 2))


def _prior(answers: Sequence[Array], scores: Sequence[float]) -> Array:
    if len(scores) == 1:
        return np.ones(1)
    stacked = np.array(answers)
    copies = [np.exp(-(stacked != own).mean(axis=1) / NEAR_COPY).sum() for own in stacked[1:]]
    behind = np.abs(np.array(scores[1:]) - scores[0]) / SCORE_SCALE
    others = softmax(-(behind + np.log(copies))[None])[0]
    return np.concatenate([[LEADER], (1 - LEADER) * others])
