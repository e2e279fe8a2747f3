"""The vote of unlike mtUDA settings and mixtures on images, texts and other wide rows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.special import entr

from sweepd_spaces.adaptation_params import SMOOTH, MtudaParams, few_components
from sweepd_trainers.adaptation import columns, mixture, neighbors
from sweepd_trainers.adaptation.backend import backend_for
from sweepd_trainers.adaptation.domains import Domains
from sweepd_trainers.adaptation.preprocess import unit_rows
from sweepd_trainers.adaptation.rls import LeastSquares
from sweepd_trainers.calibration import softmax
from sweepd_trainers.contract import Array, Context, Reuse, Shape, TrainingData

DENSE_FORMS = ("l2", "standardize-l2")
COUNT_FORMS = ("histogram", "sqrt-histogram", "sqrt-centered", "l2")
WORD_FORMS = ("sqrt-histogram", "sqrt-centered")

TIED = {"gamma_i": 0.1, "gamma_d": 0.3, "gamma_m": 10.0}
"""mtUDA that stays near the source's classifier."""

SHARPNESS = 25
"""A form's weight falls by e for each 4 points of purity that it loses on the source."""
STEADINESS = 5
"""The same for the information that a form's smooth and tied members share."""
PURE = 0.8
"""The purity from which the graph is followed far on principal components too."""


def vote(data: TrainingData, classes: int, context: Context) -> tuple[Array, str]:
    """The target rows' class probabilities, and the form of preprocessing that counted most.

    Each form counts by how well its neighbours know the source, and by how steady it is.
    """
    data = replace(data, class_weights=None)
    counts = data.x.ndim == 2 and data.x.min() >= 0 and (data.x == data.x.round()).all()
    forms: tuple[str, ...] = COUNT_FORMS if counts else DENSE_FORMS
    if counts and columns.like_words(data.x):
        forms = WORD_FORMS
    purities = {form: _purity(Domains(data, form, classes, context)) for form in forms}
    members = [
        (weight, votes, form)
        for form, purity in purities.items()
        if SHARPNESS * (max(purities.values()) - purity) < 4  # else it is not worth its cost
        for weight, votes in _members(data, classes, context, form, purity)
    ]
    weights, votes, names = zip(*members, strict=True)
    return np.average(votes, axis=0, weights=weights), names[int(np.argmax(weights))]


def _members(
    data: TrainingData, classes: int, context: Context, form: str, purity: float
) -> Iterator[tuple[float, Array]]:
    """The purer the neighbourhoods, the more the members that follow the graph count."""
    smooth, tied = (
        _mtuda(data, classes, context, {"preprocess": form, **changes})
        for changes in (SMOOTH, TIED)
    )
    x, few, n = Domains(data, form, classes, context).x, few_components(classes), len(data.x)
    x = x - x.mean(axis=0)
    x = x @ columns.principal_axes(x, 3 * few)
    leading = unit_rows(x[:, -few:].copy())
    mixed = mixture.follow(leading[:n], data.y, leading[n:], classes, 1, rescale=False)[0]
    weight = np.exp(SHARPNESS * purity + STEADINESS * _shared_information(smooth, tied))
    votes = [smooth, tied, mixed.probabilities(leading[n:])]
    parts = np.array([purity**4, 1 - purity, 1 - purity])
    if columns.like_words(data.x):  # their main components are topics rather than classes
        votes.append(_mtuda(data, classes, context, {"preprocess": form}))
        parts = np.append(parts, 0.35)
        return zip(weight * parts / parts.sum(), votes, strict=True)
    # Half way to whitening, the lesser components count too, but not as much as the main ones.
    evened = x / np.sqrt(columns.moments(x)[1]).astype(np.float32)
    values = {"preprocess": "l2", **(SMOOTH if purity > PURE else {})}
    reduced = (
        _mtuda(
            TrainingData(rows[:n], data.y, data.task, rows[n:]),
            classes,
            Context(device=context.device),
            values,
        )
        for rows in (leading, evened)
    )
    votes += reduced
    parts = np.append(parts, [0.5, 2 * (1 - purity)])
    return zip(weight * parts / parts.sum(), votes, strict=True)


def _mtuda(
    data: TrainingData, classes: int, context: Context, values: Mapping[str, object]
) -> Array:
    context = replace(context, reuse=Reuse())  # the vote is kept, so this fit does not recur
    trainer = LeastSquares(
        MtudaParams.model_validate(values), Shape(data.x.shape[1:], classes), context
    )
    trainer.start(data)
    trainer.step()
    scores = trainer.predict_target().astype(np.float64)
    scores -= scores.mean(axis=1, keepdims=True)
    # Least-squares scores shrink as the penalties grow, so their scale says nothing.
    return softmax(2 * scores / (scores.std() or 1))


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
