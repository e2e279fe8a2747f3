"""The squared loss: mtUDA-RLS (Zhang, Li and Ogunbona, 2018) and ARRLS (Long et al., 2014)."""

from sweepd_spaces.adaptation_params import KernelParams
from sweepd_trainers.adaptation.base import KernelTrainer
from sweepd_trainers.adaptation.domains import Domains
from sweepd_trainers.contract import Array


class LeastSquares(KernelTrainer[KernelParams]):
    """β = ((J + γ_I L + γ_D M) K_ρ + σI)⁻¹ Y. The parameters say what ρ, σ and L are."""

    def fit(self, domains: Domains) -> Array:
        aligned = self.system(domains, self.kernel(domains))

        def solve(pseudo_labels: Array) -> Array:
            aligned.relabel(pseudo_labels)
            return aligned.adjust(aligned.of_y, aligned.y_moments).target

        scores = self.settle(domains, self.params.rounds, domains.nearest_labels(), solve)
        state = aligned.adjust(aligned.of_y, aligned.y_moments).state
        # Scores are linear in Y, so this is the fit to labels worth their classes' weights.
        weights = (
            1 if self.data.class_weights is None else self.data.class_weights.astype(state.dtype)
        )
        self._weights = self.expansion(aligned.system, state * weights)
        return scores * weights
