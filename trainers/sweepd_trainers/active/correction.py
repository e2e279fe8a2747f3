"""A Gaussian process on the target that corrects a model's log probabilities to a few labels.

    log p′(c | x) = trust · log p(c | x) + f_c(x) + constant

Each f_c has the same covariance: a constant (other class shares), a linear kernel on the features
(a tilted boundary), and Gaussian kernels on p and on p with the features (rows that the model
answers alike, and lie close, are wrong alike). f is the mode of the posterior. It is fitted under
two beliefs about the model, which count by their evidence under Laplace's approximation.
"""

from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from sweepd_trainers.calibration import softmax
from sweepd_trainers.contract import Array, State


class Belief(NamedTuple):
    trust: float
    linear: float
    alike_and_close: float
    """With `linear`, the variances of those kernels."""


BELIEFS = Belief(1.2, 1.0, 2.25), Belief(0.3, 6.25, 1.0)
"""That the model is right but for some regions, and that its boundary lies elsewhere. Model files
rest on these and on the next three lines."""
CONSTANT, ALIKE = 0.64, 1.0
ANSWER_SHARPNESS, FEATURE_SHARPNESS = 2.0, 0.8
FLOOR = 0.03
"""The share of p that is spread evenly, so that labels can overrule a model that is sure."""
EVIDENCE_WORK = 5e7
"""Classes times the cube of the rows, beyond which some of the rows weigh the beliefs."""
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


def covariances(z: Array, p: Array, other_z: Array, other_p: Array) -> list[Array]:
    """Under each belief, between two sets of rows given by scaled features and probabilities."""

    def gaussian(a: Array, b: Array, products: Array, sharpness: float) -> Array:
        distances = np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * products
        return np.exp(-sharpness * distances.clip(0, 40))

    alike = gaussian(p, other_p, p @ other_p.T, ANSWER_SHARPNESS)
    close = gaussian(z, other_z, products := z @ other_z.T, FEATURE_SHARPNESS)
    return [
        CONSTANT + belief.linear * products + alike * (ALIKE + belief.alike_and_close * close)
        for belief in BELIEFS
    ]


@dataclass(frozen=True)
class Correction:
    z: Array
    """The labelled rows' scaled features."""
    p: Array
    """Their probabilities before the correction."""
    coefficients: Array
    shares: Array
    """With `coefficients`, one for each belief."""

    @classmethod
    def fit(cls, z: Array, p: Array, y: Array) -> Self:
        """Rows of a class that the model lacks, -1 in `y`, are passed over."""
        z, p, y = z[y >= 0], p[y >= 0].astype(np.float32), y[y >= 0]
        if not len(y):
            return cls(z, p, np.zeros((len(BELIEFS), *p.shape)), np.eye(len(BELIEFS))[0])
        exact = z.astype(np.float64), p.astype(np.float64)
        few = slice(None, None, int(np.ceil(len(y) / np.cbrt(EVIDENCE_WORK / p.shape[1]))))
        coefficients, evidence = [], []
        for belief, shared in zip(BELIEFS, covariances(*exact, *exact), strict=True):
            offset = belief.trust * _logits(p)
            coefficients.append(_mode(shared, offset, y))
            some = shared[few, few], offset[few], y[few]
            evidence.append(_evidence(*some, _mode(*some) if few.step > 1 else coefficients[-1]))
        return cls(z, p, np.array(coefficients), softmax(np.array([evidence]))[0])

    def __call__(self, z: Array, p: Array) -> Array:
        each = covariances(z, p.astype(np.float32), self.z, self.p)
        sides = zip(BELIEFS, each, self.coefficients, strict=True)
        fitted = [
            softmax(belief.trust * _logits(p) + shared @ own) for belief, shared, own in sides
        ]
        return np.tensordot(self.shares, fitted, 1)


def _logits(p: Array) -> Array:
    return np.log((1 - FLOOR) * p.astype(np.float64) + FLOOR / p.shape[1])


def _mode(shared: Array, offset: Array, y: Array) -> Array:
    """The coefficients of f, found where its prior is white."""
    from scipy import linalg, optimize

    root, rows = np.linalg.cholesky(shared + 1e-4 * np.eye(len(y))), np.arange(len(y))

    def loss(flat: Array) -> tuple[float, Array]:
        errors = softmax(offset + root @ flat.reshape(offset.shape))
        value = flat @ flat / 2 - np.log(errors[rows, y] + 1e-300).sum()
        errors[rows, y] -= 1
        return value, flat + (root.T @ errors).ravel()

    start, options = np.zeros(offset.size), {"maxiter": 100, "ftol": 1e-6}
    found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
    return linalg.solve_triangular(root.T, found.x.reshape(offset.shape))


def _evidence(shared: Array, offset: Array, y: Array, coefficients: Array) -> float:
    """The log marginal likelihood. The Hessian of the softmax is a diagonal less one rank a row,
    so its determinant takes one matrix a class, and one more for their sum."""
    p = softmax(offset + (f := shared @ coefficients))
    scales = np.sqrt(p.T[:, :, None] * p.T[:, None, :])
    blocks = np.eye(len(y)) + scales * shared
    coupled = (scales * np.linalg.inv(blocks)).sum(axis=0)
    volume = np.linalg.slogdet(blocks)[1].sum() + np.linalg.slogdet(coupled)[1]
    fit = np.log(p[np.arange(len(y)), y] + 1e-300).sum()
    return float(fit - (np.vdot(coefficients, f) + volume) / 2)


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
