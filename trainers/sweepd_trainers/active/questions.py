"""The target rows whose labels would help most.

A row's class probabilities are in doubt as far as the trials differ on it, and as far as the
correction may move them. Taken as Gaussian, that doubt shrinks by an amount that does not depend
on the answer, so a whole batch can be chosen at once: each next row is the one that most lowers
the variance summed over the target, given those before it. That favours rows that are both
doubtful and typical, and avoids asking the same thing twice.
"""

from collections.abc import Sequence

import numpy as np

from sweepd_trainers.active.correction import Correction, Scaling, covariances
from sweepd_trainers.active.pool import SAMPLE, Pool
from sweepd_trainers.contract import Array
from sweepd_trainers.encoder import Encoder
from sweepd_trainers.problem import LearningProblem

MOST_KNOWN = 500
"""Labelled rows that are taken into account."""
MOST_CLASSES = 64
"""Beyond which the trials' differences are summed over classes that share a remainder."""
MOST_COLUMNS = 20_000
DOUBT = 0.4
"""The share of a row's probabilities that is spread evenly: under a shift, a model that is sure
can be wrong about a whole region, which only asking there shows."""
CORRECTION, TRIALS = 0.3, 2.0
"""What each source of doubt counts for."""


def choose(problem: LearningProblem, pools: Sequence[Pool], allowed: Array, count: int) -> Array:
    """Up to `count` test rows, the most helpful first, by their place in the pools.

    The pools are of pairs with one target. `allowed` says which of its test rows may be asked.
    """
    first = pools[0]
    asked = first.unknown[allowed[first.unknown]][:SAMPLE]
    if not len(asked):
        return asked
    known = first.known[:MOST_KNOWN]
    rows = np.concatenate([known, asked])
    features = _features(problem, first, rows)
    z = Scaling.fit(features)(features)
    each = [_doubt(pool, rows, len(known), z) for pool in pools]
    shared, noise = (np.array(side, np.float32).mean(axis=0) for side in zip(*each, strict=True))
    return asked[_greedy(shared, noise, len(known), min(count, len(asked)))]


def _features(problem: LearningProblem, pool: Pool, rows: Array) -> Array:
    """A backbone would be too slow here, so images are described by what the trials say of them."""
    inputs, index = problem.inputs, pool.index[rows]
    if inputs.ndim > 2 or inputs.shape[1] > MOST_COLUMNS:
        members = range(len(pool.prior))
        return np.hstack([np.log(_few(pool.probabilities(m, rows)) + 0.01) for m in members])
    encoder = Encoder.fit(inputs, problem.table, np.sort(index))
    return encoder.transform(inputs[index], problem.table)


def _few(p: Array) -> Array:
    if p.shape[1] <= MOST_CLASSES:
        return p
    return p @ (np.arange(p.shape[1])[:, None] % MOST_CLASSES == np.arange(MOST_CLASSES))


def _doubt(pool: Pool, rows: Array, known: int, z: Array) -> tuple[Array, Array]:
    """The covariance of the rows' probabilities before any label, and each label's own noise."""
    prior = pool.mean(pool.prior, rows).astype(np.float32)
    now = prior
    if known:
        now = pool.mean(pool.weights(pool.likelihoods()), rows)
        now = Correction.fit(z[:known], now[:known], pool.y[:known])(z, now)
    slope = 1 - np.square((1 - DOUBT) * now + DOUBT / now.shape[1]).sum(axis=1, dtype=np.float32)
    differences = np.hstack(
        [np.sqrt(w) * _few(pool.probabilities(m, rows) - prior) for m, w in enumerate(pool.prior)],
        dtype=np.float32,
    )
    moved = covariances(z, prior, z, prior)[0] * np.outer(slope, slope)
    return CORRECTION * moved + TRIALS * (differences @ differences.T), slope


def _greedy(shared: Array, noise: Array, known: int, count: int) -> list[int]:
    """Among the rows after the first `known`."""
    seen = shared[:known, :known] + np.diag(noise[:known])
    across, noise = shared[:known, known:], noise[known:]
    left = shared[known:, known:] - across.T @ np.linalg.solve(seen, across)
    chosen: list[int] = []
    for _ in range(count):
        variances = np.diag(left) + noise
        gains = np.einsum("ij,ij->i", left, left) / variances
        gains[chosen] = -1
        chosen.append(row := int(gains.argmax()))
        left -= np.outer(left[row], left[row] / variances[row])
    return chosen
