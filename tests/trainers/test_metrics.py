"""Metrics, calibration and test scores."""

import json

import numpy as np
import pytest
from sklearn import metrics as sk

from sweepd_spaces.metrics import METRICS, Metric
from sweepd_trainers.calibration import calibrate, decide, decision_weights, softmax
from sweepd_trainers.evaluation import Truth, evaluate
from sweepd_trainers.metrics import Scorer
from sweepd_trainers.outputs import ClassScores, Outputs


def drawn(rows, classes, seed=0, bias=0):
    """Labels, and the probabilities that they were drawn from."""
    rng = np.random.default_rng(seed)
    p = softmax(1.5 * rng.normal(size=(rows, classes)) + bias)
    return (p.cumsum(axis=1) > rng.random((rows, 1))).argmax(axis=1), p


def scored(y, p, task=0, group=None, classes=None, unseen=(), **options):
    rows = np.arange(len(y))
    task, classes = task + 0 * rows, classes or tuple(range(p.shape[1]))
    truth = Truth(rows, y, rows if group is None else group, classes, unseen, ("a", "b"))
    outputs = Outputs(ClassScores(rows, task, p, p.argmax(axis=1)), calibrated=True)
    return evaluate(outputs, truth, **options)


@pytest.mark.parametrize("labels", [["yes", "no"], [False, True], [7, -1, 3, 5]])
@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_are_scikit_learns_whatever_the_order_of_classes(labels, weighted):
    y, p = drawn(300, len(labels))
    p = softmax(np.log(p).round())  # ties
    weight = np.random.default_rng(1).random(300) if weighted else None
    names, ordered = np.array(labels), p[:, np.argsort(labels)]
    truth, said, two = names[y], names[p.argmax(axis=1)], len(labels) == 2
    averaged = {"pos_label": max(labels)} if two else {"average": "macro"}
    expected = {
        "accuracy": sk.accuracy_score(truth, said, sample_weight=weight),
        "balanced_accuracy": sk.balanced_accuracy_score(truth, said, sample_weight=weight),
        "f1": sk.f1_score(truth, said, sample_weight=weight, **averaged),
        "log_loss": sk.log_loss(truth, ordered, sample_weight=weight),
        "auc": sk.roc_auc_score(
            truth, ordered[:, 1] if two else ordered, sample_weight=weight, multi_class="ovr"
        ),
    }
    found = {name: Scorer(labels).value(name, y, p.argmax(axis=1), p, weight) for name in METRICS}
    assert found == pytest.approx(expected)


def test_a_new_metric_is_one_declaration(monkeypatch):
    function = "sklearn.metrics:matthews_corrcoef"
    declared = Metric(name="mcc", label="MCC", goal="maximize", needs="labels", function=function)
    monkeypatch.setitem(METRICS, "mcc", declared)
    y, p = drawn(30, 3)
    found = scored(y, p)
    assert found["mcc"] == pytest.approx(sk.matthews_corrcoef(y, p.argmax(axis=1)))
    assert found["intervals"]["mcc"][0] < found["mcc"] < found["intervals"]["mcc"][1]


def test_a_task_where_a_metric_is_undefined_is_left_out_of_its_mean():
    y, p = drawn(100, 2)
    task = np.arange(100) // 60
    both, first = scored(np.where(task, 0, y), p, task), scored(y[:60], p[:60])
    assert (both["auc"], both["f1"]) == (first["auc"], first["f1"])
    assert both["accuracy"] == pytest.approx(np.mean(list(both["per_task"].values())))
    assert not {"auc", "f1"} & json.loads(json.dumps(scored(0 * y, p), allow_nan=False)).keys()


def test_classes_are_reported_sorted_and_an_unseen_one_is_never_found():
    p = np.eye(2)[[0, 0, 1, 1, 1]] * 0.8 + 0.1
    found = scored(np.array([0, 1, 1, 1, 2]), p, classes=("oak", "ash"), unseen=("elm",))
    counts = [[2, 0, 1], [1, 0, 0], [0, 0, 1]]
    assert found["confusion"] == {"labels": ["ash", "elm", "oak"], "counts": counts}
    assert found["per_class"][1:] == [
        {"label": "elm", "rows": 1, "precision": None, "recall": 0, "f1": 0},
        {"label": "oak", "rows": 1, "precision": 0.5, "recall": 1, "f1": 2 / 3},
    ]
    assert (found["rows"], found["balanced_accuracy"]) == (5, pytest.approx(5 / 9))


def test_intervals_cover_the_truth_and_count_a_group_once():
    true = scored(*drawn(100_000, 2), intervals=False)
    group, covered = np.arange(40).repeat(5), []
    for seed in range(40):
        y, p = drawn(40, 2, seed + 1)
        bounds = scored(y[group], p[group], group=group)["intervals"]
        covered.append([low <= true[name] <= high for name, (low, high) in bounds.items()])
    assert (np.mean(covered, axis=0) >= 0.85).all()
    as_rows = scored(y[group], p[group])["intervals"]
    assert 1.7 < np.ptp(bounds["accuracy"]) / np.ptp(as_rows["accuracy"]) < 2.8
    low, high = scored(p.argmax(axis=1), p)["intervals"]["accuracy"]
    assert 0.85 < low < 0.95 and high == 1


@pytest.mark.parametrize("form", [lambda p: np.log(p) / 300, lambda p: np.log(p) * 40, lambda p: p])
def test_scores_on_any_scale_become_the_true_probabilities_and_keep_their_answers(form):
    y, p = drawn(4000, 3)
    found = calibrate(form(p), y).probabilities(form(p))
    assert np.abs(found - p).max() < 0.03 and (found.argmax(axis=1) == p.argmax(axis=1)).all()


def test_a_bias_undoes_class_weights_given_enough_rows():
    y, p = drawn(4000, 2, bias=np.array([3, 0]))
    weighted = np.log(p) + np.array([0, 3])
    assert np.abs(calibrate(weighted, y, biased=True).probabilities(weighted) - p).mean() < 0.01
    assert calibrate(weighted[:20], y[:20], biased=True).bias is None


def test_few_or_useless_rows_give_no_certainty():
    right = np.eye(2)[[0, 1] * 5] * 1e3
    assert 0.9 < calibrate(right, right.argmax(axis=1)).probabilities(right).max() < 0.97
    for scores in (-right, 0 * right):
        assert calibrate(scores, right.argmax(axis=1)).probabilities(scores).max() < 0.51


@pytest.mark.parametrize("metric", ["balanced_accuracy", "f1"])
def test_decisions_come_near_the_best_threshold_of_each_task(metric):
    task, scorer = np.arange(20_000) % 2, Scorer([0, 1])
    y, p = drawn(20_000, 2, bias=np.array([[5, 0], [0, 1]])[task])
    said = decide(p, task, decision_weights(metric, scorer, p, task, 2))
    found, plain = (scorer.by_task(metric, task, y, s) for s in (said, p.argmax(axis=1)))
    tried = [scorer.by_task(metric, task, y, 1 * (p[:, 1] > t)) for t in np.arange(1, 50) / 50]
    assert all(found[i] > max(values[i] for values in tried) - 0.015 for i in (0, 1))
    assert found[0] > plain[0] + 0.05
