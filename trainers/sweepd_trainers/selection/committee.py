"""A fixed committee of unlike adaptation methods, whose vote stands in for the target's labels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import entr, softmax

from sweepd_spaces.adaptation_params import WIDE, MtudaParams
from sweepd_trainers.adaptation import neighbors
from sweepd_trainers.adaptation.backend import backend_for
from sweepd_trainers.adaptation.domains import Domains
from sweepd_trainers.adaptation.preprocess import unit_rows
from sweepd_trainers.adaptation.rls import LeastSquares
from sweepd_trainers.contract import Array, Context, Shape, TrainingData
from sweepd_trainers.selection import mixture

Members = list[tuple[float, Array]]
"""Each one's weight, and its class probabilities for the target's rows."""

TABLE_FORMS = ("standardize", "pooled-standardize")
DENSE_FORMS = ("l2", "standardize-l2")
COUNT_FORMS = ("histogram", "sqrt-histogram", "sqrt-centered", "l2")

TRUSTING = {"neighbors": 2, "gamma_a": 0.03, "gamma_i": 2.0, "gamma_m": 10.0}
"""mtUDA that follows the target's graph far."""
WARY = {"gamma_i": 0.1, "gamma_d": 0.3, "gamma_m": 10.0}
"""mtUDA that stays near the source's classifier."""

SHARPNESS = 25
"""A form's or a mixture's weight falls by e for each 4 points that it loses on the source."""
STEADINESS = 5
"""The same for the information that a form's trusting and wary members share."""
COMPONENTS = 32


@dataclass(frozen=True)
class Committee:
    votes: Array
    """Probabilities (members, target rows, classes)."""
    weights: Array
    """Of the members; they sum to 1."""


def convene(data: TrainingData, classes: int, context: Context) -> Committee:
    fitter = _Fitter(data, classes, context)
    weights, votes = zip(
        *(_for_wide if data.x[0].size >= WIDE else _for_table)(fitter), strict=True
    )
    return Committee(np.array(votes, np.float16), np.array(weights) / sum(weights))


@dataclass(frozen=True)
class _Fitter:
    data: TrainingData
    classes: int
    context: Context

    def domains(self, form: str) -> Domains:
        return Domains(self.data, form, self.classes, self.context)

    def mtuda(self, form: str, settings: dict[str, float]) -> Array:
        params = MtudaParams.model_validate({"preprocess": form, **settings})
        trainer = LeastSquares(params, Shape(self.data.x.shape[1:], self.classes), self.context)
        trainer.start(self.data)
        trainer.step()
        scores = trainer.predict_target().astype(np.float64)
        scores -= scores.mean(axis=1, keepdims=True)
        # Least-squares scores shrink as the penalties grow, so their scale says nothing.
        return softmax(2 * scores / (scores.std() or 1), axis=1)


def _for_table(fitter: _Fitter) -> Members:
    """With few columns, mixtures can tell a change of units from a change of class shares."""
    domains = fitter.domains("pooled-standardize")
    rows = domains.source, domains.labels, domains.target, fitter.classes
    fits = [mixture.follow(*rows, clusters, rescale=True) for clusters in (1, 3, 6)]
    accuracies = np.array([accuracy for _, accuracy in fits])
    # Where neighbours know the source's classes better than any mixture, mixtures count for less.
    say = 1.5 * np.exp(SHARPNESS / 2 * min(0, accuracies.max() - _purity(domains)))
    weights = say * softmax(SHARPNESS / 2 * accuracies)
    return [(weight, votes) for weight, (votes, _) in zip(weights, fits, strict=True)] + [
        (1 / 6, fitter.mtuda(form, settings))
        for form in TABLE_FORMS
        for settings in (TRUSTING, {}, WARY)
    ]


def _for_wide(fitter: _Fitter) -> Members:
    """Each form counts by how well its neighbours know the source, and by how steady it is."""
    x = fitter.data.x
    counts = x.ndim == 2 and x.min() >= 0 and (x == x.round()).all()
    forms = COUNT_FORMS if counts else DENSE_FORMS
    purities = {form: _purity(fitter.domains(form)) for form in forms}
    best = max(purities.values())
    members: Members = []
    for form, purity in purities.items():
        if SHARPNESS * (best - purity) < 4:  # else its vote is not worth its cost
            members += _in_form(fitter, form, purity)
    return members


def _in_form(fitter: _Fitter, form: str, purity: float) -> Iterator[tuple[float, Array]]:
    """The purer the neighbourhoods, the more the members that follow the graph count."""
    trusting, usual, wary = (fitter.mtuda(form, settings) for settings in (TRUSTING, {}, WARY))
    domains = fitter.domains(form)
    source, target = np.split(unit_rows(_components(domains.x)), [len(domains.source)])
    mixed, _ = mixture.follow(source, domains.labels, target, fitter.classes, 1, rescale=False)
    parts = np.array([purity**4, 0.35, 1 - purity, 1 - purity])
    weight = np.exp(SHARPNESS * purity + STEADINESS * _shared_information(trusting, wary))
    return zip(weight * parts / parts.sum(), (trusting, usual, wary, mixed), strict=True)


def _purity(domains: Domains) -> float:
    """The share of each source row's three nearest source rows that are of its class."""
    labels = domains.labels
    nearest = neighbors.search(backend_for(domains.device), domains.source, domains.source, 4)
    alike = (labels[nearest] == labels[:, None]).sum(axis=1) - 1  # less the row itself
    return float(alike.clip(min=0).mean() / 3)


def _shared_information(a: Array, b: Array) -> float:
    """The mutual information of two votes' classes, from 0 to 1; 0 if either has collapsed."""
    classes = a.shape[1]
    joint = np.bincount(a.argmax(axis=1) * classes + b.argmax(axis=1), minlength=classes**2)
    shares = joint.reshape(classes, classes) / len(a)
    apart = entr(shares.sum(axis=0)).sum() + entr(shares.sum(axis=1)).sum()
    return float((apart - entr(shares).sum()) / np.log(max(classes, 2)))


def _components(x: Array) -> Array:
    """The leading principal components, by subspace iteration."""
    x = x - x.mean(axis=0, dtype=np.float64).astype(np.float32)
    basis = np.random.default_rng(0).standard_normal((x.shape[1], 2 * COMPONENTS), np.float32)
    for _ in range(4):
        basis = np.linalg.qr(x.T @ (x @ basis))[0]
    x = (x @ basis).astype(np.float64)
    return x @ np.linalg.eigh(x.T @ x)[1][:, -COMPONENTS:]
