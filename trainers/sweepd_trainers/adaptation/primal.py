"""The same system over explicit features: a linear kernel's own, or Nyström's for many rows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sweepd_spaces.adaptation_cost import Plan
from sweepd_trainers.adaptation.backend import Backend, Matrix
from sweepd_trainers.adaptation.neighbors import blocks
from sweepd_trainers.adaptation.system import Setting, Solution, System
from sweepd_trainers.contract import Array


@dataclass(frozen=True)
class FeatureMap:
    """Features Φ = k(rows, anchors) · basis, for which ΦΦᵀ is the kernel matrix or close to it."""

    anchors: Array
    basis: Array


def _linear_map(setting: Setting) -> FeatureMap:
    """Exact: the scaled axes as anchors, and the origin for the kernel's constant term."""
    kernel, width = setting.kernel, setting.domains.x.shape[1]
    anchors = np.eye(width + 1, width) * kernel.scale
    basis = np.eye(width + 1)
    basis[width, :width] = -1
    basis[width, width] = kernel.offset
    return FeatureMap(anchors, basis)


def _nystrom_map(setting: Setting, rank: int) -> FeatureMap:
    x, backend = setting.domains.x, setting.backend
    anchors = x[np.sort(np.random.default_rng(0).choice(len(x), min(rank, len(x)), replace=False))]
    values, vectors = map(backend.get, backend.eigh(setting.kernel(backend, anchors, anchors)))
    kept = values > 4 * np.finfo(backend.dtype).eps * values[-1]
    return FeatureMap(anchors, vectors[:, kept] / np.sqrt(values[kept]))


class PrimalSystem(System):
    """With f_s = Φ_s w and f_t = Φ_t (ρw + √(1 − ρ²) v), the ridge is σ(‖w‖² + ‖v‖²).

    The state is w above v. Time and memory are linear in the number of rows.
    """

    def __init__(self, setting: Setting, plan: Plan) -> None:
        super().__init__(setting)
        domains, backend = setting.domains, self.backend
        name = plan.solver, plan.rank, setting.kernel, backend.key
        self._map = domains.cached(
            ("map", name),
            lambda: (
                _linear_map(setting)
                if plan.solver == "primal"
                else _nystrom_map(setting, plan.rank)
            ),
        )
        self.anchors = self._map.anchors
        features = domains.cached(("features", name), lambda: self._features(plan))
        self._source, self._target = features[: self.n], features[self.n :]
        scatter = domains.cached(("scatter", name), lambda: self._source.T @ self._source)
        roughness = domains.cached(
            ("roughness", name, setting.neighbors, setting.joint_graph),
            lambda: self._roughness(features if setting.joint_graph else self._target),
        )
        rank = features.shape[1]
        self._mix = [1.0] if setting.rho == 1 else [setting.rho, (1 - setting.rho**2) ** 0.5]
        pairs = backend.put(np.outer(self._mix, self._mix) * setting.smoothness)
        normal = backend.xp.kron(pairs, roughness)
        normal[:rank, :rank] += scatter
        self._inverse = backend.solver(backend.add_to_diagonal(normal, setting.ridge))

    def _features(self, plan: Plan) -> Matrix:
        backend, kernel, x = self.backend, self.setting.kernel, self.setting.domains.x
        basis = backend.put(self._map.basis)
        features = _empty(backend, len(x), basis.shape[1])
        if plan.solver == "primal":
            features[:, :-1] = backend.put(x) / kernel.scale
            features[:, -1] = kernel.offset
            return features
        for block in blocks(len(x), len(self.anchors)):
            features[block] = kernel(backend, x[block], self.anchors) @ basis
        return features

    def _roughness(self, features: Matrix) -> Matrix:
        """ΦᵀLΦ, without a second matrix the size of Φ."""
        graph, put = self.setting.laplacian(), self.backend.put_sparse
        return sum(features[i].T @ (put(graph[i]) @ features) for i in blocks(*features.shape))

    def solve(self, rhs: Array, side: Literal["source", "target"]) -> Solution:
        backend, from_source = self.backend, side == "source"
        moments = (self._source if from_source else self._target).T @ backend.put(rhs)
        shares = [1.0, 0.0][: len(self._mix)] if from_source else self._mix
        state = backend.get(self._inverse(backend.xp.concatenate([s * moments for s in shares])))
        return Solution(state, backend.get(self._target @ backend.put(self._target_weights(state))))

    def _target_weights(self, state: Array) -> Array:
        return np.tensordot(self._mix, state.reshape(len(self._mix), -1, state.shape[1]), axes=1)

    def source_scores(self, state: Array, source_rhs: Array | float) -> Array:
        return self.backend.get(self._source @ self.backend.put(state[: self._source.shape[1]]))

    def coefficients(self, state: Array) -> Array:
        return self._map.basis @ self._target_weights(state)


def _empty(backend: Backend, rows: int, columns: int) -> Matrix:
    like = backend.put(np.zeros(0))
    return backend.xp.empty((rows, columns), dtype=like.dtype, device=like.device)
