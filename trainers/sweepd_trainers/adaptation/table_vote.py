"""The vote of linear classifiers and mixtures on a table whose domains were measured differently.

One side of the vote starts from the target's rows as given, and the other from each domain's own
z-scores. Each has logistic regression, and mixtures that follow the target's clusters.
"""

import numpy as np

from sweepd_trainers.adaptation import columns, mixture, sources, table_shift
from sweepd_trainers.adaptation.columns import moments, z_scores
from sweepd_trainers.adaptation.diagnosis import kept, measured_columns
from sweepd_trainers.adaptation.mixture import Mixture
from sweepd_trainers.adaptation.sample import sample
from sweepd_trainers.baselines.logistic import solve
from sweepd_trainers.contract import Array, Context, State, TrainingData

MIXTURES = 3.0
"""The weight of a side's mixtures against its logistic regression, if they are faultless."""
SKILL_POWER = 4
"""A mixture's weight goes as this power of the share that it avoids of the errors that the
commonest class makes on the source. Where classes overlap, clusters are not classes."""
CROSSING = 0.05
"""A member whose boundaries part this share of the target's nearest neighbours counts a quarter,
as far as the classes are clusters."""
DOUBT = 0.1
"""The chance that is spread over all classes, as all the members may be wrong together."""


def fit(data: TrainingData, classes: int, context: Context) -> State:
    return kept(context, (data.key, "table vote"), lambda: _fit(sample(data)[0], classes))


def probabilities(state: State, rows: Array) -> Array:
    x = _features(state, rows)
    p = np.full((len(x), state["classes0"].shape[1]), DOUBT / state["classes0"].shape[1])
    for i, weight in enumerate(state["members"]):
        member = Mixture(*(state[f"{name}{i}"] for name in ("slopes", "bias", "classes")))
        p += (1 - DOUBT) * weight * member.probabilities(x)
    return p


def _fit(data: TrainingData, classes: int) -> State:
    assert data.target is not None
    at = measured_columns(data.x, data.target)
    state = {"knees": np.zeros(data.x.shape[1])}
    state["knees"][at] = _knees(*(x[:, at].astype(np.float64) for x in (data.x, data.target)))
    state["centre"], state["spread"] = moments(_warp(state, np.concatenate([data.x, data.target])))
    source, target = (_features(state, x) for x in (data.x, data.target))
    own = source
    if data.source is not None and sources.measured_differently(source, data.y, data.source, at):
        own = sources.each_standardized(source, data.source, at)
    # The side on which the target lies nearer the source counts for more.
    sides = (
        _side(source, data.y, target, classes, at, False),
        _side(own, data.y, target, classes, at, True),
    )
    total = sides[0][0] + sides[1][0]
    weights, members = [], []
    for (_, side), (other, _) in zip(sides, sides[::-1], strict=True):
        weights += [weight * (other / total if total else 0.5) for weight, _ in side]
        members += [member for _, member in side]
    for i, member in enumerate(members):
        state |= {f"{name}{i}": value for name, value in vars(member).items()}
    return state | {"members": np.array(weights) / sum(weights)}


def _side(
    source: Array, y: Array, target: Array, classes: int, at: Array, rescale: bool
) -> tuple[float, list[tuple[float, Mixture]]]:
    """The median distance from a target row to the source, and the members with their weights."""
    mean, deviation = moments(source)
    if rescale:
        mean[at], deviation[at] = _target_moments(source[:, at], target[:, at])
    z, commonest = z_scores(source), np.bincount(y).max() / len(y)

    def cleanness(member: Mixture, by_row: bool = False) -> float:
        groups = member.probabilities(target).argmax(axis=1)
        return (1 + table_shift.crossing(z_scores(target[:, at]), groups, by_row) / CROSSING) ** -2

    members, skills = [], []
    sizes = (1, 3, 6) if rescale else (1, 3)
    for clusters in sizes:
        found, accuracy = mixture.follow(
            source[:, at], y, target[:, at], classes, clusters, rescale
        )
        slopes = np.zeros((source.shape[1], len(found.bias)))
        slopes[at] = found.slopes
        member = Mixture(slopes, found.bias, found.classes)
        skills.append((max(accuracy - commonest, 0) / (1 - commonest or 1)) ** SKILL_POWER)
        members.append((MIXTURES / len(sizes) * skills[-1] * cleanness(member), member))
    slopes, bias = solve(z, y, classes)
    linear = Mixture(slopes / deviation[:, None], bias - mean / deviation @ slopes, np.eye(classes))
    # A mixture that puts all rows in one class has collapsed, but this may be right to.
    members.append((cleanness(linear, by_row=True) ** min(skills), linear))
    distances = columns.squared_distances(((target - mean) / deviation)[:, at], z[:, at])
    return float(np.sqrt(np.median(distances.min(axis=1)))), members


def _target_moments(source: Array, target: Array) -> tuple[Array, Array]:
    """For z-scores that keep the move along the main axis: a sample of larger or older subjects
    would make that too. Where the columns keep their shapes on far other scales, none is kept."""
    mean, deviation = moments(target)
    if table_shift.rescaled(source, target):
        return mean, deviation
    centre, spread = moments(source)
    axis = columns.whitening(np.concatenate([z_scores(source), z_scores(target)]))[0][:, -1]
    kept = axis * (axis @ ((mean - centre) / np.sqrt((spread**2 + deviation**2) / 2)))
    return mean - kept * np.nan_to_num(deviation, posinf=0), deviation


def _knees(source: Array, target: Array) -> Array:
    """Past its knee a column is taken as a logarithm, under which a gain is an offset. It is 0
    for a column that this would not make less skewed, or whose values have both signs."""
    x = np.concatenate([source, target])
    if table_shift.same_shape(source, target):
        return np.zeros(x.shape[1])
    knees = np.median(np.abs(x), axis=0) / 3

    def skew(*domains: Array) -> Array:
        return np.sum([np.abs(np.mean(z_scores(x) ** 3, axis=0)) for x in domains], axis=0)

    warped = (_warp({"knees": knees}, x) for x in (source, target))
    one_sign = np.maximum((x >= 0).mean(axis=0), (x <= 0).mean(axis=0)) > 0.95
    return np.where(one_sign & (skew(*warped) < skew(source, target)), knees, 0)


def _warp(state: State, x: Array) -> Array:
    x, at = x.astype(np.float64), state["knees"] > 0
    x[:, at] = np.arcsinh(x[:, at] / state["knees"][at])
    return x


def _features(state: State, rows: Array) -> Array:
    return (_warp(state, rows) - state["centre"]) / state["spread"]
