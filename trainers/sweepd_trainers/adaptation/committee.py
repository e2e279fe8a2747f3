"""The best estimate of the target's classes that needs no target label, as a trainer.

Which classifiers vote follows the diagnosis: those that align nothing where the domains differ in
who was sampled, and aligned ones where they were measured differently.
"""

from collections.abc import Mapping

import numpy as np

from sweepd_spaces.adaptation_params import CommitteeParams
from sweepd_trainers.adaptation import preprocess, table_vote, unadapted, wide_vote
from sweepd_trainers.adaptation.backend import Backend
from sweepd_trainers.adaptation.diagnosis import examine, kept, shift_notes
from sweepd_trainers.adaptation.domains import Domains
from sweepd_trainers.adaptation.kernels import Kernel
from sweepd_trainers.adaptation.sample import sample
from sweepd_trainers.contract import Array, Context, State, Trainer, TrainingData

RIDGE = 1e-3
"""Of the kernel fit that extends the vote on wide rows to new rows; it nearly interpolates."""


def wide_votes(data: TrainingData, classes: int, context: Context) -> tuple[Array, str]:
    """`wide_vote.vote` on `sample(data)`."""
    return kept(
        context, (data.key, "wide vote"), lambda: wide_vote.vote(sample(data)[0], classes, context)
    )


def is_wide_vote(data: TrainingData, context: Context) -> bool:
    found = examine(data, context)
    return found.wide and found.calls_for_adapting


def fit(data: TrainingData, classes: int, context: Context) -> State:
    if is_wide_vote(data, context):
        return _interpolate(sample(data)[0], *wide_votes(data, classes, context), context)
    if examine(data, context).calls_for_adapting:
        return table_vote.fit(data, classes, context)
    return unadapted.fit(data, classes, context, shares=True)


def probabilities(state: State, rows: Array) -> Array:
    if "anchors" not in state:
        return (table_vote if "members" in state else unadapted).probabilities(state, rows)
    x = preprocess.apply(bytes(state["form"]).decode(), state, rows)
    kernel = Kernel(True, float(state["scale"][0]))
    p = kernel.expand(Backend(double=True), x, state["anchors"], state["coefficients"])
    p = np.maximum(p + state["bias"], 1e-3 * state["bias"])
    return p / p.sum(axis=1, keepdims=True)


def _interpolate(data: TrainingData, votes: Array, form: str, context: Context) -> State:
    """The members would each store all the rows; this stores the target's once."""
    domains, backend = Domains(data, form, votes.shape[1], context), Backend(double=True)
    kernel, bias = Kernel.of(domains, "gaussian", 1.0), votes.mean(axis=0)
    gram = backend.add_to_diagonal(kernel(backend, domains.target, domains.target), RIDGE)
    return domains.statistics | {
        "form": np.frombuffer(form.encode(), np.uint8),
        "scale": np.array([kernel.scale]),
        "anchors": domains.target,
        "coefficients": backend.solver(gram)(votes - bias),
        "bias": bias,
    }


class Committee(Trainer[CommitteeParams]):
    """Its scores are log probabilities."""

    _weights: State

    def step(self) -> Mapping[str, float]:
        data, classes = self.data, self.shape.classes
        assert data.target is not None
        state = fit(data, classes, self.context)
        p = probabilities(state, data.target)
        worth = (np.bincount(data.y, minlength=classes) > 0) * 1.0
        if data.class_weights is not None:
            # The weights are meant for the source's shares, and the estimate has the target's.
            source = np.bincount(data.y, minlength=classes) / len(data.y)
            worth *= data.class_weights * source / (p.mean(axis=0) + 0.01 * source + 1e-12)
        self._weights = state | {"worth": worth}
        self._target_scores = self._scores(p)
        return {}

    def predict(self, x: Array, task: Array | None = None) -> Array:
        return self._scores(probabilities(self._weights, x))

    def predict_target(self) -> Array:
        return self._target_scores

    def weights(self) -> State:
        return self._weights

    def load_weights(self, weights: State) -> None:
        self._weights = weights

    def notes(self) -> dict[str, str]:
        if not hasattr(self, "data"):
            return {}
        return shift_notes(self.data, self.context, self._target_scores)

    def _scores(self, p: Array) -> Array:
        p = (p + 1e-30) * self._weights["worth"]
        return unadapted.log_scores(p / p.sum(axis=1, keepdims=True))
