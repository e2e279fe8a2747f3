"""A Gaussian process on the target that corrects a model's log probabilities to a few labels.

    log p′(c | x) = TRUST · log p(c | x) + f_c(x) + constant

Each f_c has the same covariance: a constant (other class shares), a linear kernel on the features
(a tilted boundary), and Gaussian kernels on p and on p with the features (rows that the model
answers alike, and lie close, are wrong alike). f is the mode of the posterior.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from sweepd_trainers.calibration import softmax
from sweepd_trainers.contract import Array, State

TRUST = 1.2
FLOOR = 0.03
"""The share of p that is spread evenly, so that labels can overrule a model that is sure."""
CONSTANT, LINEAR, ALIKE, ALIKE_AND_CLOSE = 0.64, 1.0, 1.0, 2.25
"""The kernels' variances."""
ANSWER_SHARPNESS, FEATURE_SHARPNESS = 2.0, 0.8
WIDE = 200
"""Past so many columns of one unit, rows are like images or texts: their direction counts."""
MIXED_UNITS = 200
"""The largest deviation of a column over the median one."""
MOST_COLUMNS = 4096
OUTLYING = 4.0
"""Deviations, at which a column is cut off."""


@dataclass(frozen=True)
class Scaling:
    """Centres the target's rows, and gives them a mean squared length of 1."""

    columns: Array
    unit: Array
    """One boolean: whether rows are first square-rooted and given length 1."""
    mean: Array
    gain: Array
    limit: Array

    @classmethod
    def fit(cls, x: Array) -> Self:
        x = _flat(x)
        spread = x.std(axis=0, dtype=np.float64) * (np.ptp(x, axis=0) > 0)
        columns = np.sort(np.argsort(-spread, kind="stable")[:MOST_COLUMNS])
        columns = columns[spread[columns] > 0] if spread.any() else columns[:1]
        spread = spread[columns]
        unit = len(columns) > WIDE and spread.max() < MIXED_UNITS * np.median(spread)
        x = _directions(x[:, columns]) if unit else x[:, columns].astype(np.float64)
        gain = np.ones(len(columns)) if unit or not spread.any() else 1 / spread
        limit = np.inf if unit else OUTLYING
        z = ((x - x.mean(axis=0)) * gain).clip(-limit, limit)
        length = np.sqrt(np.square(z).sum(axis=1).mean()) or 1.0
        return cls(
            columns, np.array([unit]), x.mean(axis=0), gain / length, np.array([limit / length])
        )

    def __call__(self, x: Array) -> Array:
        x = _flat(x)[:, self.columns]
        z = ((_directions(x) if self.unit[0] else x) - self.mean) * self.gain
        return z.clip(-self.limit, self.limit).astype(np.float32)


def _flat(x: Array) -> Array:
    return x.reshape(len(x), int(np.prod(x.shape[1:])))


def _directions(x: Array) -> Array:
    x = np.copysign(np.sqrt(np.abs(x), dtype=np.float32), x)
    return x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-12)


def covariance(z: Array, p: Array, other_z: Array, other_p: Array) -> Array:
    """Between two sets of rows, from their scaled features and their class probabilities."""

    def gaussian(a: Array, b: Array, products: Array, sharpness: float) -> Array:
        distances = np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * products
        return np.exp(-sharpness * distances.clip(0, 40))

    alike = gaussian(p, other_p, p @ other_p.T, ANSWER_SHARPNESS)
    close = gaussian(z, other_z, products := z @ other_z.T, FEATURE_SHARPNESS)
    return CONSTANT + LINEAR * products + alike * (ALIKE + ALIKE_AND_CLOSE * close)


@dataclass(frozen=True)
class Correction:
    z: Array
    """The labelled rows' scaled features."""
    p: Array
    """Their probabilities before the correction."""
    coefficients: Array

    @classmethod
    def fit(cls, z: Array, p: Array, y: Array) -> Self:
        """Rows of a class that the model lacks, -1 in `y`, are passed over."""
        from scipy import linalg, optimize

        z, p, y = z[y >= 0], p[y >= 0].astype(np.float32), y[y >= 0]
        if not len(y):
            return cls(z, p, p)
        exact = z.astype(np.float64), p.astype(np.float64)
        root = np.linalg.cholesky(covariance(*exact, *exact) + 1e-4 * np.eye(len(y)))
        offset, rows = _logits(p), np.arange(len(y))

        def loss(flat: Array) -> tuple[float, Array]:
            errors = softmax(offset + root @ flat.reshape(p.shape))
            value = flat @ flat / 2 - np.log(errors[rows, y] + 1e-300).sum()
            errors[rows, y] -= 1
            return value, flat + (root.T @ errors).ravel()

        options = {"maxiter": 100, "ftol": 1e-7}
        found = optimize.minimize(
            loss, np.zeros(p.size), jac=True, method="L-BFGS-B", options=options
        )
        return cls(z, p, linalg.solve_triangular(root.T, found.x.reshape(p.shape)))

    def __call__(self, z: Array, p: Array) -> Array:
        shared = covariance(z, p.astype(np.float32), self.z, self.p)
        return softmax(_logits(p) + shared @ self.coefficients)


def _logits(p: Array) -> Array:
    return TRUST * np.log((1 - FLOOR) * p.astype(np.float64) + FLOOR / p.shape[1])


def to_state(scaling: Scaling, correction: Correction) -> State:
    return vars(scaling) | vars(correction)


def corrected(state: State, x: Array, p: Array) -> Array:
    """By what `to_state` gave, of rows as a trainer takes them and their probabilities."""
    scaling, correction = (
        kind(*(state[field.name] for field in fields(kind))) for kind in (Scaling, Correction)
    )
    assert isinstance(scaling, Scaling) and isinstance(correction, Correction)
    blocks = [slice(start, start + 2048) for start in range(0, max(len(x), 1), 2048)]
    return np.concatenate([correction(scaling(x[block]), p[block]) for block in blocks])
