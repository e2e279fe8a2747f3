"""The hinge loss: mtUDA-SVM (Zhang, Li and Ogunbona, 2018) and ARSVM (Long et al., 2014).

These are one-against-rest SVMs on the kernel Q = K_ρ(σI + (γ_I L + γ_D M) K_ρ)⁻¹. ADMM on their
duals needs only r(Q_ss + rI)⁻¹, and that is I − G_ss of the least-squares system whose penalties
are all r times as strong. So one factorisation serves every class and every round, and each round
starts from the last one's answer.
"""

import numpy as np

from sweepd_spaces.adaptation_params import HingeParams
from sweepd_trainers.adaptation.base import KernelTrainer
from sweepd_trainers.adaptation.domains import Domains
from sweepd_trainers.adaptation.kernels import variance
from sweepd_trainers.adaptation.mmd import Aligned
from sweepd_trainers.adaptation.system import Solution
from sweepd_trainers.contract import Array

TOLERANCE = 1e-2
"""On the largest change of a step, in units of the margin."""
MOST_STEPS = 2000
RELAXATION = 1.8


class Hinge(KernelTrainer[HingeParams]):
    def fit(self, domains: Domains) -> Array:
        kernel, box = self.kernel(domains), self.params.box
        # ADMM is quickest with r near the spread of Q, or near 1 / box where most α are at a bound.
        spread = variance(domains) / kernel.scale**2
        spread = -np.expm1(-spread) if kernel.gaussian else spread
        strength = (max(float(spread), 0.1) / self.params.coupling()[1] + 1 / box) / 2
        weights = self.data.class_weights
        boxes = box * strength * (1 if weights is None else weights[domains.labels, None])
        machines = Machines(self.system(domains, kernel, strength), boxes)
        scores = self.settle(domains, self.params.rounds, domains.nearest_labels(), machines.fit)
        system = machines.aligned.system
        self._weights = self.expansion(system, machines.solution.state, machines.bias)
        return scores


class Machines:
    """All the one-against-rest duals at once, in the variables r·y·α."""

    solution: Solution
    bias: Array

    def __init__(self, aligned: Aligned, box: Array | float) -> None:
        self.aligned = aligned
        self._dtype = aligned.system.backend.dtype
        self._signs = (2 * aligned.y - 1).astype(self._dtype)
        bounds = (box * self._signs).astype(self._dtype)
        self._low, self._high = bounds.clip(max=0), bounds.clip(min=0)
        self._smooth = aligned.system.source_block()
        self._y_scores = aligned.system.source_scores(aligned.of_y.state, aligned.y)
        # Target scores shrink with ρ while the bias does not, so it must be found more closely.
        self._tolerance = TOLERANCE * max(aligned.system.setting.rho, 0.05)
        self._point = np.zeros_like(self._signs)

    def fit(self, pseudo_labels: Array) -> Array:
        """The target rows' decision values."""
        aligned, system = self.aligned, self.aligned.system
        aligned.relabel(pseudo_labels)
        # The MMD term adds V D Vᵀ to T = I − G_ss, and Σ y·α = 0 takes away t tᵀ / Σt, t = T·1.
        v = np.hstack([self._y_scores, system.source_scores(aligned.of_z.state, 0.0)])
        vd = v @ aligned.correction
        t = 1 - self._y_scores.sum(axis=1) + vd @ v.sum(axis=0, dtype=np.float64)
        left = np.column_stack([vd, -t / t.sum()]).astype(self._dtype)
        right = np.vstack([v.T, t]).astype(self._dtype)

        for _ in range(MOST_STEPS):
            feasible = np.minimum(np.maximum(self._point, self._low), self._high)
            wanted = self._signs + 2 * feasible - self._point
            change = wanted - self._smooth(wanted) + left @ (right @ wanted) - feasible
            if np.abs(change).max() < self._tolerance:
                break
            self._point += RELAXATION * change

        self.bias = (t @ wanted / t.sum()).astype(self._dtype)
        rhs = wanted - self.bias
        plain = system.solve(rhs, "source")
        self.solution = aligned.adjust(plain, self._y_scores.T @ rhs)
        return self.solution.target + self.bias
