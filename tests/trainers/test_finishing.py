"""From a search's trials to the final model."""

import io
import re
from dataclasses import replace

import numpy as np
import pytest

from sweepd_spaces import catalog
from sweepd_spaces.baselines import ALWAYS
from sweepd_trainers import Context, Model
from sweepd_trainers.finishing import Entry, FinishRequest, _baseline_params, finish
from sweepd_trainers.problem import LearningProblem, Part, RowSet
from sweepd_trainers.profiler import profile
from sweepd_trainers.trial import TrialRun

RNG = np.random.default_rng(0)
X = RNG.normal(size=(2600, 6)).astype(np.float32)
Y = (X[:, :5].sum(axis=1) + 2 * np.sign(X[:, 4] * X[:, 5]) + RNG.normal(size=2600) > 1).astype(int)
TRAIN, VALIDATION, TEST = (RowSet(r, r % 2, Y[r]) for r in np.split(np.arange(2600), [300, 600]))
PROBLEM = LearningProblem(
    "key",
    "inputs",
    X,
    ("no", "yes"),
    (Part(("a", "b"), TRAIN, VALIDATION, replace(TEST, y=None)),),
    profile=profile(X, TRAIN.index, classes=2, tasks=2),
)
TREES = {"trees": 30}


def request(*trials, problem=PROBLEM, metrics=("accuracy",), selection="validation", **options):
    entries = []
    for number, (name, given) in enumerate(trials):
        declared = catalog.find(name)
        params = declared.params.resolve(given, problem.profile)
        trial = TrialRun(declared, params, problem, selection, metrics=metrics, context=Context(7))
        score = trial.run()[trial.objective.metric]
        model = trial.model().to_bytes()
        entries.append(Entry(number, name, params.model_dump(), 7, score, trial.outputs(), model))
    return FinishRequest(problem, selection, metrics, entries, **{"baselines": ()} | options)


def accuracy(outputs):
    return (outputs.test.predicted == TEST.y).mean()


def check_model(finished):
    model, test = Model.load(io.BytesIO(finished.model)), finished.outputs.test
    labels, probabilities = model.predict_with_proba(X[test.row[test.task == 1]], "b")
    assert np.allclose(probabilities, test.scores[test.task == 1], atol=1e-5)
    assert labels == [PROBLEM.classes[i] for i in test.predicted[test.task == 1]]


@pytest.mark.parametrize("metric", ["accuracy", "f1"])
def test_trials_that_err_differently_are_averaged_and_a_useless_one_is_not(metric):
    trials = ("forest", TREES), ("commonest", {}), ("logistic", {}), ("boosting", {"leaves": 4})
    asked = request(*trials, auto=True, refit=False, metrics=[metric])
    finished = finish(asked, Context())
    assert len(finished.members) > 1 and 1 not in finished.members
    assert accuracy(finished.outputs) > accuracy(asked.entries[0].outputs)
    check_model(finished)
    dropped = [replace(entry, model=None) for entry in asked.entries]
    again = finish(replace(asked, entries=dropped), Context())
    assert np.array_equal(again.outputs.test.scores, finished.outputs.test.scores)


def test_a_winner_that_no_average_beats_stands_as_it_is():
    asked = request(("logistic", {}), ("commonest", {}), auto=True, refit=False)
    finished = finish(asked, Context())
    assert (finished.members, finished.model) == ([0], asked.entries[0].model)


@pytest.mark.parametrize(
    ("trial", "members"), [(("forest", TREES), 1), (("pooled", {"epochs": 5, "hidden": 32}), 2)]
)
def test_a_refit_learns_from_the_validation_rows_and_so_do_the_baselines(trial, members):
    asked = request(trial, baselines=["logistic"])
    refit, plain = finish(asked, Context()), finish(replace(asked, refit=False), Context())
    assert refit.refit and not plain.refit and accuracy(refit.outputs) > accuracy(plain.outputs)
    assert len(Model.load(io.BytesIO(refit.model)).card.members) == members
    check_model(refit)
    (before,), (after,) = plain.baselines, refit.baselines
    assert before.score == after.score
    assert not np.allclose(before.outputs.test.scores, after.outputs.test.scores)


def test_the_defaults_are_tested_alone_and_refitted_like_the_model():
    trials = ("forest", TREES), ("logistic", {}), ("boosting", {"leaves": 4})
    asked = request(*trials, auto=True, baselines=["logistic"])
    finished = finish(replace(asked, defaults=1), Context())
    assert finished.refit and len(finished.members) > 1
    assert np.array_equal(finished.defaults.test.scores, finished.baselines[0].outputs.test.scores)
    unrefitted = finish(replace(asked, defaults=0, refit=False), Context())
    assert unrefitted.defaults is asked.entries[0].outputs


def test_no_protocol_is_refitted_and_an_oracle_never():
    paper = request(("pooled", {"recipe": "paper", "epochs": 1, "hidden": 4}))
    sized = request(("logistic", {}), problem=replace(PROBLEM, sized=True))
    oracle = request(("logistic", {}), ("forest", TREES), selection="oracle", auto=True, refit=True)
    for asked in (paper, sized, oracle):
        finished = finish(asked, Context())
        assert not finished.refit and finished.model == asked.entries[0].model
    assert "oracle" in finished.notes["refit"]
    assert finish(replace(sized, refit=True), Context()).refit


def test_baselines_run_once_and_one_that_fails_is_noted():
    names, context = ["commonest", "no-such"], Context()
    asked = request(("logistic", {}), metrics=["f1"], baselines=names)
    first, second = finish(asked, context), finish(asked, context)
    (commonest,) = first.baselines
    assert commonest is second.baselines[0] and not commonest.outputs.test.predicted.any()
    assert "unknown trainer" in first.notes["baseline no-such"]


def test_a_label_free_result_says_what_shift_was_seen_in_the_users_class_names():
    x = X + 5 * (2 * Y[:, None] - 1) * (np.arange(6) < 2).astype(np.float32)
    target = TEST.index[Y[TEST.index] == 1][:200]
    part = Part(("b",), replace(TRAIN, task=0 * TRAIN.y), None, RowSet(target, 0 * target), target)
    problem = replace(PROBLEM, key="shifted", inputs=x.astype(np.float32), parts=(part,))
    asked = request(("logistic", {}), problem=problem, selection="label-free", auto=True)
    finished = finish(asked, Context())
    shares = re.search(r"no (\d+)% \(\d+%\), yes \d+% \((\d+)%\)\.$", finished.notes["shift"])
    assert int(shares[1]) < 10 and int(shares[2]) == round(100 * TRAIN.y.mean())
    assert finished.outputs.test.scores[:, 1].mean() > 0.9


def test_every_baseline_sees_the_winners_features_and_none_the_pixels():
    winner = Entry(0, "mtuda-rls", {"backbone": "resnet18.tv_in1k"}, 0, 0, None)
    images = np.zeros((4, 256, 256, 3), np.uint8)
    problem = replace(PROBLEM, inputs=images, profile=profile(images, np.arange(4), classes=2))
    asked = FinishRequest(problem, "label-free", ["accuracy"], [winner], baselines=ALWAYS)
    for name in ALWAYS:
        assert _baseline_params(name, asked).frozen_backbone() == "resnet18.tv_in1k"


def test_the_refit_and_the_baselines_say_how_far_they_are():
    told, trials = [], [("mtl-uniform", {"epochs": 4}), ("forest", TREES)]
    asked = request(*trials, refit=True, baselines=("commonest", "logistic"), defaults=1)
    finish(asked, Context(progress=lambda *news: told.append(news)))
    shares = {name: [done / total for n, done, total in told if n == name] for name, _, _ in told}
    assert list(shares) == ["refit", "baselines", "defaults"]
    assert all(each == sorted(each) and each[0] == 0 for each in shares.values())
    assert len(set(shares["refit"])) == asked.entries[0].outputs.step > 1
    assert set(shares["baselines"]) == {0, 0.5, 1}
