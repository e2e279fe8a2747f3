"""Data and settings at the edges still give finite scores, and the same ones for new rows."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sweepd_trainers.adaptation.preprocess import RECIPES
from tests.trainers.adaptation.helpers import KERNEL_METHODS, METHODS, accuracy, blobs, fit


def awkward(case):
    x, y, target, truth = blobs(40, 36, features=12, noise=0.5)
    match case:
        case "a class missing from the target":
            target = target[truth != 1]
        case "a class missing from the source":
            x, y = x[y != 0], y[y != 0]
        case "one class":
            y = np.ones_like(y)
        case "duplicate rows":
            x[:20], target[:30] = x[0], x[0]
        case "every row the same":
            x[:], target[:] = 3, 3
        case "every row zero":
            x[:], target[:] = 0, 0
        case "constant columns":
            x[:, :3], target[:, 1:4] = 0.1, 7
        case "a row of zeros":
            x[0], target[0] = 0, 0
        case "more features than rows":
            x, y, target, _ = blobs(9, 8, features=300)
        case "one feature":
            x, target = x[:, :1], target[:, :1]
        case "one target row":
            target = target[:1]
        case "two rows, two classes":
            x, y, target = x[:2], y[:2], target[:2]
        case "huge values":
            x, target = x * 1e30, target * 1e30
        case "tiny values":
            x, target = x * 1e-30, target * 1e-30
        case "small images":
            x, target = (np.abs(a * 40).astype(np.uint8).reshape(-1, 2, 2, 3) for a in (x, target))
    return x, y, target


CASES = [
    "a class missing from the target",
    "a class missing from the source",
    "one class",
    "duplicate rows",
    "every row the same",
    "every row zero",
    "constant columns",
    "a row of zeros",
    "more features than rows",
    "one feature",
    "one target row",
    "two rows, two classes",
    "huge values",
    "tiny values",
    "small images",
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("name", METHODS)
def test_awkward_data_gives_finite_scores_for_classes_that_were_seen(name, case):
    x, y, target = awkward(case)
    x.flags.writeable = target.flags.writeable = False
    kernels = [{}, {"kernel": "linear"}] if name in KERNEL_METHODS else [{}]
    for preprocess, kernel in itertools.product(RECIPES, kernels):
        trainer = fit(name, x, y, target, classes=3, preprocess=preprocess, **kernel)
        scores = trainer.predict_target()
        assert scores.shape == (len(target), 3)
        assert np.isfinite(scores).all()
        assert set(scores.argmax(axis=1)) <= set(y)
        assert_allclose(trainer.predict(target), scores, atol=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["mtuda-rls", "mtuda-svm"])
def test_weights_at_the_ends_of_their_bounds_stay_finite(name):
    x, y, target = awkward("duplicate rows")
    ends = {
        "gamma_a": [1e-6, 1e4],
        "gamma_m": [0, 1e4],
        "gamma_i": [0, 1e4],
        "gamma_d": [0, 1e4],
        "kernel_width": [0.01, 100],
    }
    for values in itertools.product(*ends.values()):
        trainer = fit(name, x, y, target, rounds=2, **dict(zip(ends, values, strict=True)))
        assert np.isfinite(trainer.predict_target()).all()
        assert_allclose(trainer.predict(target), trainer.predict_target(), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", ["mtuda-rls", "mtuda-svm", "arrls"])
@pytest.mark.parametrize("gamma_a", [1e-6, 4e-4])
def test_a_weak_ridge_on_a_singular_kernel_still_learns(name, gamma_a):
    """With too many rows to take float64 for their number alone."""
    x, y, target, truth = blobs(100, 410, features=2, noise=0.1, seed=3)
    assert accuracy(fit(name, x, y, target, gamma_a=gamma_a, kernel_width=1.0000001), truth) > 0.95


@pytest.mark.parametrize("name", ["mtuda-rls", "mtuda-svm"])
@pytest.mark.parametrize("width", [0.01, 0.0100001, 0.1000001])
def test_a_narrow_kernel_on_near_duplicates_still_learns(name, width):
    x, y, _, _ = blobs(410, features=60, noise=1e-4)
    assert accuracy(fit(name, x, y, x, gamma_a=0.01, gamma_i=100, kernel_width=width), y) == 1


@pytest.mark.parametrize("name", METHODS)
def test_a_rows_scores_do_not_depend_on_the_rows_beside_it(name):
    x, y, target, _ = blobs()
    trainer = fit(name, x, y, target, preprocess="histogram")
    assert_allclose(trainer.predict(target[7:8]), trainer.predict_target()[7:8], atol=1e-4)
