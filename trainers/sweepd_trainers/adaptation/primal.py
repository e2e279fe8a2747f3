"""The same system over explicit features: a linear kernel's own, or Nyström's for many rows."""

from functools import cache
from typing import Literal

import numpy as np

from sweepd_spaces.adaptation_cost import SolverPlan
from sweepd_trainers.adaptation.backend import Matrix
from sweepd_trainers.adaptation.neighbors import blocks, cells
from sweepd_trainers.adaptation.system import Setting, Solution, System
from sweepd_trainers.contract import Array


def _linear_map(setting: Setting) -> tuple[Array, Matrix]:
    """Exact: the scaled axes as anchors, and the origin for the kernel's constant term."""
    kernel, width = setting.kernel, setting.domains.x.shape[1]
    basis = np.eye(width + 1)
    basis[width] = np.append(np.full(width, -1.0), kernel.offset)
    return np.eye(width + 1, width) * kernel.scale, setting.backend.put(basis)


def _nystrom_map(setting: Setting, rank: int) -> tuple[Array, Matrix]:
    """The landmarks are k-means centres, which span the leading eigenvectors better than rows."""
    x, backend = setting.domains.x, setting.backend
    centre = x.mean(axis=0)
    anchors = cells(backend, x - centre, rank)[0] + centre
    values, vectors = backend.eigh(setting.kernel(backend, anchors, anchors))
    kept = values > 4 * float(np.finfo(backend.dtype).eps) * values[-1]
    return anchors, vectors[:, kept] / values[kept] ** 0.5


class PrimalSystem(System):
    """Over features Φ = k(rows, anchors) · basis, for which ΦΦᵀ is K, or close to it.

    With f_s = Φ_s w and f_t = Φ_t (ρw + √(1 − ρ²) v), the ridge is σ(‖w‖² + ‖v‖²). The state is
    w above v. Time and memory are linear in the number of rows.
    """

    def __init__(self, setting: Setting, plan: SolverPlan) -> None:
        super().__init__(setting)
        domains, backend = setting.domains, self.backend
        name = plan.solver, plan.rank, setting.kernel, backend.key
        exact = plan.solver == "primal"
        self.anchors, self._basis = domains.cached(
            ("map", name),
            lambda: _linear_map(setting) if exact else _nystrom_map(setting, plan.rank),
        )
        # Φ is needed for these two moments alone, so later trials never form it.
        features = cache(lambda: self._against_anchors(self._basis))
        scatter = domains.cached(("scatter", name), lambda: self._scatter(features()))
        graph = "roughness", name, setting.neighbors, setting.joint_graph
        roughness = domains.cached(graph, lambda: self._roughness(features()))
        features.cache_clear()
        columns = domains.cached(("columns", name), self._against_anchors)
        self._source, self._target = columns[: self.n], columns[self.n :]

        self._rank = len(scatter)
        self._mix = [1.0] if setting.rho == 1 else [setting.rho, (1 - setting.rho**2) ** 0.5]
        pairs = backend.put(np.outer(self._mix, self._mix) * setting.smoothness)
        normal = backend.xp.kron(pairs, roughness)
        normal[: self._rank, : self._rank] += scatter
        self._inverse = backend.solver(backend.add_to_diagonal(normal, setting.ridge))

    def _against_anchors(self, basis: Matrix | None = None) -> Matrix:
        """k(rows, anchors), times `basis` if there is one."""
        x, like = self.setting.domains.x, self._basis
        width = len(self.anchors) if basis is None else basis.shape[1]
        matrix = self.backend.xp.empty((len(x), width), dtype=like.dtype, device=like.device)
        for block in blocks(len(x), len(self.anchors)):
            values = self.setting.kernel(self.backend, x[block], self.anchors)
            matrix[block] = values if basis is None else values @ basis
        return matrix

    def _scatter(self, features: Matrix) -> Matrix:
        source = features[: self.n]
        return source.T @ source

    def _roughness(self, features: Matrix) -> Matrix:
        """ΦᵀLΦ, without a second matrix the size of Φ."""
        graph, put = self.setting.laplacian(), self.backend.put_sparse
        linked = features[len(features) - graph.shape[0] :]
        return sum(linked[i].T @ (put(graph[i]) @ linked) for i in blocks(*linked.shape))

    def solve(self, rhs: Array, side: Literal["source", "target"]) -> Solution:
        backend, from_source = self.backend, side == "source"
        columns = self._source if from_source else self._target
        moments = self._basis.T @ (columns.T @ backend.put(rhs))
        shares = [1.0, 0.0][: len(self._mix)] if from_source else self._mix
        state = backend.get(self._inverse(backend.xp.concatenate([s * moments for s in shares])))
        return Solution(state, backend.get(self._target @ backend.put(self.coefficients(state))))

    def source_scores(self, state: Array, source_rhs: Array | float) -> Array:
        return self.backend.get(
            self._source @ (self._basis @ self.backend.put(state[: self._rank]))
        )

    def coefficients(self, state: Array) -> Array:
        halves = state.reshape(len(self._mix), self._rank, state.shape[1])
        return self.backend.get(self._basis @ self.backend.put(np.tensordot(self._mix, halves, 1)))
