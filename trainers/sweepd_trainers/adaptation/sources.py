"""What several sources tell of one another. Leaving one out gives real labels to judge by."""

import numpy as np

from sweepd_trainers.adaptation.columns import z_scores
from sweepd_trainers.adaptation.preprocess import FEW_ROWS
from sweepd_trainers.baselines.logistic import solve
from sweepd_trainers.contract import Array

JUDGED = 5
"""The most sources that are left out in turn, the largest ones."""
GAIN = 0.05


def each_standardized(x: Array, source: Array, at: Array) -> Array:
    """With the columns `at` as z-scores within each source that has the rows for it."""
    z = z_scores(x)
    for rows in (source == i for i in np.flatnonzero(np.bincount(source) >= FEW_ROWS)):
        z[np.ix_(rows, at)] = z_scores(x[np.ix_(rows, at)])
    return z


def measured_differently(x: Array, y: Array, source: Array | None, at: Array) -> bool:
    """Whether those z-scores clearly help to predict a source from the rest, and never harm."""
    if source is None or ((sizes := np.bincount(source)) >= FEW_ROWS).sum() < 2:
        return False
    forms = z_scores(x), each_standardized(x, source, at)
    gains = []
    for i in np.argsort(-sizes)[: min(JUDGED, (sizes >= FEW_ROWS).sum())]:
        given, aligned = (_accuracy(z, y, source == i) for z in forms)
        if aligned < given - GAIN:
            return False
        gains.append(aligned - given)
    return bool(np.mean(gains) > GAIN)


def _accuracy(z: Array, y: Array, left_out: Array) -> float:
    slopes, bias = solve(z[~left_out], y[~left_out], y.max() + 1)
    return float(((z[left_out] @ slopes + bias).argmax(axis=1) == y[left_out]).mean())
