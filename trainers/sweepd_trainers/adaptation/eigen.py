"""The scatter matrices and the eigenproblem behind the subspace methods, in float64."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh

from sweepd_trainers.adaptation import mmd
from sweepd_trainers.adaptation.domains import Domains, Side
from sweepd_trainers.contract import Array

NEGLIGIBLE = 1e-11
"""An eigenvalue this far under the largest is rounding."""
LANCZOS_SIZE = 300
"""Past this size, a few eigenvectors are found sooner by iteration than by finding them all."""


def axes(domains: Domains, side: Side, centred: bool) -> tuple[Array, Array]:
    """Those rows' singular values that are not 0, largest first, and their axes in columns."""

    def decompose() -> tuple[Array, Array]:
        x = getattr(domains, side).astype(np.float64)
        if centred:
            x -= x.mean(axis=0)
        wide = x.shape[1] > len(x)
        values, vectors = _spectrum(x @ x.T if wide else x.T @ x)
        sizes = np.sqrt(values)
        return sizes, x.T @ (vectors / sizes) if wide else vectors

    return domains.cached(("axes", side, centred), decompose)


def root_scatter(domains: Domains, side: Side) -> Array:
    """F with FFᵀ the scatter of those rows about their mean."""
    sizes, vectors = axes(domains, side, centred=True)
    return vectors * sizes


def class_scatter(domains: Domains, basis: Array) -> tuple[Array, Array]:
    """In that basis, a root of the source's between-class scatter, and its within-class scatter."""
    x, y = domains.source @ basis, domains.one_hot(domains.labels)
    counts = y.sum(axis=0)
    means = y.T @ x / counts.clip(min=1)[:, None]
    residuals = x - means[domains.labels]
    return (means - x.mean(axis=0)).T * np.sqrt(counts), residuals.T @ residuals


def mean_gaps(
    domains: Domains, pseudo_labels: Array, terms: mmd.Terms, norm_of: mmd.Terms
) -> tuple[Array, Array]:
    """The source's and the target's parts of XU, where M = UUᵀ."""
    y, z = domains.one_hot(domains.labels), domains.one_hot(pseudo_labels)
    of_y, of_z = np.split(mmd.factor(y.sum(axis=0), z.sum(axis=0), terms, norm_of), 2)
    return domains.source.T @ y @ of_y, domains.target.T @ z @ of_z


class Directions:
    """The leading solutions of FFᵀw = φ(Q + UUᵀ)w, for one F and Q and a thin U that changes.

    `divide` applies Q⁻¹. The problem is solved on F's side, so FFᵀ may be singular. Solving it
    once without U leaves each round a diagonal matrix less one of low rank.
    """

    def __init__(self, gain: Array, divide: Callable[[Array], Array], count: int) -> None:
        self._divide, self._count = divide, count
        divided = divide(gain)
        self._ratios, vectors = _spectrum(gain.T @ divided)
        self._divided = divided @ vectors

    def __call__(self, u: Array) -> Array:
        """Each w in a column, scaled so that wᵀ(Q + UUᵀ)w = 1."""
        divided_u, overlap = self._divide(u), u.T @ self._divided
        taken = np.linalg.solve(np.eye(u.shape[1]) + u.T @ divided_u, overlap)
        size = len(self._ratios)
        if size > max(LANCZOS_SIZE, 4 * self._count):
            operator = LinearOperator(
                (size, size), lambda v: self._ratios * v - (taken @ v) @ overlap, dtype=float
            )
            values, vectors = _significant(
                *eigsh(operator, self._count, which="LA", v0=np.ones(size), tol=1e-9)
            )
        else:
            values, vectors = _spectrum(np.diag(self._ratios) - overlap.T @ taken)
        values, vectors = values[: self._count], vectors[:, : self._count]
        return (self._divided @ vectors - divided_u @ (taken @ vectors)) / np.sqrt(values)


def _spectrum(symmetric: Array) -> tuple[Array, Array]:
    return _significant(*eigh(symmetric, driver="evd", overwrite_a=True, check_finite=False))


def _significant(values: Array, vectors: Array) -> tuple[Array, Array]:
    """Ascending eigenpairs turned largest first, without those that are 0."""
    kept = np.flatnonzero(values > NEGLIGIBLE * values.max(initial=0))[::-1]
    return values[kept], vectors[:, kept]
