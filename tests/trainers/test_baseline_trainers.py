"""The baselines against the models that a user would fit."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sweepd_spaces import baselines, catalog
from sweepd_trainers.calibration import softmax
from sweepd_trainers.contract import Context, Shape, TrainingData, build
from sweepd_trainers.profiler import profile

NAMES = [declared.name for declared in baselines.TRAINERS]


def fitted(name, x, y, task=0, classes=None, class_weights=None, **given):
    task, declared = task + 0 * y, catalog.find(name)
    shape = Shape(x.shape[1:], classes or y.max() + 1, task.max() + 1)
    data = profile(x, np.arange(len(x)), classes=shape.classes, tasks=shape.tasks)
    trainer = build(declared, declared.params.resolve(given, data), shape, Context())
    trainer.start(TrainingData(x, y, task, class_weights=class_weights))
    trainer.step()
    return trainer


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_they_give_scikit_learns_probabilities(load):
    x, y = load(return_X_y=True)
    x = x.astype(np.float32)
    theirs = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression(tol=1e-8)),
        "forest": RandomForestClassifier(random_state=0),
    }
    for name, model in theirs.items():
        expected = model.fit(x[::2], y[::2]).predict_proba(x[1::2])
        found = softmax(fitted(name, x[::2], y[::2]).predict(x[1::2]))
        assert np.abs(found - expected).max() < 0.025
        assert (found.argmax(axis=1) == expected.argmax(axis=1)).all()


@pytest.mark.parametrize(
    ("name", "given"), [("logistic", {"per_task": 1}), ("forest", {}), ("boosting", {})]
)
def test_they_are_told_the_task(name, given):
    x, task = np.random.default_rng(0).normal(size=(600, 2)).astype(np.float32), np.arange(600) % 2
    y = ((x[:, 0] > 0) ^ task).astype(int)
    trainer = fitted(name, x[:400], y[:400], task[:400], **given)
    assert (trainer.predict(x[400:], task[400:]).argmax(axis=1) == y[400:]).mean() > 0.9


def test_the_commonest_class_is_each_tasks():
    x, y, task = np.zeros((6, 1), np.float32), np.array([0, 0, 1, 1, 1, 0]), np.arange(6) // 3
    assert fitted("commonest", x, y, task).predict(x, task).argmax(axis=1).tolist() == list(task)


@pytest.mark.parametrize("name", ["logistic", "boosting"])
def test_class_weights_move_answers_to_the_rare_class(name):
    y = (np.arange(1000) % 20 == 0).astype(int)
    x = (np.random.default_rng(0).normal(size=(1000, 1)) + y[:, None]).astype(np.float32)
    plain, weighted = (fitted(name, x, y, class_weights=w) for w in (None, np.array([0.53, 10])))
    assert weighted.predict(x).argmax(axis=1).sum() > 100 > plain.predict(x).argmax(axis=1).sum()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("shape", [(1,), (1500,), (33, 20, 3)])
def test_constant_rows_and_absent_classes_do_no_harm(name, shape):
    x = np.zeros((6, *shape), np.uint8 if len(shape) > 1 else np.float32)
    for y in (np.array([2, 2, 2, 2, 0, 0]), np.full(6, 2)):
        trainer = fitted(name, x, y, classes=4)
        scores = trainer.predict(x + 1)
        assert np.isfinite(scores).all() and (scores.argmax(axis=1) == 2).all()
    assert trainer.predict(x[:0]).shape == (0, 4)


@pytest.mark.parametrize("name", ["logistic", "forest"])
def test_sparse_rows_and_many_classes_take_other_paths_to_the_same_model(name, monkeypatch):
    rng = np.random.default_rng(0)
    x = (rng.random((200, 1200)) < 0.02).astype(np.float32)
    y, task = (x[:, :600].sum(axis=1) > x[:, 600:].sum(axis=1)).astype(int), np.arange(200) % 2
    given = {"trees": 7} if name == "forest" else {"c": 0.01}
    monkeypatch.setattr("sweepd_trainers.baselines.forest.SHARES", 1000)
    found = softmax(fitted(name, x, y, task, **given).predict(x[::-1], task))
    monkeypatch.undo()
    monkeypatch.setattr(f"sweepd_trainers.baselines.{name}.mostly_zeros", lambda _: False)
    expected = softmax(fitted(name, x, y, task, **given).predict(x[::-1], task))
    assert np.abs(found - expected).max() < 0.02 and expected.std() > 0.2
