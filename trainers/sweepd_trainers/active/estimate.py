"""A model's accuracy on the target, from how it fares on a few rows that were not drawn at random.

The share of those rows that it gets right would mislead, since the doubtful ones were asked. So
the chance that a row is right is taken as logistic in the model's confidence, with an intercept
and a slope that the labels settle, and is then averaged over the rows that have no label.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, logit

from sweepd_trainers.contract import Array

CENTRE = 1.5
"""The log odds of confidence at which the intercept stands."""
INTERCEPT, INTERCEPT_DEVIATION = 1.7, 1.3
SLOPE, SLOPE_DEVIATION = 1.2, 0.55
"""Their Gaussian priors."""
UNLIKE = 1.5
"""Over the root of the labels' number: the log odds by which the other rows may differ besides."""
LEVELS = 24
DRAWS = 4000


@dataclass(frozen=True)
class Checked:
    """One pair's answers, each made without the row's own label."""

    confidence: Array
    """The probability of each test row's answer."""
    given: Array
    """The rows that have a label."""
    right: Array
    """Of each of those."""
    index: Array
    """Their positions in the data set, by which pairs that share them are told."""


def accuracy(pairs: Sequence[Checked]) -> tuple[float, float, float]:
    """The mean over the pairs, and its 95% interval. On a small target the rows that are left
    are easier than those that were asked, so the interval is made to hold for them alone too."""
    rng = np.random.default_rng(0)
    odds = [logit(pair.confidence.clip(0.02, 0.995)) - CENTRE for pair in pairs]
    labelled = np.concatenate([own[pair.given] for own, pair in zip(odds, pairs, strict=True)])
    right = np.concatenate([pair.right for pair in pairs])
    index = np.concatenate([pair.index for pair in pairs])
    _, row, repeats = np.unique(index, return_inverse=True, return_counts=True)
    informed = _draws(labelled, right, 1 / repeats[row], rng)
    informed[0] += rng.normal(0, UNLIKE / np.sqrt(len(repeats)), DRAWS)
    uninformed = _draws(labelled[:0], right[:0], labelled[:0], rng)
    overall, unlabelled = np.zeros((2, DRAWS))
    for own, pair in zip(odds, pairs, strict=True):
        intercept, slope = informed if len(pair.given) else uninformed
        rest, count = np.sort(np.delete(own, pair.given)), np.zeros(DRAWS)
        for level in np.array_split(rest, min(LEVELS, len(rest))) if len(rest) else ():
            count += rng.binomial(len(level), expit(intercept + slope * level.mean()))
        overall += (count + pair.right.sum()) / len(own)
        unlabelled += count / len(rest) if len(rest) else pair.right.mean()
    ends = np.quantile([overall, unlabelled], [0.025, 0.975], axis=1) / len(pairs)
    low, high = float(ends[0].min()), float(ends[1].max())
    return float(np.clip(overall.mean() / len(pairs), low, high)), low, high


def _draws(odds: Array, right: Array, weight: Array, rng: np.random.Generator) -> Array:
    """Intercepts and slopes from their posterior, which is worked out on a grid."""
    grid = np.stack(np.meshgrid(np.linspace(-5, 5, 201), np.linspace(-4, 4, 33))).reshape(2, -1)
    values = np.array(
        [INTERCEPT + INTERCEPT_DEVIATION * grid[0], SLOPE + SLOPE_DEVIATION * grid[1]]
    )
    belief = -np.square(grid).sum(axis=0) / 2
    cells, cell = np.unique(np.stack([odds.round(1), right]), axis=1, return_inverse=True)
    for (level, correct), count in zip(cells.T, np.bincount(cell, weight), strict=True):
        belief += count * log_expit((2 * correct - 1) * (values[0] + values[1] * level))
    chances = np.exp(belief - belief.max())
    return values[:, rng.choice(len(chances), DRAWS, p=chances / chances.sum())]
