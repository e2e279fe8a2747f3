"""From a raw table through its splits to a trial's outputs and its model."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sweepd.data.splits.splits import make_splits
from sweepd.spec.data import DataSpec
from sweepd_spaces import catalog
from sweepd_trainers import Model
from sweepd_trainers.evaluation import evaluate
from sweepd_trainers.outputs import Outputs
from sweepd_trainers.trial import TrialRun

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "home-format-1" / "experiments"


def patients(rows, seed):
    """One in eight is ill, and the first row is, so that the classes do not appear sorted."""
    rng = np.random.default_rng(seed)
    ill = np.arange(rows) % 8 == 0
    return pd.DataFrame(
        {
            "id": [f"p{seed}-{i}" for i in range(rows)],
            "pulse": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(70 + 12 * ill, 10)),
            "pain": np.where(rng.random(rows) < 0.2 + 0.3 * ill, "sharp", "none"),
            "label": np.where(ill, "yes", "no"),
        }
    )


@pytest.fixture
def divided(add):
    def divided(spec=(), **domains):
        for name, frame in domains.items():
            frame.to_csv(f"{name}.csv", index=False)
        dataset = add(*(f"{name.replace('__', ':')}={name}.csv" for name in domains))
        return make_splits(dataset, DataSpec(dataset="d", **dict(spec)), "multitask")

    return divided


def ran(splits, trainer="logistic", metrics=("accuracy",), **given):
    declared = catalog.find(trainer)
    params = declared.params.resolve(given, splits.profile)
    trial = TrialRun(declared, params, splits.problem, splits.selection, metrics=metrics)
    trial.run()
    return trial


@pytest.mark.parametrize("folds", [1, 3])
def test_test_rows_and_their_labels_change_no_encoder_default_or_trial(divided, folds):
    test = patients(80, 1)
    shuffled = test.assign(label=test.label.sample(frac=1, random_state=0).to_numpy())
    other = patients(50, 2).assign(pulse=1e6, pain="dull", label="no")
    found = []
    for rows in (test, shuffled, other):
        splits = divided({"folds": folds}, a=patients(160, 0), a__test=rows, b=patients(160, 3))
        trial = ran(splits, metrics=["f1"])
        model = trial.model()
        weights = {name: array.tobytes() for name, array in model.weights.items()}
        found.append(
            (splits.profile, trial.best | {"seconds": 0}, model.card.model_dump(), weights)
        )
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy"])
@pytest.mark.parametrize("folds", [1, 3])
def test_a_saved_model_gives_raw_rows_the_trials_answers(divided, metric, folds):
    new = patients(40, 2).assign(label=None)
    splits = divided({"folds": folds}, a=patients(200, 0), b=patients(200, 1), new=new)
    trial = ran(splits, metrics=[metric])
    header, rows = splits.prediction_table(Outputs.from_bytes(trial.outputs().to_bytes()), True)
    assert header == ["task", "row", "prediction", "id", "p:no", "p:yes"]
    table = pd.DataFrame(rows, columns=header).set_index("task")
    model = Model.load(io.BytesIO(trial.model().to_bytes()))
    assert model.classes_.tolist() == list(model.card.classes) == ["no", "yes"]
    for task, frame in {"b": patients(200, 1), "new": new}.items():
        expected = table.loc[task]
        raw = frame.iloc[expected.row]
        assert raw.id.tolist() == expected.id.tolist()
        assert model.predict(raw, task) == expected.prediction.tolist()
        assert np.allclose(model.predict_proba(raw, task), expected[["p:no", "p:yes"]], atol=1e-5)
    assert np.corrcoef(model.scores(new)[:, 1], np.arange(40) % 8 == 0)[0, 1] > 0.2


@pytest.mark.parametrize("trainer", ["logistic", "forest"])
def test_a_balanced_objective_finds_the_rare_class_and_keeps_true_probabilities(divided, trainer):
    splits = divided(a=patients(800, 0), a__test=patients(800, 1))
    given = {"trees": 20, "min_leaf": 5} if trainer == "forest" else {}
    trials = [ran(splits, trainer, [m, "auc"], **given) for m in ("accuracy", "balanced_accuracy")]
    plain, balanced = (evaluate(trial.outputs(), splits.truth(), False) for trial in trials)
    assert balanced["balanced_accuracy"] > max(0.7, plain["balanced_accuracy"] + 0.05)
    assert balanced["log_loss"] < plain["log_loss"] + 0.03
    best = trials[1].best
    assert best["task:a"] == best["val_balanced_accuracy"] != best["val_accuracy"]
    assert best["val_auc"] == pytest.approx(balanced["auc"], abs=0.1)


def test_a_loss_is_minimised_and_its_worst_task_is_the_highest(divided):
    splits = divided({"folds": 1}, a=patients(200, 0), b=patients(200, 1))
    trial = ran(splits, metrics=["log_loss"])
    assert (trial.objective.metric, trial.objective.goal) == ("val_log_loss", "minimize")
    assert trial.best["worst_task"] == max(trial.best["task:a"], trial.best["task:b"])


def test_cross_validation_scores_rows_that_a_trainer_has_not_seen(divided):
    noise = patients(120, 0).assign(label=["no", "yes"] * 60, pain="none").dropna()
    noise["pulse"] = np.random.default_rng(0).normal(size=len(noise))
    assert ran(divided(a=noise), "forest", trees=9).best["val_accuracy"] < 0.65


@pytest.mark.parametrize("file", sorted(FORMAT_1.glob("*/0.model.zip")), ids=["rls", "network"])
def test_a_model_of_format_1_keeps_its_scores_and_gains_sorted_probabilities(file):
    model, rows = Model.load(file), [[0, 0, 2, 1], [3, 0, 0, 1], [0, 3, 0, 1]]
    assert (model.card.format, model.predict(rows)) == (1, ["ash", "elm", "oak"])
    assert (
        Model.load(io.BytesIO(model.to_bytes())).scores(rows).tolist()
        == model.scores(rows).tolist()
    )
    with pytest.warns(UserWarning, match="no calibration"):
        assert model.classes_[model.predict_proba(rows).argmax(axis=1)].tolist() == model.predict(
            rows
        )
