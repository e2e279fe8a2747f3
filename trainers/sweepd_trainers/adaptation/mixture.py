"""A Gaussian mixture that is fitted to the source's classes and then moved to the target by EM.

It estimates the target's class shares, which the kernel methods take to be the source's.
"""

from dataclasses import dataclass

import numpy as np

from sweepd_trainers.adaptation.columns import moments
from sweepd_trainers.calibration import softmax
from sweepd_trainers.contract import Array

CLUSTER_ROWS = 12
"""A class gets no more than one cluster for this many rows."""
STEPS = 15
"""Of EM, in each of its two phases."""


@dataclass(frozen=True)
class Mixture:
    """Clusters with one covariance, so that their logits are linear in a row."""

    slopes: Array
    bias: Array
    classes: Array
    """(clusters, classes): one-hot."""

    def probabilities(self, x: Array) -> Array:
        return softmax(x @ self.slopes + self.bias) @ self.classes


def follow(
    source: Array, labels: Array, target: Array, classes: int, clusters: int, rescale: bool
) -> tuple[Mixture, float]:
    """The mixture for the target's rows, and the source's own mixture's accuracy on the source.

    With `rescale`, the target's columns may each have another gain and offset. A first phase then
    estimates these along with the shares; only after it may single clusters move.
    """
    source, x = source.astype(np.float64), target.astype(np.float64)
    cluster_of, class_of = _cluster(source, labels, clusters)
    members = np.eye(len(class_of))[cluster_of]
    source_shares = members.mean(axis=0)
    source_means = members.T @ source / members.sum(axis=0)[:, None]
    source_spread = _scatter(source, members, source_means)
    to_classes = np.eye(classes)[class_of]
    means, spread, shares = source_means, source_spread, source_shares
    known = Mixture(*_logits(means, spread, shares), to_classes).probabilities(source)
    mean, deviation = moments(x)
    gain, offset = np.ones_like(mean), np.zeros_like(mean)
    for step in range(0 if rescale else STEPS, 2 * STEPS):
        if rescale:  # to the moments that the source would have, given the target's shares
            centre = shares @ source_means
            variance = shares @ (source_means - centre) ** 2 + source_spread.diagonal()
            gain = np.sqrt(variance) / deviation
            offset = centre - gain * mean
            x = target * gain + offset
        slopes, bias = _logits(means, spread, shares)
        members = softmax(x @ slopes + bias)
        sizes = members.sum(axis=0)[:, None]
        pull = 0.05 if rescale else 0.3
        shares = (1 - pull) * members.mean(axis=0) + pull * source_shares
        if step >= STEPS:
            anchor = 0.4 * sizes + 2  # the source's mean counts for this many rows
            means = (members.T @ x + anchor * source_means) / (sizes + anchor)
            spread = (source_spread + _scatter(x, members, means)) / 2
    mixture = Mixture(gain[:, None] * slopes, bias + offset @ slopes, to_classes)
    return mixture, float((known.argmax(axis=1) == labels).mean())


def _scatter(x: Array, members: Array, means: Array) -> Array:
    """The covariance within clusters, drawn towards its diagonal so that it can be inverted."""
    cross = (members.T @ x).T @ means
    within = (x.T @ x - cross - cross.T + (means.T * members.sum(axis=0)) @ means) / len(x)
    return 0.85 * within + np.diag(0.15 * within.diagonal() + 1e-3 * x.var(axis=0).mean() + 1e-9)


def _logits(means: Array, spread: Array, shares: Array) -> tuple[Array, Array]:
    slopes = np.linalg.solve(spread, means.T)
    return slopes, np.log(shares) - (means.T * slopes).sum(axis=0) / 2


def _cluster(x: Array, labels: Array, most: int) -> tuple[Array, Array]:
    """Each row's cluster, and each cluster's class."""
    cluster_of = np.zeros(len(x), int)
    class_of: list[int] = []
    for label in np.unique(labels):
        rows = labels == label
        parts = _divide(x[rows], min(most, rows.sum() // CLUSTER_ROWS))
        cluster_of[rows] = len(class_of) + parts
        class_of += [label] * (parts.max() + 1)
    return cluster_of, np.array(class_of)


def _divide(x: Array, count: int) -> Array:
    """k-means that halves its widest cluster in turn, so that it needs no random start."""
    parts = np.zeros(len(x), int)
    for new in range(1, count):
        spreads = [(parts == i).sum() * x[parts == i].var(axis=0).sum() for i in np.unique(parts)]
        rows = np.flatnonzero(parts == np.argmax(spreads))
        centred = x[rows] - x[rows].mean(axis=0)
        parts[rows[centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0]] = new
        for _ in range(5):
            means = np.stack([x[parts == i].mean(axis=0) for i in np.unique(parts)])
            nearest = (x @ means.T - (means**2).sum(axis=1) / 2).argmax(axis=1)
            parts = np.unique(nearest, return_inverse=True)[1]
    return parts
