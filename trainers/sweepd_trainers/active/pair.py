"""One pair's answers from its pool and its labels, and the same with labels left out in turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sweepd_trainers.active.correction import Correction, Scaling, to_state
from sweepd_trainers.active.pool import Pool
from sweepd_trainers.calibration import decide, decision_weights
from sweepd_trainers.contract import Array, State
from sweepd_trainers.metrics import Scorer

MEMBERS = 3
FOLDS, FEWEST_FOLDS = 20, 5
FOLD_ROWS = 4000
"""Folds times labelled rows, beyond which there are fewer folds."""
BLOCK_VALUES = 2**23


class Features(Protocol):
    def rows(self, index: Array) -> Array:
        """As a trainer takes them, by their positions in the data set."""


@dataclass(frozen=True)
class PairFit:
    weights: Array
    powers: Array
    """With `weights`, one for each trial of the pool."""
    correction: State
    decision: Array | None
    answers: tuple[Array, Array]
    """Probabilities and class indices, of the test rows."""
    held_out: tuple[Array, Array]


def heaviest(weights: Array, costly: Array) -> list[int]:
    """Those worth keeping. One that is costly to train again is so only if it leads."""
    first, *rest = np.argsort(-weights, kind="stable").tolist()
    return [first, *(m for m in rest if not costly[m])][:MEMBERS]


def fit_pair(
    pool: Pool,
    members: Sequence[int],
    costly: Array,
    features: Features | None,
    groups: Array,
    balanced: str | None,
    scorer: Scorer,
) -> PairFit:
    """Without `features` the labels only weigh the trials. `groups` has one entry for each row of
    the pool. `balanced` is the objective's metric, if rare classes count for more in it."""
    likelihoods, scaled = pool.likelihoods(), features and _Scaled(pool, features)

    def fitted(
        kept: Array, rows: Array, among: Sequence[int] = ()
    ) -> tuple[Array, Array, Correction | None]:
        weights = pool.weights(likelihoods[:, kept])
        weights = weights * np.isin(np.arange(len(weights)), among or heaviest(weights, costly))
        weights /= weights.sum()
        if not scaled:
            return pool.mean(weights, rows), weights, None
        known = scaled.known[kept], pool.mean(weights, pool.known[kept]), pool.y[kept]
        correction = Correction.fit(*known)
        blocks = np.array_split(rows, -(-len(rows) // scaled.block))
        each = [correction(scaled(block), pool.mean(weights, block)) for block in blocks]
        return np.concatenate(each), weights, correction

    tested = np.arange(pool.tested)
    served, weights, correction = fitted(np.ones(len(pool.y), bool), tested, members)
    held_out, labelled = served.copy(), np.unique(groups[pool.given])
    folds = min(len(labelled), FOLDS, max(FOLD_ROWS // len(pool.y), FEWEST_FOLDS))
    for fold in range(folds):
        left_out = np.isin(groups, labelled[fold::folds])
        rows = tested[left_out[: pool.tested]]
        held_out[rows] = fitted(~left_out[pool.known], rows)[0]
    decision = None
    if balanced:
        decision = decision_weights(balanced, scorer, served, 0 * tested, 1)
    return PairFit(
        weights,
        pool.powers,
        to_state(scaled.scaling, correction) if scaled and correction else {},
        decision,
        (served, decide(served, None, decision)),
        (held_out, decide(held_out, None, decision)),
    )


class _Scaled:
    """The scaled features of a pool's rows, which may be too many to hold at once."""

    def __init__(self, pool: Pool, features: Features) -> None:
        self._index, self._features = pool.index, features
        width = max(features.rows(pool.index[:1]).size, len(pool.y))
        self.block = max(BLOCK_VALUES // width, 50)
        self.scaling = Scaling.fit(features.rows(pool.index[pool.sample[: self.block]]))
        blocks = np.array_split(pool.known, -(-len(pool.known) // self.block))
        self.known = np.concatenate([self(block) for block in blocks])

    def __call__(self, rows: Array) -> Array:
        return self.scaling(self._features.rows(self._index[rows]))
