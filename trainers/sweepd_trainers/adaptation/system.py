"""The linear system behind the kernel methods, before the MMD term, and its exact solvers.

With J the mask of source rows, L a graph Laplacian, and K_ρ the kernel matrix with its
cross-domain blocks times ρ, a right-hand side r has

    coefficients  β = ((J + γ L) K_ρ + σI)⁻¹ r        scores  K_ρ β = G r,  G symmetric.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse

from sweepd_trainers.adaptation.backend import Backend, Matrix
from sweepd_trainers.adaptation.domains import Domains, Side
from sweepd_trainers.adaptation.kernels import Kernel
from sweepd_trainers.contract import Array

KEPT_ROWS = 6000
"""Up to this many rows, distances are kept between trials; past it they crowd out all else."""
EXPLICIT_ROWS = 3000
"""Up to this many source rows, forming G_ss costs less than solving the system for each product,
unless the system has far fewer unknowns than that."""


@dataclass(frozen=True)
class Setting:
    domains: Domains
    backend: Backend
    kernel: Kernel
    rho: float
    ridge: float
    smoothness: float
    neighbors: int
    joint_graph: bool

    def block(self, rows: Side, columns: Side) -> Matrix:
        """A block of the kernel matrix, which the caller may overwrite."""
        domains, backend, kernel = self.domains, self.backend, self.kernel
        a, b = getattr(domains, rows), getattr(domains, columns)
        if len(domains.x) > KEPT_ROWS:
            return kernel(backend, a, b)
        name = "inner", kernel.gaussian, rows, columns, backend.key
        return kernel.finish(backend, domains.cached(name, lambda: kernel.inner(backend, a, b)))

    def laplacian(self) -> Any:
        return self.domains.laplacian(self.neighbors, self.joint_graph)


@dataclass(frozen=True)
class Solution:
    """Both fields are linear in the right-hand side, so solutions can be mixed."""

    state: Array
    """Whatever the system needs to give the source scores and the coefficients later."""
    target: Array
    """The scores of the target rows."""


class System(ABC):
    """Factorised once when it is made. Takes and gives NumPy arrays, whatever the device."""

    anchors: Array
    """The rows whose kernel values `coefficients` weighs."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.backend = setting.backend
        self.anchors = setting.domains.x
        self.n = len(setting.domains.source)

    @abstractmethod
    def solve(self, rhs: Array, side: Literal["source", "target"]) -> Solution:
        """For a right-hand side that is `rhs` on one domain's rows and 0 on the other's."""

    @abstractmethod
    def source_scores(self, state: Array, source_rhs: Array | float) -> Array:
        """`source_rhs` is the right-hand side's source part."""

    def source_moments(self, state: Array, source_rhs: Array) -> Array:
        """rᵀGr, for a right-hand side r that is 0 on the target."""
        return source_rhs.T @ self.source_scores(state, source_rhs)

    def source_block(self) -> Callable[[Array], Array]:
        """Multiplication by G_ss, made ready for many products."""

        def by_solving(rhs: Array) -> Array:
            return self.source_scores(self.solve(rhs, "source").state, rhs)

        if self.n > min(EXPLICIT_ROWS, 4 * len(self.anchors)):
            return by_solving
        backend = self.backend
        block = backend.put(by_solving(np.eye(self.n, dtype=backend.dtype)))
        return lambda rhs: backend.get(block @ backend.put(rhs))

    @abstractmethod
    def coefficients(self, state: Array) -> Array:
        """Of the target classifier, one row for each anchor."""


class EliminatedSystem(System):
    """With no graph on the source, whose scores are then r_s − σβ_s. The state begins with B r_s,
    for some basis B."""

    @abstractmethod
    def _source_beta_in_basis(self, state: Array) -> Matrix:
        """The u for which β_s = Bᵀu."""

    @abstractmethod
    def _source_beta(self, state: Array) -> Array: ...

    def source_scores(self, state: Array, source_rhs: Array | float) -> Array:
        return source_rhs - self.setting.ridge * self._source_beta(state)

    def source_moments(self, state: Array, source_rhs: Array) -> Array:
        beta = self.backend.get(self._source_beta_in_basis(state)).astype(float)
        return source_rhs.T @ source_rhs - self.setting.ridge * (state[: self.n].T @ beta)


class TargetGraphSystem(EliminatedSystem):
    """mtUDA's, in which the graph leaves the source block alone, so that it can be eliminated.

    With WᵀW = (K_ss + σI)⁻¹ and B = ρ W K_st, the Schur complement is P = K_tt − BᵀB, and
    β_t = (γ L P + σI)⁻¹ (r_t − γ L Bᵀ W r_s). The state is W r_s above β_t.
    """

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        backend = self.backend
        shifted = backend.add_to_diagonal(setting.block("source", "source"), setting.ridge)
        self._lower = backend.cholesky(shifted)
        self._cross = backend.triangular_solve(self._lower, setting.block("source", "target"))
        self._cross *= setting.rho
        self._schur = self._cross.T @ self._cross
        backend.xp.subtract(setting.block("target", "target"), self._schur, out=self._schur)
        self._graph = backend.put_sparse(setting.laplacian() * setting.smoothness)
        reduced = backend.add_to_diagonal(self._graph @ self._schur, setting.ridge)
        self._inverse = backend.solver(reduced)

    def solve(self, rhs: Array, side: Literal["source", "target"]) -> Solution:
        backend = self.backend
        if side == "source":
            whitened = backend.triangular_solve(self._lower, backend.put(rhs) * 1)
            carried = self._cross.T @ whitened
            beta = self._inverse(-(self._graph @ carried))
            top, scores = backend.get(whitened), carried + self._schur @ beta
        else:
            beta = self._inverse(backend.put(rhs))
            top, scores = np.zeros((self.n, rhs.shape[1]), backend.dtype), self._schur @ beta
        return Solution(np.concatenate([top, backend.get(beta)]), backend.get(scores))

    def _source_beta_in_basis(self, state: Array) -> Matrix:
        placed = self.backend.put(state)
        return placed[: self.n] - self._cross @ placed[self.n :]

    def _source_beta(self, state: Array) -> Array:
        backend, whitened = self.backend, self._source_beta_in_basis(state)
        return backend.get(backend.triangular_solve(self._lower, whitened, transposed=True))

    def coefficients(self, state: Array) -> Array:
        return np.concatenate([self.setting.rho * self._source_beta(state), state[self.n :]])


class JointGraphSystem(System):
    """ARTL's: one classifier (ρ = 1) and a graph over all rows. The state is β."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        backend = self.backend
        mask = sparse.diags_array((np.arange(len(self.anchors)) < self.n).astype(float))
        weights = backend.put_sparse(setting.laplacian() * setting.smoothness + mask)
        self._gram = setting.block("x", "x")
        self._inverse = backend.solver(backend.add_to_diagonal(weights @ self._gram, setting.ridge))

    def solve(self, rhs: Array, side: Literal["source", "target"]) -> Solution:
        backend, rest = self.backend, len(self.anchors) - len(rhs)
        whole = np.pad(rhs, [(0, rest) if side == "source" else (rest, 0), (0, 0)])
        beta = self._inverse(backend.put(whole))
        return Solution(backend.get(beta), backend.get(self._gram[self.n :] @ beta))

    def source_scores(self, state: Array, source_rhs: Array | float) -> Array:
        return self.backend.get(self._gram[: self.n] @ self.backend.put(state))

    def coefficients(self, state: Array) -> Array:
        return state
