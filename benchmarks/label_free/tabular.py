"""Seeded shifts of real and synthetic tables. Each gives source x, y and target x, y."""

import zlib

import numpy as np
from scipy.linalg import expm
from sklearn import datasets

ROWS = 700


def _mixed_units(x, random):
    """Columns as they come in real tables: each with its own unit and origin."""
    return (x + random.normal(0, 2, x.shape[1])) * np.exp(random.normal(0, 1, x.shape[1]))


def _clusters(random):
    x, y = datasets.make_classification(
        ROWS, 20, n_informative=8, n_classes=4, class_sep=1.5, random_state=random.integers(2**31)
    )
    return _mixed_units(x, random), y


def _moons(random):
    return datasets.make_moons(ROWS, noise=0.12, random_state=random.integers(2**31))


def _blobs(random):
    y = random.integers(5, size=ROWS)
    return random.normal(0, 0.9, (5, 12))[y] + random.normal(size=(ROWS, 12)), y


def _wide_blobs(random):
    y = random.integers(6, size=ROWS)
    return random.normal(0, 0.35, (6, 80))[y] + random.normal(size=(ROWS, 80)), y


def _wide_factors(random):
    x, y = _clusters(random)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    return x @ random.normal(0, 0.25, (20, 100)) + random.normal(1, 0.5, (ROWS, 100)), y


def _digits(random):
    x, y = datasets.load_digits(return_X_y=True)
    rows = random.permutation(len(x))[:1000]
    return x[rows], y[rows]


def _diabetes(random):
    x, progress = datasets.load_diabetes(return_X_y=True, scaled=False)
    return x, (progress > np.median(progress)).astype(int)


def _heavy_tails(random):
    y = random.choice(3, ROWS, p=[0.55, 0.3, 0.15])
    x = random.normal(0, 0.8, (3, 10))[y] + random.standard_t(4, (ROWS, 10))
    return _mixed_units(x @ (np.eye(10) + random.normal(0, 0.4, (10, 10))), random), y


def _shells(random):
    return datasets.make_gaussian_quantiles(
        n_samples=ROWS, n_features=3, n_classes=2, random_state=random.integers(2**31)
    )


def _real(load):
    return lambda random: load(return_X_y=True)


DESIGN = {
    "wine": _real(datasets.load_wine),
    "cancer": _real(datasets.load_breast_cancer),
    "clusters": _clusters,
    "moons": _moons,
    "blobs": _blobs,
    "wide-blobs": _wide_blobs,
    "wide-factors": _wide_factors,
}
HELD_OUT = {
    "iris": _real(datasets.load_iris),
    "digits": _digits,
    "diabetes": _diabetes,
    "heavy-tails": _heavy_tails,
    "shells": _shells,
}
SHIFTS = ("none", "covariate", "scale", "rotation", "nuisance", "shares", "scale+shares")


def shifted(table, shift, seed=0):
    random = np.random.default_rng([seed, zlib.crc32(f"{table}/{shift}".encode())])
    x, y = (DESIGN | HELD_OUT)[table](random)
    rows, width = x.shape
    centre, unit = x.mean(axis=0), np.where(x.std(axis=0) > 0, x.std(axis=0), 1)
    z = (x - centre) / unit
    chance = np.full(rows, 0.5)
    if shift == "covariate":  # which domain a row falls in depends on the row
        along = z @ random.normal(size=width)
        chance = 1 / (1 + np.exp(-2.5 * along / along.std()))
    in_target = random.random(rows) < chance
    in_source = ~in_target
    if "shares" in shift:  # the target's rarest class is thinned to a fifth
        in_target &= random.random(rows) < random.permutation(np.geomspace(0.2, 1, y.max() + 1))[y]
    moved = x
    if "scale" in shift:  # another instrument: a gain and an offset for each column
        gain, offset = np.exp(random.normal(0, 0.5, width)), random.normal(0, 1, width)
        moved = centre + unit * (z * gain + offset)
    if shift == "rotation":  # by 30 degrees in the plane that turns most
        turn = random.normal(size=(width, width))
        turn -= turn.T
        moved = centre + unit * (z @ expm(turn * np.radians(30) / np.linalg.norm(turn, 2)))
    if shift == "nuisance":  # columns that say nothing of the class, and differ by domain
        noise = random.normal(size=(rows, max(2, width // 2)))
        noise += np.outer(in_target, random.normal(0, 2, noise.shape[1]))
        x = moved = np.hstack([x, 2 * np.median(unit) * noise])
    return x[in_source], y[in_source], moved[in_target], y[in_target]
