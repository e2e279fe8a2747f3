"""Statistics of columns that the diagnosis and the simple classifiers share."""

import numpy as np

from sweepd_spaces.adaptation_params import RARE
from sweepd_trainers.contract import Array

RIDGE = 0.02
"""The variance, as a share of a column's own, under which a direction counts as noise."""


def flat(x: Array) -> Array:
    return x.reshape(len(x), int(np.prod(x.shape[1:]))).astype(np.float32, copy=False)


def like_words(x: Array) -> bool:
    """Whether nearly all values are 0. The commonest words then say least of a text's class."""
    return x.ndim == 2 and bool(np.count_nonzero(x) < (1 - RARE) * x.size)


def graded(*domains: Array) -> Array:
    """The columns with over three values in every domain. A category's column has no units."""
    found = np.ones(domains[0].shape[1], bool)
    for x in domains:
        inner = (x > x.min(axis=0)) & (x < x.max(axis=0))
        found &= x.min(axis=0, where=inner, initial=np.inf) < x.max(0, where=inner, initial=-np.inf)
    return found


def moments(x: Array) -> tuple[Array, Array]:
    """Each column's mean and deviation. A constant one's is infinite, so its z-scores are 0."""
    mean, deviation = x.mean(axis=0, dtype=np.float64), x.std(axis=0, dtype=np.float64)
    return mean, np.where(deviation > np.maximum(2e-7 * np.abs(mean), 1e-37), deviation, np.inf)


def z_scores(x: Array, by: Array | None = None) -> Array:
    mean, deviation = moments(x if by is None else by)
    return (x - mean) / deviation


def class_means(x: Array, y: Array) -> tuple[Array, Array]:
    """Of the classes that have rows; and each row less its class's mean."""
    index = np.unique(y, return_inverse=True)[1]
    members = np.eye(index.max() + 1, dtype=x.dtype)[index]
    means = members.T @ x / members.sum(axis=0)[:, None]
    return means, x - means[index]


def whitening(centred: Array) -> tuple[Array, Array, float]:
    """The principal axes of z-scores, the main one last; their variances with `RIDGE` added; and
    the number of axes that rise above it."""
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    variances = variances.clip(min=0)
    return axes, variances + RIDGE, float((variances / (variances + RIDGE)).sum())


def unexplained(vector: Array, directions: Array) -> float:
    """The squared length of what is left of a vector outside the span of the rows `directions`."""
    weights = np.linalg.lstsq(directions.T, vector, rcond=1e-5)[0]
    return float(np.square(vector - weights @ directions).sum())


def squared_distances(a: Array, b: Array) -> Array:
    return (np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T).clip(min=0)


def principal_axes(centred: Array, count: int) -> Array:
    """The leading ones in columns, the main one last, by subspace iteration."""
    basis = np.random.default_rng(0).standard_normal((centred.shape[1], 2 * count), np.float32)
    for _ in range(4):
        basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    x = (centred @ basis).astype(np.float64)
    return basis @ np.linalg.eigh(x.T @ x)[1][:, -count:].astype(np.float32)
