"""The MMD matrix M, which has rank C + 1 at most, and its effect on a solved system."""

from typing import Literal

import numpy as np

from sweepd_trainers.adaptation.system import Solution, System
from sweepd_trainers.contract import Array

Terms = Literal["all", "marginal"]


def factor(
    source_counts: Array, target_counts: Array, terms: Terms = "all", norm_of: Terms = "all"
) -> Array:
    """The (2C, C + 1) matrix c with M = UUᵀ for U = diag(Y, Z) c; Y and Z are one-hot labels.

    M is C e₀e₀ᵀ + Σ e_c e_cᵀ over its Frobenius norm. e₀ is 1/n on source rows and −1/m on
    target rows, and e_c the same within class c. `terms` says which are kept, and `norm_of`
    which are counted in the norm.
    """
    present = np.count_nonzero(source_counts)

    def half(counts: Array) -> Array:
        marginal = np.full(len(counts), present**0.5 / counts.sum())
        return np.column_stack([marginal, np.diag(1 / counts.clip(min=1))])

    c = np.concatenate([half(source_counts), -half(target_counts)])
    counts = np.concatenate([source_counts, target_counts])
    columns = {"all": c, "marginal": c[:, :1]}
    measured = columns[norm_of]
    return columns[terms] / np.linalg.norm(measured.T @ (counts[:, None] * measured)) ** 0.5


class Aligned:
    """A system with γ M added, by Woodbury's identity, so that new pseudo-labels cost one solve.

    G becomes G − G E D Eᵀ G, with E = diag(Y, Z) and D = c (I/γ + cᵀ EᵀGE c)⁻¹ cᵀ.
    """

    def __init__(self, system: System, weight: float) -> None:
        self.system = system
        self.weight = weight
        domains = system.setting.domains
        self.y = domains.one_hot(domains.labels)
        self.of_y = system.solve(self.y, "source")
        self.y_moments = system.source_moments(self.of_y.state, self.y)
        self._y_counts = self.y.sum(axis=0)

    def relabel(self, pseudo_labels: Array) -> None:
        self.z = self.system.setting.domains.one_hot(pseudo_labels)
        self.of_z = self.system.solve(self.z, "target")
        of_target = self.z.T @ np.hstack([self.of_y.target, self.of_z.target])
        across = of_target[:, : self.y.shape[1]]
        moments = np.vstack([np.hstack([self.y_moments, across.T]), of_target])
        c = factor(self._y_counts, self.z.sum(axis=0))
        core = np.eye(c.shape[1]) + self.weight * (c.T @ moments @ c)
        self.correction = self.weight * (c @ np.linalg.solve(core, c.T))
        """D."""

    def adjust(self, plain: Solution, source_moments: Array) -> Solution:
        """What a solution of the system without the MMD term becomes with it.

        `source_moments` is Yᵀ times its source scores.
        """
        moments = np.concatenate([source_moments, self.z.T @ plain.target])
        mix = (self.correction @ moments).astype(plain.target.dtype)
        a, b = mix[: len(mix) // 2], mix[len(mix) // 2 :]
        return Solution(
            plain.state - self.of_y.state @ a - self.of_z.state @ b,
            plain.target - self.of_y.target @ a - self.of_z.target @ b,
        )
