"""mtUDA's system in two eigenbases that no weight changes, for a kernel that many trials share.

With K_ss = VΛVᵀ, L = UΜUᵀ and E = VᵀK_st U, the Schur complement in the graph's basis is

    P = UᵀK_tt U − ρ² Eᵀ(Λ + σI)⁻¹E,   and   Uᵀβ_t = (P + σ(γΜ)⁻¹)⁻¹ (γΜ)⁻¹ Uᵀr_t.

That matrix is symmetric, so a trial costs one Cholesky factorisation. Rounding in one does not
depend on the scale of the diagonal, so a frequency near 0 does no harm.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.linalg import qr

from sweepd_trainers.adaptation.backend import Matrix
from sweepd_trainers.adaptation.system import EliminatedSystem, Setting, Solution
from sweepd_trainers.contract import Array

LEAST_TRIALS = 24
"""That repay the eigendecompositions."""
RIDGES = np.geomspace(1e-3, 1e2, 101)
"""The values of σ among which P is interpolated."""
INTERPOLATION_ERROR = 1e-6
"""In any λ / (λ + σ): about what rounding to float32 does to P."""
OUTLIERS = 64
"""One eigenvalue in this many, at each end, is left out of the interpolation."""
CANCELLATION = 16
"""The most that a subtraction may magnify rounding."""


def kept_bytes(setting: Setting) -> int:
    n, m = len(setting.domains.source), len(setting.domains.target)
    return (n * n + n * m + 2 * m * m) * setting.backend.dtype.itemsize


class SpectralSystem(EliminatedSystem):
    """The state is Vᵀr_s above Uᵀβ_t. `room` is the bytes that it may keep between trials."""

    def __init__(self, setting: Setting, room: int) -> None:
        super().__init__(setting)
        backend, cached = self.backend, setting.domains.cached
        self._name = setting.kernel, setting.neighbors, backend.key
        self._values, self._source_basis = cached(
            ("source spectrum", setting.kernel, backend.key), self._source_spectrum
        )
        self._frequencies, self._basis = cached(
            ("graph spectrum", setting.neighbors, backend.key), self._graph_spectrum
        )
        self._cross, self._own = cached(("rotated", *self._name), self._rotated_blocks)
        self._shrinkage = backend.put(1 / (self._values[:, None] + setting.ridge))
        schur = self._schur_complement(room - kept_bytes(setting))
        slack = 1 / np.maximum(setting.smoothness * self._frequencies, 1e-12 * setting.ridge)
        self._slack = backend.put(slack[:, None])
        faint = setting.ridge * slack > CANCELLATION * backend.get(schur.diagonal())
        self._faint = backend.put_indices(np.flatnonzero(faint))
        self._faint_rows = schur[self._faint]
        shifted = backend.add_to_diagonal(schur, backend.put(setting.ridge * slack))
        self._inverse = backend.positive_solver(shifted)
        self._last_rotation: tuple[Array, Matrix] | None = None

    def _source_spectrum(self) -> tuple[Array, Matrix]:
        values, vectors = self.backend.eigh(self.setting.block("source", "source"))
        return self.backend.get(values).astype(float).clip(min=0), vectors

    def _graph_spectrum(self) -> tuple[Array, Matrix]:
        backend, graph = self.backend, self.setting.laplacian()
        found = backend.eigh(backend.put(graph.toarray()))[1]
        vectors = backend.get(found).astype(float, order="C")
        # Rayleigh quotients have twice the digits, which the lowest frequencies need.
        return np.einsum("ij,ij->j", vectors, graph @ vectors), backend.put(vectors)

    def _rotated_blocks(self) -> tuple[Matrix, Matrix]:
        block, basis = self.setting.block, self._basis
        cross = self._source_basis.T @ (block("source", "target") @ basis)
        return cross, basis.T @ (block("target", "target") @ basis)

    def _explained(self, ridge: float, rows: Array) -> Matrix:
        """Eᵀ(Λ + σI)⁻¹E, over some of the eigenvalues."""
        scaled = self._cross[self.backend.put_indices(rows)]
        scaled *= self.backend.put((self._values[rows, None] + ridge) ** -0.5)
        return scaled.T @ scaled

    def _schur_complement(self, room: int) -> Matrix:
        """Over the bulk of the spectrum 1 / (λ + σ) is so smooth that the products for a few σ mix
        to give any other's, in a tenth of the time that a product takes."""
        setting, backend, size = self.setting, self.backend, len(self._own)
        every = np.arange(self.n)
        bulk = every[self.n // OUTLIERS : self.n - self.n // OUTLIERS]
        values, name = self._values[bulk], ("ridges", setting.kernel, backend.key)
        nodes, shares, projection = setting.domains.cached(name, lambda: _nodes(values))
        wanted = values / (values + setting.ridge)
        weights = projection @ wanted
        near = np.abs(shares @ weights - wanted).max() <= INTERPOLATION_ERROR

        def multiply() -> Matrix:
            products = backend.put(np.empty((len(nodes), size**2), np.float32))
            for i, ridge in enumerate(nodes):
                products[i] = self._explained(ridge, bulk).reshape(-1)
            return products

        if near and backend.dtype == np.float32 and 4 * len(nodes) * size**2 <= room:
            products = setting.domains.cached(("products", *self._name), multiply)
            schur = self._explained(setting.ridge, np.delete(every, bulk))
            schur += (backend.put(weights) @ products).reshape(size, size)
        else:
            schur = self._explained(setting.ridge, every)
        schur *= -(setting.rho**2)
        schur += self._own
        return schur

    def solve(self, rhs: Array, side: Literal["source", "target"]) -> Solution:
        """The target's scores follow from its own equation, γ L scores + σβ_t = r_t, but for the
        frequencies at which that would subtract numbers that are almost equal."""
        backend, ridge = self.backend, self.setting.ridge
        if side == "source":
            rotated = self._source_basis.T @ backend.put(rhs)
            beta = self._inverse(self._cross.T @ (-self.setting.rho * self._shrinkage * rotated))
            top, scores = backend.get(rotated), -ridge * self._slack * beta
        else:
            rotated = self._rotated_target(rhs)
            beta = self._inverse(self._slack * rotated)
            top = np.zeros((self.n, rhs.shape[1]), backend.dtype)
            scores = self._slack * (rotated - ridge * beta)
            scores[self._faint] = self._faint_rows @ beta
        return Solution(np.concatenate([top, backend.get(beta)]), backend.get(self._basis @ scores))

    def _rotated_target(self, rhs: Array) -> Matrix:
        """Uᵀr_t. From one round to the next, few pseudo-labels change."""
        backend, last = self.backend, self._last_rotation
        if last is None or last[0].shape != rhs.shape:
            rotated = self._basis.T @ backend.put(rhs)
        else:
            rows = np.flatnonzero((change := rhs - last[0]).any(axis=1))
            touched = self._basis[backend.put_indices(rows)]
            rotated = last[1] + touched.T @ backend.put(change[rows])
        self._last_rotation = rhs, rotated
        return rotated

    def _source_beta_in_basis(self, state: Array) -> Matrix:
        placed = self.backend.put(state)
        coupled = self.setting.rho * (self._cross @ placed[self.n :])
        return self._shrinkage * (placed[: self.n] - coupled)

    def _source_beta(self, state: Array) -> Array:
        return self.backend.get(self._source_basis @ self._source_beta_in_basis(state))

    def source_block(self) -> Callable[[Array], Array]:
        """Eliminates the target instead, in a basis that no weight changes.

        With S = UΜ^½, SᵀK_tt S = QDQᵀ and F = K_st S Q,
        G_ss = I − σ(σI + K_ss − ρ² F γ(σI + γD)⁻¹ Fᵀ)⁻¹.
        """
        setting, backend = self.setting, self.backend
        if len(self._own) > 2 * self.n:
            return super().source_block()

        def decompose() -> tuple[Matrix, Matrix, Matrix]:
            root = backend.put(self._frequencies.clip(min=0) ** 0.5)
            values, vectors = backend.eigh(root[:, None] * self._own * root)
            cross = self._source_basis @ ((self._cross * root) @ vectors)
            return values.clip(min=0), cross, setting.block("source", "source")

        values, cross, own = setting.domains.cached(("joint spectrum", *self._name), decompose)
        shrinkage = setting.smoothness / (setting.ridge + setting.smoothness * values)
        scaled = cross * (setting.rho * shrinkage**0.5)
        shifted = backend.add_to_diagonal(own - scaled @ scaled.T, setting.ridge)
        inverse = backend.positive_solver(shifted)
        return lambda rhs: rhs - setting.ridge * backend.get(inverse(backend.put(rhs)))

    def coefficients(self, state: Array) -> Array:
        target = self.backend.get(self._basis @ self.backend.put(state[self.n :]))
        return np.concatenate([self.setting.rho * self._source_beta(state), target])


def _nodes(values: Array) -> tuple[Array, Array, Array]:
    """The few σ that stand for all, λ / (λ + σ) for each, and that matrix's pseudo-inverse."""
    shares = values[:, None] / (values[:, None] + RIDGES)
    q, r, order = qr(shares, mode="economic", pivoting=True)
    for count in range(1, len(r) + 1):
        if np.abs(q[:, count:] @ r[count:]).max() <= INTERPOLATION_ERROR / 2:
            break
    chosen = order[:count]
    return RIDGES[chosen], shares[:, chosen], np.linalg.pinv(shares[:, chosen])
