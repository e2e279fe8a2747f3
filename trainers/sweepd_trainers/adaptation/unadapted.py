"""The classifier that aligns nothing: logistic regression, bent only where the source has rows.

Its bends are a Gaussian kernel's fit to the residuals. They fade away from the source's rows, so
beyond them it is logistic regression, where a kernel alone would have nothing to say.
"""

import numpy as np

from sweepd_spaces.adaptation_params import TABLE_COLUMNS
from sweepd_trainers.adaptation import columns
from sweepd_trainers.adaptation.diagnosis import examine, kept
from sweepd_trainers.adaptation.neighbors import blocks
from sweepd_trainers.adaptation.preprocess import FEW_ROWS, unit_rows
from sweepd_trainers.adaptation.sample import ROWS, by_content, sample
from sweepd_trainers.baselines.logistic import solve
from sweepd_trainers.calibration import softmax
from sweepd_trainers.contract import Array, Context, State, TrainingData

LANDMARKS = 300
SHARPNESSES = (0.5, 2.0, 8.0)
"""Of the kernel, over the rows' variance."""
RIDGES = (0.1, 0.5, 2.5, 12.0)
ERRORS = 2.0
"""Standard errors by which bends must beat none, on rows that are left out."""
UNIT_C = 10.0
"""Logistic regression's C on unit rows, which are short."""
HIDDEN_SHIFT = 0.1
"""A squared move between the classes' means that is put down to other causes even if none shows."""


def fit(data: TrainingData, classes: int, context: Context, shares: bool) -> State:
    """With `shares`, it is corrected to the target's estimated class shares, and does without the
    measurements that the target lacks. Without, it does not depend on the target's rows."""
    return kept(
        context, (data.key, "unadapted", shares), lambda: _fit(data, classes, context, shares)
    )


def for_objective(data: TrainingData, classes: int, context: Context, shares: bool) -> State:
    """Class weights take the place of the target's shares, which then must not count."""
    state = fit(data, classes, context, shares)
    return (
        state
        if data.class_weights is None
        else state | {"shares": data.class_weights * (state["shares"] > 0)}
    )


def log_scores(probabilities: Array) -> Array:
    return np.log(np.maximum(probabilities, 1e-300))


def probabilities(state: State, rows: Array) -> Array:
    x = columns.flat(rows)
    p = np.concatenate([_of_source(state, x[block]) for block in blocks(len(x), x.shape[1] + 600)])
    p = p * state["shares"] + 1e-300 * (state["shares"] > 0)
    return p / p.sum(axis=1, keepdims=True)


def _fit(data: TrainingData, classes: int, context: Context, shares: bool) -> State:
    assert data.target is not None
    x, y, target = columns.flat(data.x), data.y, columns.flat(data.target)
    mean, deviation = columns.moments(x)
    if columns.like_words(x) and (varies := np.isfinite(deviation)).any():
        deviation[varies] = np.sqrt(np.square(deviation[varies]).mean())
    if shares and len(target) >= FEW_ROWS and not examine(data, context).wide:
        deviation[(np.ptp(target, axis=0) == 0) & columns.graded(x)] = np.inf
    state = {"mean": mean.astype(np.float32), "gain": (1 / deviation).astype(np.float32)}
    state["slopes"], state["bias"] = solve(_standard(state, x), y, classes)
    state["shares"] = (np.bincount(y, minlength=classes) > 0) * 1.0
    if examine(data, context).wide:
        state["unit_slopes"], state["unit_bias"] = solve(_unit(x), y, classes, c=UNIT_C)
    else:
        rows = by_content(x)[: 4 * ROWS]
        source = None if data.source is None else data.source[rows]
        residuals = np.eye(classes)[y[rows]] - _of_source(state, x[rows])
        state |= _bends(_standard(state, x[rows]), residuals, source)
    if shares:
        few = sample(data)[0]
        assert few.target is not None
        prior = np.bincount(y, minlength=classes) / len(y)
        pull = _pull(
            _standard(state, columns.flat(few.x)), few.y, _standard(state, columns.flat(few.target))
        )
        state["shares"] = _share_ratios(probabilities(state, few.target), prior, pull)
    return state


def _standard(state: State, x: Array) -> Array:
    return (x - state["mean"]) * state["gain"]


def _unit(x: Array) -> Array:
    return unit_rows(np.copysign(np.sqrt(np.abs(x)), x))


def _of_source(state: State, x: Array) -> Array:
    z = _standard(state, x).astype(np.float64)
    p = softmax(z @ state["slopes"] + state["bias"])
    if "unit_slopes" in state:
        p = (p + softmax(_unit(x) @ state["unit_slopes"] + state["unit_bias"])) / 2
    if "landmarks" in state:
        kernel = np.exp(-state["sharpness"] * columns.squared_distances(z, state["landmarks"]))
        p = np.maximum(p + kernel @ state["bends"], p / 10)
    return p / p.sum(axis=1, keepdims=True)


def _bends(z: Array, residuals: Array, source: Array | None) -> State:
    """Kernel ridge regression, judged on each row left out or, of several sources, on each one."""
    z = z.astype(np.float64)
    landmarks, variance = z[:LANDMARKS], z.var(axis=0).sum() or 1.0
    distances = columns.squared_distances(z, landmarks) / variance
    plain = np.square(residuals).sum(axis=1)
    best, most = State(), 0.0
    for sharpness in SHARPNESSES:
        kernel = np.exp(-np.minimum(sharpness * distances, 40))
        values, vectors = np.linalg.eigh(kernel[:LANDMARKS])
        basis = vectors[:, values > 1e-6] / np.sqrt(values[values > 1e-6])
        features = kernel @ basis
        values, vectors = np.linalg.eigh(features.T @ features)
        features, basis = features @ vectors, basis @ vectors
        for ridge in RIDGES:
            weights = features.T @ residuals / (values + ridge)[:, None]
            errors = _left_out(features, values + ridge, weights, residuals, source)
            gains = plain - np.square(errors).sum(axis=1)
            if gains.mean() > max(most, ERRORS * gains.std() / np.sqrt(len(z))):
                most = gains.mean()
                best = {"sharpness": np.array([sharpness / variance]), "bends": basis @ weights}
    return best and best | {"landmarks": landmarks}


def _left_out(
    features: Array, values: Array, weights: Array, residuals: Array, source: Array | None
) -> Array:
    """Ridge regression's errors on what it did not see. `values` is its diagonal normal matrix."""
    errors = residuals - features @ weights
    if source is None or np.ptp(source) == 0:
        return errors / (1 - np.square(features) @ (1 / values))[:, None]
    for fold in np.unique(source % 5):
        own = features[rows := source % 5 == fold]
        errors[rows] += own @ np.linalg.solve(np.diag(values) - own.T @ own, own.T @ errors[rows])
    return errors


def _pull(source: Array, y: Array, target: Array) -> float:
    """How far estimated shares are drawn back to the source's.

    Other shares move the mean only between the classes' means. It has likely moved as much for
    other causes in those directions as it has in each of the rest.
    """
    x = np.concatenate([source, target])
    if x.shape[1] > TABLE_COLUMNS:
        x = x @ columns.principal_axes(x - x.mean(axis=0), 32)
    x = columns.z_scores(x)
    means, within = columns.class_means(x[: len(y)], y)
    axes, variances, rank = columns.whitening(within)
    whiten = axes / np.sqrt(variances)
    shift = x[len(y) :].mean(axis=0) - x[: len(y)].mean(axis=0)
    left = columns.unexplained(shift @ whiten, (means - means[0]) @ whiten)
    noise = HIDDEN_SHIFT + (left + 0.05) / (max(rank - len(means) + 1, 0) + 1)
    # With a prior of variance 1 on the log odds, a rare class's share is expected to move less.
    noise *= 4 * (1 - 1 / len(means)) / (1 - np.square(np.bincount(y) / len(y)).sum() or 1)
    return float(noise / (1 + noise))


def _share_ratios(p: Array, prior: Array, pull: float) -> Array:
    """The target's class shares over the source's, by the EM of Saerens et al. (2002)."""
    ratios = np.ones(len(prior))
    for _ in range(50):
        found = ratios * (p.T @ (1 / (p @ ratios))) / len(p)
        ratios = (1 - pull) * np.divide(found, prior, out=0 * found, where=prior > 0) + pull
    return ratios * (prior > 0)
