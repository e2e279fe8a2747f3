"""On real tables, adapting is left out where it would harm, and kept where it helps."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.label_free import families
from sweepd_spaces import catalog
from sweepd_trainers.adaptation.estimators import MtudaRLS, MtudaSVM
from sweepd_trainers.contract import Context, Shape, TrainingData, build
from sweepd_trainers.selection.shift import diagnose
from tests.trainers.adaptation.helpers import METHODS, accuracy, blobs, fit


def logistic(x, y, target, truth):
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return model.fit(x, y).score(target, truth)


def shift(x, y, target, source=None):
    data = TrainingData(x.astype("f4"), y, 0 * y, target.astype("f4"), source=source)
    return diagnose(data, y.max() + 1, Context())


def cut(load, column, upwards=True):
    x, y = load(return_X_y=True)
    high = (x[:, column] > np.median(x[:, column])) == upwards
    return x[~high].astype("f4"), y[~high], x[high].astype("f4"), y[high]


def trained(name, data, classes, **given):
    declaration = catalog.find(name)
    params = declaration.params.resolve(given, None)
    trainer = build(declaration, params, Shape(data.x.shape[1:], classes), Context())
    trainer.start(data)
    trainer.step()
    return trainer


@pytest.mark.parametrize("name", METHODS)
def test_a_default_run_on_a_further_range_does_not_adapt(name):
    x, y, target, truth = rows = cut(load_iris, 0, upwards=False)
    assert accuracy(fit(name, x, y, target), truth) < logistic(*rows) - 0.1
    trainer = fit(name, x, y, target, adapt="auto")
    assert accuracy(trainer, truth) >= logistic(*rows) - 0.03
    assert "who was sampled" in trainer.notes()["shift"]
    assert "not adapted" in trainer.notes()["adapt"]
    assert trainer.embed(target).shape[0] == len(target)


@pytest.mark.parametrize("kind", [MtudaRLS, MtudaSVM])
@pytest.mark.parametrize("upwards", [True, False])
def test_the_estimators_follow_a_curve_beyond_the_source(kind, upwards):
    x, y, target, truth = rows = cut(load_breast_cancer, 0, upwards)
    assert kind(gamma_d=3).fit(x, y, target).score(target, truth) >= logistic(*rows) - 0.03


def test_never_adapting_ignores_the_target():
    x, y, target, _ = cut(load_wine, 0)
    a, b = (fit("sa", x, y, rows, adapt="never").predict(target) for rows in (target, x + 5))
    np.testing.assert_array_equal(a, b)


def test_chosen_settings_are_run_and_not_adapting_is_among_the_starts():
    params = catalog.find("mtuda-svm").params
    assert params.resolve({"preprocess": "standardize"}, None).adapt == "auto"
    assert params.resolve({"gamma_d": 3.0}, None).adapt == "always"
    assert params.model_validate({}).adapt == "always"  # as in a stored model that predates it
    assert {"adapt": "never"} in params.starts({}, None)
    assert not params.default_space({"adapt": "never"}, None)


def test_missing_classes_are_told_and_their_shares_estimated():
    x, y = load_digits(return_X_y=True)
    found = shift(x[::2], y[::2], x[1::2][y[1::2] < 2])
    assert found.kind == "sampling"
    assert found.class_shares == pytest.approx([0.5, 0.5] + [0] * 8, abs=0.06)
    assert shift(x[::2], y[::2], x[1::2]).kind == "none"


def test_missing_classes_are_told_among_wide_rows():
    x, y = load_digits(return_X_y=True)
    x = x.reshape(-1, 8, 8).repeat(3, axis=1).repeat(3, axis=2).reshape(len(x), -1)
    assert shift(x[::2], y[::2], x[1::2][y[1::2] < 3]).kind == "sampling"


@pytest.mark.parametrize("gains", [np.linspace(0.5, 2, 13), np.r_[np.ones(6), 18, np.ones(6)]])
def test_other_units_are_told(gains):
    x, y = load_wine(return_X_y=True)
    assert shift(x[::2], y[::2], x[1::2] * gains).kind == "measurement"


def test_sources_that_were_measured_differently_say_so_of_the_target():
    x, y = load_breast_cancer(return_X_y=True)
    site = np.arange(len(x)) % 4
    x = x + x.std(axis=0) * np.array([0, 2, -2, 1])[site, None]
    known = site < 3
    data = TrainingData(
        x[known].astype("f4"), y[known], 0 * y[known], x[~known].astype("f4"), source=site[known]
    )
    assert diagnose(data, 2, Context()).kind == "measurement"
    assert accuracy(trained("committee", data, 2), y[~known]) > 0.92


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("mtuda-rls", {"adapt": "always"}),
        ("mtuda-svm", {"adapt": "always"}),
        ("jda", {}),
        ("committee", {}),
    ],
)
def test_class_weights_favour_the_rare_class(name, given):
    x, y = load_breast_cancer(return_X_y=True)
    kept = (y == 1) | (np.arange(len(y)) % 3 == 0)
    x, y = x[kept][:, [1, 4]].astype("f4"), y[kept]
    x, y, target, truth = x[::2], y[::2], x[1::2], y[1::2]
    plain, weighted = (
        trained(name, TrainingData(x, y, 0 * y, target, class_weights=weights), 2, **given)
        for weights in (None, len(y) / 2 / np.bincount(y))
    )
    a, b = (balanced_accuracy_score(truth, t.predict_target().argmax(1)) for t in (plain, weighted))
    assert b > a + 0.03


@pytest.mark.parametrize(("features", "gain"), [(8, 1), (8, 5), (240, 1)])
def test_a_stored_committee_answers_alike(features, gain):
    x, y, target, truth = blobs(150, 200, features, noise=0.7)
    seen, new = np.split(target * gain, 2)
    trainer = trained("committee", TrainingData(x, y, 0 * y, seen), 3)
    loaded = type(trainer)(trainer.params, trainer.shape, Context())
    loaded.load_weights(trainer.weights())
    np.testing.assert_allclose(loaded.predict(seen), trainer.predict_target(), atol=1e-4)
    assert (loaded.predict(new).argmax(axis=1) == truth[100:]).mean() > 0.85


@pytest.mark.parametrize("spec", [{"trainer": "mtuda-rls"}, {}], ids=["mtuda-rls", "auto"])
def test_penguins_of_an_island_with_one_species(benchmark_data, spec):
    pair = next(families.penguins())
    pytest.importorskip("sqlalchemy", reason="a whole search needs the service")
    from benchmarks.label_free.methods import sweepd

    assert sweepd(pair, budget={"trials": 10}, **spec) >= logistic(*pair.arrays())


def test_drifting_gas_sensors_are_still_adapted_to(benchmark_data):
    x, y, target, truth = rows = list(families.gas())[-1].arrays()
    assert shift(x, y, target).kind == "measurement"
    assert MtudaRLS().fit(x, y, target).score(target, truth) > logistic(*rows) + 0.3
    committee = trained("committee", TrainingData(x, y, 0 * y, target), 6)
    assert accuracy(committee, truth) > logistic(*rows) + 0.3


def test_good_white_wines_are_ranked_from_red_ones(benchmark_data):
    x, y, target, truth = next(families.wine(good=7)).arrays()
    scores = trained("committee", TrainingData(x, y, 0 * y, target), 2).predict_target()
    assert roc_auc_score(truth, scores[:, 1]) > 0.74
