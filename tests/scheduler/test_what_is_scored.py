"""Which class F1 is of, and whether a row's task is known when it is scored."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from sweepd.data import positive
from sweepd.data.parts import ReadOptions, Upload
from sweepd.errors import Invalid
from sweepd.store.files import MODEL, OUTPUTS
from sweepd_trainers import Model

_rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"domain": ["a", "b"] * 200, "u": _rng.normal(size=400).round(3)})
TABLE["label"] = np.where(TABLE.u > np.where(TABLE.domain == "a", -0.7, 1.2), "ill", "well")


@pytest.fixture
def run(local, tmp_path):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    local.datasets.add("t", [Upload(tmp_path / "t.csv", "t.csv")], ReadOptions())

    def run(data, **spec):
        spec = {"trainer": "logistic", "budget": {"trials": 1}} | spec
        key = local.run(data={"dataset": "t"} | data, **spec)
        files = local.files(key)
        outputs = files.read_outputs(files.of_result(1, OUTPUTS))
        header, rows = files.read_splits(local.datasets, "t").prediction_table(outputs, True)
        tested = pd.DataFrame(rows, columns=header).join(TABLE, on="row")
        return local.best(key), tested, Model.load(files.of_result(1, MODEL))

    return run


@pytest.mark.parametrize(
    ("classes", "rows", "expected"),
    [
        (["well", "ill"], [1, 9], "ill"),
        ([1, 0], [9, 1], 1),
        ([-1, 1], [1, 9], 1),
        ([True, False], [9, 1], True),
        (["Yes", "No"], [9, 1], "Yes"),
        (["fraud", "not fraud"], [9, 1], "fraud"),
        (["abnormal", "normal"], [9, 1], "abnormal"),
        (["churned", "stayed"], [1, 9], "churned"),
        ([1, 2], [9, 1], 2),
        (["F", "M"], [1, 9], "F"),
        (["dog", "cat"], [5, 5], "dog"),
    ],
)
def test_the_positive_class_by_default(classes, rows, expected):
    assert classes[positive.default(classes, rows)] == expected
    assert classes[::-1][positive.default(classes[::-1], rows[::-1])] == expected


@pytest.mark.parametrize(
    ("classes", "given"),
    [([0, 1], "0"), ([False, True], "false"), ([False, True], 0), (["No", "Yes"], False)],
)
def test_a_positive_class_is_named_as_typed(classes, given):
    assert positive.named(classes, given) == 0


def test_f1_is_of_the_positive_class_and_says_so(run, local):
    for data, name in ({}, "ill"), ({"positive": "Well"}, "well"):
        best, tested, _ = run(data, objectives=[{"metric": "f1"}])
        each = [f1_score(t.label, t.prediction, pos_label=name) for _, t in tested.groupby("task")]
        assert (best.test.positive, best.test.f1) == (name, pytest.approx(np.mean(each)))
        assert best.metric.label == f"validation F1 of “{name}”"
        assert f"test F1 of “{name}”" in best.verdict
    keys = [folder.name for folder in local.home.experiments.iterdir()]
    assert len({local.experiment(key).comparison for key in keys}) == 2


@pytest.mark.parametrize("trainer", ["auto", "mtl-uniform"])
def test_an_unknown_task_does_not_flatter_the_test(run, trainer):
    spec = {"trainer": trainer, "objectives": [{"metric": "balanced_accuracy"}]}
    if trainer == "auto":
        spec |= {"candidates": ["logistic", "boosting"], "budget": {"trials": 2}}
    else:
        spec |= {"params": {"epochs": 3, "members": 1}, "baselines": False}
    best, tested, model = run({"task_known": False, "folds": 1}, **spec)
    for rows, task in (tested[["u"]], None), (tested, None), (tested, "a"):
        labels, chances = model.predict_with_proba(rows, task)
        assert labels == list(tested.prediction)
        assert chances[:, 0] == pytest.approx(tested["p:ill"], abs=1e-4)
    assert max(side.test.accuracy for side in (best, *best.baselines)) < 0.8
    assert "without their task" in best.splits
    if trainer == "auto":
        assert run({"folds": 1}, **spec)[0].test.accuracy > 0.85


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"data": {"positive": "il"}}, "did you mean 'ill'"),
        ({"data": {"dataset": "mini-digits", "positive": 1}}, "10 classes"),
        ({"data": {"target": "a", "task_known": False}}, "for multi-task"),
        ({"params": {"task_input": False}}, "task_known: false"),
    ],
)
def test_what_would_have_no_effect_is_refused(run, local, spec, message):
    with pytest.raises(Invalid, match=message):
        local.submit(**spec | {"data": {"dataset": "t"} | spec.get("data", {})})
