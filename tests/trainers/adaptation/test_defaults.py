"""With no parameters given, the methods suit the data."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.io import loadmat
from sklearn.datasets import load_wine, make_moons

from sweepd_spaces import DataProfile, catalog
from sweepd_spaces.backbones import DEFAULT_BACKBONE
from sweepd_spaces.strict import FieldError
from sweepd_trainers.adaptation.estimators import MtudaRLS
from sweepd_trainers.contract import Context
from tests.trainers.adaptation.helpers import METHODS, blobs, fit

PUBLISHED = {
    "CA": 55.1, "CW": 56.3, "CD": 50.3, "AC": 40.0, "AW": 50.2, "AD": 49.0, "WC": 32.8,
    "WA": 40.6, "WD": 86.0, "DC": 30.5, "DA": 35.5, "DW": 90.9, "MU": 89.2, "UM": 71.9,
}  # fmt: skip
SURF_FILES = {"C": "Caltech10", "A": "amazon", "W": "webcam", "D": "dslr"}
PARAMS = catalog.find("mtuda-rls").params


def benchmark_domain(folder, letter):
    if letter in SURF_FILES:
        file = loadmat(folder / "office_caltech_surf" / f"{SURF_FILES[letter]}_SURF_L10.mat")
        return file["fts"], file["labels"].ravel()
    file, side = loadmat(folder / "mnist_usps/MNIST_vs_USPS.mat"), "src" if letter == "M" else "tar"
    return file[f"X_{side}"].T, file[f"Y_{side}"].ravel()


@pytest.mark.parametrize("pair", PUBLISHED)
def test_the_defaults_give_the_published_accuracy(benchmark_data, pair):
    (x, y), (target, truth) = (benchmark_domain(benchmark_data, letter) for letter in pair)
    model = MtudaRLS().fit(x, y, target)
    assert model.params_["preprocess"] == ("l2" if "M" in pair else "histogram")
    assert 100 * (model.transduction_ == truth).mean() == pytest.approx(PUBLISHED[pair], abs=0.3)


def profile(shape, **facts):
    kind = "features" if len(shape) == 1 else "images"
    return DataProfile(kind=kind, shape=shape, classes=3, rows=100, target_rows=100, **facts)


@pytest.mark.parametrize(
    ("data", "preprocess", "backbone"),
    [
        (profile((800,), counts=True, scale_spread=12), "histogram", None),
        (profile((5000,), counts=True, zeros=0.98, scale_spread=30), "sqrt-centered", None),
        (profile((800,), scale_spread=3), "l2", None),
        (profile((800,), scale_spread=500), "standardize", None),
        (profile((800,), counts=True, scale_spread=1e4), "standardize", None),
        (profile((6,), counts=True), "standardize", None),
        (profile((28, 28, 3), counts=True), "l2", None),
        (profile((224, 224, 3), counts=True), "l2", DEFAULT_BACKBONE),
    ],
)
def test_preprocessing_and_backbone_follow_the_data(data, preprocess, backbone):
    params = PARAMS.resolve({}, data)
    assert (params.preprocess, params.frozen_backbone()) == (preprocess, backbone)
    assert preprocess in PARAMS.default_space({}, data)["preprocess"].choices


def test_a_backbone_that_cannot_apply_or_is_needed_is_refused():
    with pytest.raises(FieldError, match="not images"):
        PARAMS.resolve({"backbone": "resnet18"}, profile((8,)))
    with pytest.raises(FieldError, match="need one"):
        PARAMS.resolve({"backbone": None}, profile((224, 224, 3)))


@pytest.mark.parametrize("kernel", ["gaussian", "linear"])
def test_the_papers_two_gaussians_are_adapted(kernel):
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    x = np.array([[0, 2], [2, 0]])[y] + rng.normal(0, 0.5, (300, 2))
    target = np.array([[-1, -1], [2, 0]])[y] + rng.normal(0, 0.5, (300, 2))
    assert MtudaRLS(kernel=kernel).fit(x, y, target).score(target, y) > 0.97


def test_a_curved_boundary_is_learned_in_any_units():
    (x, y), (target, truth) = (make_moons(200, noise=0.1, random_state=seed) for seed in (0, 1))
    for preprocess, unit, origin in [(None, [1e3, 1e-3], 0), ("none", 1e4, 1e6), ("none", 1e-4, 0)]:
        source, shifted = x * unit + origin, (target + 0.15) * unit + origin
        model = MtudaRLS(preprocess=preprocess).fit(source, y, shifted)
        assert model.score(shifted, truth) > 0.95


def test_a_table_from_a_miscalibrated_instrument_is_adapted():
    x, y = load_wine(return_X_y=True)
    target = x[1::2] * np.linspace(0.5, 2, 13) + x.std(axis=0)
    assert MtudaRLS().fit(x[::2], y[::2], target).score(target, y[1::2]) > 0.93


def test_wide_rows_that_all_point_the_same_way_are_still_told_apart():
    x, y, target, truth = blobs(features=100)
    model = MtudaRLS().fit(x + 1000, y, target + 1000)
    assert model.params_["preprocess"] == "l2"
    assert model.score(target + 1000, truth) > 0.95


OTHER = {
    "adapt": "never",
    "components": 4,
    "preprocess": "l2",
    "kernel": "linear",
    "form": "dual",
    "rounds": 1,
    "dimensions": 4,
    "neighbors": 2,
}


@pytest.mark.parametrize("name", METHODS)
def test_each_option_changes_the_scores_whatever_the_cache_holds(name):
    x, y, target, _ = blobs(noise=4, features=30)
    shared = {"context": Context(), "key": "the same rows"}
    first = fit(name, x, y, target, **shared)
    for option in first.params.active().keys() - first.params.noted:
        change = {option: OTHER.get(option, 0.03)}
        warm = fit(name, x, y, target, **shared, **change).predict_target()
        assert not np.allclose(warm, first.predict_target(), atol=1e-4), option
        assert np.array_equal(warm, fit(name, x, y, target, **change).predict_target()), option


def test_a_worker_on_the_cpu_loads_neither_torch_nor_scikit_learn():
    modules = ", ".join(f"sweepd_trainers.adaptation.{name}" for name in ("rls", "svm", "subspace"))
    code = f"import sys, {modules}; print({{'torch', 'sklearn'}} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("preprocess", ["l2", "standardize"])
@pytest.mark.parametrize("kernel", ["gaussian", "linear"])
def test_new_rows_are_reduced_to_the_same_components(preprocess, kernel):
    x, y, target, truth = blobs()
    trainer = fit("mtuda-rls", x, y, target, components=5, preprocess=preprocess, kernel=kernel)
    np.testing.assert_allclose(trainer.predict(target), trainer.predict_target(), atol=1e-3)
    assert (trainer.predict_target().argmax(axis=1) == truth).mean() > 0.9
