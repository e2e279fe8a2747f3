"""What the shallow methods share: whether to adapt, the pseudo-label loop, and prediction."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from sweepd_spaces import adaptation_cost
from sweepd_spaces.adaptation_params import KernelParams, ShallowParams
from sweepd_trainers.adaptation import neighbors, preprocess, spectral, table_vote, unadapted
from sweepd_trainers.adaptation.backend import backend_for
from sweepd_trainers.adaptation.diagnosis import examine, shift_notes
from sweepd_trainers.adaptation.domains import Domains
from sweepd_trainers.adaptation.kernels import Kernel
from sweepd_trainers.adaptation.mmd import Aligned
from sweepd_trainers.adaptation.primal import PrimalSystem
from sweepd_trainers.adaptation.system import JointGraphSystem, Setting, System, TargetGraphSystem
from sweepd_trainers.adaptation.unadapted import log_scores
from sweepd_trainers.contract import Array, State, Trainer

P = TypeVar("P", bound=ShallowParams)
K = TypeVar("K", bound=KernelParams)


class ShallowTrainer(Trainer[P]):
    """Fits in one step, on preprocessed rows."""

    _weights: State
    _target_scores: Array
    _rounds_used = 0

    @abstractmethod
    def fit(self, domains: Domains) -> Array:
        """Set `self._weights`, and return the target rows' scores."""

    @abstractmethod
    def scores(self, features: Array) -> Array:
        """Of preprocessed target rows, from `self._weights`."""

    def step(self) -> Mapping[str, float]:
        adapt = self.params.adapt
        if adapt == "auto":
            self._adapt_if_called_for()
        elif adapt == "always":
            self._adapt()
        else:
            self._fit_unadapted(shares=adapt == "shares")
        iterates = "rounds" in type(self.params).model_fields
        return {"rounds_used": self._rounds_used} if iterates else {}

    def _adapt(self) -> None:
        domains = Domains(
            self.data,
            self.params.preprocess,
            self.shape.classes,
            self.context,
            self.params.kept_components(),
        )
        scores = self.fit(domains)
        self._weights |= domains.statistics | {"seen": _seen(domains)}
        self._target_scores = _without_unseen(scores, self._weights["seen"])

    def _fit_unadapted(self, shares: bool) -> None:
        data, self._rounds_used = self.data, 0
        assert data.target is not None
        self._weights = unadapted.for_objective(data, self.shape.classes, self.context, shares)
        self._target_scores = self.predict(data.target)

    def _adapt_if_called_for(self) -> None:
        found = examine(self.data, self.context)
        if not found.calls_for_adapting:
            self._fit_unadapted(shares=True)
        elif found.wide:
            self._adapt()
        else:
            self._adapt_if_nearer_the_vote()

    def _adapt_if_nearer_the_vote(self) -> None:
        assert self.data.target is not None
        state = table_vote.fit(self.data, self.shape.classes, self.context)
        votes = table_vote.probabilities(state, self.data.target)
        votes *= 1 if self.data.class_weights is None else self.data.class_weights

        def agreement() -> float:
            return float(votes[np.arange(len(votes)), self._target_scores.argmax(axis=1)].mean())

        self._fit_unadapted(shares=False)
        to_beat = agreement()
        self._adapt()
        if agreement() < to_beat:
            self._fit_unadapted(shares=False)

    @property
    def adapted(self) -> bool:
        return "seen" in self._weights

    def settle(
        self, domains: Domains, rounds: int, labels: Array | None, solve: Callable[[Any], Array]
    ) -> Array:
        """Replace the pseudo-labels by what `solve` makes of them until they stay the same."""
        seen = _seen(domains)
        for self._rounds_used in range(1, rounds + 1):
            scores = solve(labels)
            labels, before = _without_unseen(scores, seen).argmax(axis=1), labels
            if before is not None and np.array_equal(labels, before):
                break
        return scores

    def features(self, x: Array) -> Array:
        return preprocess.apply(self.params.preprocess, self._weights, x)

    def predict(self, x: Array, task: Array | None = None) -> Array:
        if not self.adapted:
            return log_scores(unadapted.probabilities(self._weights, x))
        return _without_unseen(self.scores(self.features(x)), self._weights["seen"])

    def predict_target(self) -> Array:
        return self._target_scores

    def weights(self) -> State:
        return self._weights

    def load_weights(self, weights: State) -> None:
        self._weights = weights

    def notes(self) -> dict[str, str]:
        if not hasattr(self, "data") or self.params.adapt != "auto":
            return {}
        notes = shift_notes(self.data, self.context, self._target_scores)
        if not self.adapted:
            notes["adapt"] = (
                "not adapted: this is logistic regression on the source, as the method would "
                "likely do worse; `adapt: always` runs it regardless"
            )
        return notes


def _seen(domains: Domains) -> Array:
    return np.bincount(domains.labels, minlength=domains.classes) > 0


def _without_unseen(scores: Array, seen: Array) -> Array:
    """A class with no source row is never the answer: it gets a little under each row's least."""
    if seen.all():
        return scores
    least = scores[:, seen].min(axis=1, keepdims=True)
    return np.where(seen, scores, least - 1e-3 * np.abs(least) - 1e-30)


class KernelTrainer(ShallowTrainer[K]):
    """A kernel expansion under graph and MMD penalties. Subclasses supply the loss."""

    def system(self, domains: Domains, kernel: Kernel, strength: float = 1.0) -> Aligned:
        """The least-squares system, with every penalty times `strength`."""
        params, plan, reuse = self.params, self._plan(), self.context.reuse
        rho, ridge = params.coupling()
        setting = Setting(
            domains,
            backend_for(self.context.device, plan.double),
            kernel,
            rho,
            ridge * strength,
            params.gamma_i * strength,
            params.neighbors,
            params.joint_graph(),
        )
        system: System
        if plan.solver != "dual":
            system = PrimalSystem(setting, plan)
        elif setting.joint_graph:
            system = JointGraphSystem(setting)
        elif self._precomputes() and spectral.kept_bytes(setting) <= reuse.bytes:
            system = spectral.SpectralSystem(setting, reuse.bytes)
        else:
            system = TargetGraphSystem(setting)
        return Aligned(system, params.gamma_d * strength)

    def kernel(self, domains: Domains) -> Kernel:
        return Kernel.of(domains, self.params.kernel, self.params.kernel_width)

    def expansion(self, system: System, state: Array, bias: Array | None = None) -> State:
        kernel = system.setting.kernel
        return {
            "anchors": system.anchors,
            "coefficients": system.coefficients(state).astype(system.backend.dtype, copy=False),
            "bias": np.zeros(self.shape.classes, np.float32) if bias is None else bias,
            "kernel": np.array([kernel.scale, kernel.offset]),
        }

    def scores(self, features: Array) -> Array:
        weights = self._weights
        kernel = Kernel(self.params.kernel == "gaussian", *weights["kernel"].tolist())
        backend = backend_for(self.context.device, weights["coefficients"].dtype == np.float64)
        values = kernel.expand(backend, features, weights["anchors"], weights["coefficients"])
        return values + weights["bias"]

    def notes(self) -> dict[str, str]:
        notes = super().notes()
        if not hasattr(self, "data") or not self.adapted:
            return notes
        plan, (n, m) = self._plan(), self._rows()
        if plan.solver == "dual" and self._precomputes():
            notes["precompute"] = "always"
        if plan.solver == "low-rank":
            notes["solver"] = (
                f"low-rank, with {plan.rank:,} Nyström landmarks: {n + m:,} rows are past the "
                f"exact solver's {adaptation_cost.EXACT_ROWS:,}"
            )
        linked = n + m if self.params.joint_graph() else m
        if not (neighbors.is_exact(m, n) and neighbors.is_exact(linked, linked)):
            notes["neighbors"] = "approximate: each row is compared with the rows of nearby cells"
        return notes

    def _precomputes(self) -> bool:
        wanted = getattr(self.params, "precompute", "never")
        recurs = self.context.reuse.trials >= spectral.LEAST_TRIALS
        return wanted == "always" or (wanted == "auto" and recurs)

    def _rows(self) -> tuple[int, int]:
        assert self.data.target is not None
        return len(self.data.x), len(self.data.target)

    def _plan(self) -> adaptation_cost.SolverPlan:
        return self.params.plan(*self._rows(), self.data.x[0].size)
