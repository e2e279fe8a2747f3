import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.utils.estimator_checks import check_estimator

from sweepd_spaces import catalog
from sweepd_trainers.adaptation.estimators import MtudaRLS, MtudaSVM
from tests.trainers.adaptation.helpers import blobs, fit

BOTH = pytest.mark.parametrize(("kind", "name"), [(MtudaRLS, "mtuda-rls"), (MtudaSVM, "mtuda-svm")])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [MtudaRLS, MtudaSVM])
def test_scikit_learns_own_checks_pass(kind):
    check_estimator(kind())


@BOTH
def test_an_estimator_takes_its_trainers_parameters(kind, name):
    declared = catalog.find(name).params.model_fields.keys()
    assert kind().get_params().keys() - {"device"} == declared - {"backbone", "precompute"}


@BOTH
def test_an_estimator_answers_as_its_trainer_in_the_users_labels(kind, name):
    x, y, target, truth = blobs()
    names = np.array(["ant", "bee", "cat"])
    model = (
        clone(kind(gamma_d=3.0, adapt="always"))
        .set_params(neighbors=np.int64(4))
        .fit(x, names[y], target)
    )
    scores = fit(name, x, y, target, gamma_d=3.0, neighbors=4).predict_target()
    assert list(model.transduction_) == list(names[scores.argmax(axis=1)])
    assert list(pickle.loads(pickle.dumps(model)).predict(target)) == list(model.transduction_)
    assert model.score(target, names[truth]) > 0.9


def test_frames_and_sparse_matrices_give_what_arrays_give():
    x, y, target, _ = blobs()
    expected = MtudaRLS().fit(x, y, target).decision_function(target)
    for wrap in (pd.DataFrame, sparse.csr_array):
        found = MtudaRLS().fit(wrap(x), y, wrap(target)).decision_function(wrap(target))
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_frame_may_have_blanks_categories_and_several_sources():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"size": rng.normal(size=300), "colour": rng.choice(["red", "tan"], 300)})
    y = np.where(rows.colour == "red", "yes", "no")
    rows.loc[::7, "size"] = None
    source, target = rows[:200], rows[200:].assign(size=np.nan)
    model = MtudaRLS().fit(source, y[:200], target, source=["a", "b"] * 100)
    assert model.score(target[["colour", "size"]], y[200:]) == 1
    assert model.predict_proba(pd.DataFrame({"size": [0], "colour": ["red"]}))[0, 1] > 0.9


def test_probabilities_are_about_as_sure_as_the_answers_are_right():
    x, y = load_breast_cancer(return_X_y=True)
    target = x[1::2] * 1.5 + 3
    model = MtudaRLS(adapt="always").fit(x[::2], y[::2], target)
    p = model.predict_proba(target)
    assert list(p.argmax(axis=1)) == list(model.transduction_)
    assert p.max(axis=1).mean() == pytest.approx(model.score(target, y[1::2]), abs=0.07)


def test_bad_input_names_its_cause():
    x, y, target, _ = blobs()
    with pytest.raises(ValueError, match="gamma_a"):
        MtudaRLS(gamma_a=-1).fit(x, y, target)
    with pytest.raises(ValueError, match="39 features"):
        MtudaRLS().fit(x, y, target[:, 1:])


def test_very_sparse_counts_are_preprocessed_as_the_service_does():
    rng = np.random.default_rng(0)
    x = rng.poisson(2, (120, 2000)) * (rng.random((120, 2000)) < 0.02)
    for wrap in (np.asarray, sparse.csr_array):
        model = MtudaRLS().fit(wrap(x[:60]), np.arange(60) % 2, wrap(x[60:]))
        assert model.params_["preprocess"] == "sqrt-centered"
