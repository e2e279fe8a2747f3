"""Whether two tables were measured differently, or only hold different rows of one population.

Choosing rows, by class or by a column, moves the other columns along their usual relations and
leaves the two samples adjoining. Other instruments break those relations. Nothing in unlabelled
rows can prove either, so a change of measurement is found only on strong evidence.
"""

import numpy as np
from scipy.special import ndtri

from sweepd_trainers.adaptation import columns, mixture
from sweepd_trainers.adaptation.columns import squared_distances, z_scores
from sweepd_trainers.contract import Array

APART = 3.0
"""Deviations between the domains. The two halves of one bell curve are 2.65 apart."""
APART_IF_DIVIDED = 5.0
"""The same where one column divides the domains, since a cut in it is then the simpler cause."""
FAR = 8.0
"""Deviations that no two parts of one population are apart, off its main axis."""
SAME_SHAPE = 1.5
"""The mean gap between the quantiles of z-scores, in standard errors. Chance gives about 1."""
CLEAN = 0.05
"""The share of a group's nearest neighbours that may lie outside it."""
SAME_SHARES = 0.1
"""The total variation between shares that count as the same."""
ERRORS = 3.5
"""Standard errors past which a move of one of many columns is not chance."""


def measured_differently(source: Array, y: Array, target: Array) -> str | None:
    """The evidence that it was, in words. The columns must be graded."""
    ranks = _ranks(np.concatenate([source, target]))
    n = len(source)
    dividing = np.abs(ranks[:n].mean(axis=0) - ranks[n:].mean(axis=0)) > 0.495
    divided = dividing.any()
    # Ranks over both domains straighten any curve along which one domain continues the other.
    scores = ndtri(ranks)
    if _distance(scores[:n], scores[n:], by_column=True) > (APART_IF_DIVIDED if divided else APART):
        return "the columns have moved against their usual relations"
    if not moved(source, target).any():
        return None
    if rescaled(source, target):
        return "the columns have the same shapes on other scales"
    alike = same_shape(source, target)
    if alike and _moved_alone(source, target, dividing, moved(source, target)):
        return "some columns are on other scales, and the rest have not moved with them"
    if (alike or not divided) and _groups_moved(source, y, target):
        return "the source's classes are there in the same shares, but have moved"
    return None


def rescaled(source: Array, target: Array) -> bool:
    return same_shape(source, target) and _distance(source, target, by_column=False) > FAR


def same_shape(source: Array, target: Array) -> bool:
    """Whether the columns differ by little more than a gain and an offset each."""
    levels = np.linspace(0.01, 0.99, 99)
    a, b = (np.quantile(z_scores(x), levels, axis=0) for x in (source, target))
    return bool(np.abs(a - b).mean() < SAME_SHAPE * _error(source, target))


def moved(source: Array, target: Array) -> Array:
    """The columns whose means differ by more than chance."""
    z = z_scores(np.concatenate([source, target]))
    shift = z[len(source) :].mean(axis=0) - z[: len(source)].mean(axis=0)
    return np.abs(shift) > ERRORS * _error(source, target)


def _error(source: Array, target: Array) -> float:
    """The standard error of a difference between the domains' mean z-scores."""
    return float(np.sqrt(1 / len(source) + 1 / len(target)))


def _ranks(x: Array) -> Array:
    """Between 0 and 1, and equal for equal values."""
    ranks = np.empty(x.shape)
    for j, column in enumerate(x.T):
        _, place, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks[:, j] = (counts.cumsum() - counts / 2)[place] / len(x)
    return ranks


def _distance(source: Array, target: Array, by_column: bool) -> float:
    """The Mahalanobis distance of the means, less chance and what choosing rows would explain:
    a move along the main axis and, if `by_column`, along the regression on any one column."""
    centred = np.concatenate([x - x.mean(axis=0) for x in (source, target)])
    deviation = columns.moments(centred)[1]
    axes, variances, rank = columns.whitening(centred / deviation)
    shift = (target.mean(axis=0) - source.mean(axis=0)) / deviation @ axes / np.sqrt(variances)
    shift, regressions = shift[:-1], (axes * np.sqrt(variances))[:, :-1]
    lengths = np.square(regressions).sum(axis=1) + 1e-12
    explained = (np.square(regressions @ shift) / lengths).max() if by_column else 0
    # With few rows for its columns, a sample's covariance makes every distance look longer.
    inflation = max(1 - rank / len(centred), 0)
    chance = rank * _error(source, target) ** 2
    return float(np.sqrt(max((shift @ shift - explained) * inflation - chance, 0)))


def _groups_moved(source: Array, y: Array, target: Array) -> bool:
    """Whether the target, once rescaled, falls into clean groups that match the source's classes,
    while the source's own boundaries would cut through them."""
    y = np.unique(y, return_inverse=True)[1]
    shares = np.bincount(y) / len(y)
    source, target = z_scores(source), z_scores(target, source)
    if crossing(source, y) > CLEAN:
        return False
    unmoved = mixture.follow(source, y, source, len(shares), 1, rescale=False)[0]
    given = unmoved.probabilities(target).argmax(axis=1)
    for rescale in (True, False):
        moved = mixture.follow(source, y, target, len(shares), 1, rescale)[0]
        found = moved.probabilities(target).argmax(axis=1)
        counts = np.bincount(found, minlength=len(shares))
        if (
            counts.min() >= 10
            and np.abs(counts / len(found) - shares).sum() / 2 < SAME_SHARES
            and (given != found).mean() > 0.01
            and crossing(z_scores(target), found) < CLEAN
        ):
            return True
    return False


def _moved_alone(source: Array, target: Array, divided: Array, moved: Array) -> bool:
    """Whether only the dividing columns moved, though others usually move with them."""
    if not divided.any() or divided.all() or moved[~divided].any():
        return False
    z = np.concatenate([z_scores(source), z_scores(target)])
    slopes = np.linalg.lstsq(z[:, divided], z[:, ~divided], rcond=0.1)[0]
    shift = z_scores(target, source).mean(axis=0)[divided].clip(-FAR, FAR)
    return bool(np.abs(shift @ slopes).max() > 3 * ERRORS * _error(source, target))


def crossing(x: Array, groups: Array, by_row: bool = False) -> float:
    """The share of a row's 5 nearest that lie in another group, as a mean over rows or else over
    groups. In the second sense a single group shows no gap at all, and gets 1."""
    groups = np.unique(groups, return_inverse=True)[1]
    if not groups.any():
        return float(not by_row)
    axes, variances, _ = columns.whitening(columns.class_means(x, groups)[1])
    x = (x @ axes / np.sqrt(variances)).astype(np.float32)
    distances = squared_distances(x, x)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argpartition(distances, 5, axis=1)[:, :5]
    outside = (groups[nearest] != groups[:, None]).mean(axis=1)
    return float(np.mean(outside if by_row else np.bincount(groups, outside) / np.bincount(groups)))
