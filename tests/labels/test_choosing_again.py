"""Labels from question to result, through the real scheduler with no Ray."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sweepd.data.parts import ReadOptions, Upload
from sweepd.errors import Conflict, Invalid, NotFound, TooLarge
from sweepd.results.overall import overall
from sweepd.server.labelling.labeller import Labeller
from sweepd.server.models import Models
from sweepd.store.files import MODEL, OUTPUTS
from sweepd.views import NewLabel
from sweepd_trainers import Model
from tests.support.simulation import Simulation

ROWS = 150


def domain(seed, turn=0.0, rows=ROWS):
    """The rows lie alike in every domain, so only labels can show how far the boundary turned."""
    x = np.random.default_rng(seed).normal(size=(rows, 2)).round(3)
    high = x @ [np.cos(turn), np.sin(turn)] > 0
    return pd.DataFrame({"u": x[:, 0], "v": x[:, 1], "label": np.where(high, "high", "low")})


SOURCE, TARGET = domain(0), domain(1, turn=1.0)


class Case:
    def __init__(self, folder, options=None, **domains):
        self.service, self.domains = Simulation(folder / "home"), domains
        for name, table in domains.items():
            table.to_csv(folder / f"{name}.csv", index=False)
        uploads = [Upload(folder / f"{name}.csv", f"{name}.csv", name) for name in domains]
        self.service.datasets.add("d", uploads, ReadOptions(**options or {}))
        service = self.service
        self.labeller = Labeller(
            service.home, service.database, service.datasets, service.lifecycle
        )

    def submit(self, data=None, **spec):
        spec = {"trainer": "mtuda-rls", "budget": {"trials": 5}, "baselines": False} | spec
        self.key = self.service.submit(data={"dataset": "d"} | (data or {}), **spec)
        return self

    def run(self, data=None, **spec):
        self.submit(data, **spec).wait()
        return self

    def wait(self):
        ended = self.service.wait(self.key)
        assert ended.state == "completed", ended.reason
        return self.service.best(self.key)

    def ask(self, count=20):
        return [(q.task, q.row) for q in self.labeller.questions(self.key, count)]

    def give(self, *labels):
        new = [NewLabel(task=task, row=row, label=label) for task, row, label in labels]
        return self.labeller.add(self.key, [("", label) for label in new])

    def answer(self, asked, truth=TARGET):
        self.give(*((task, row, truth.label[row]) for task, row in asked))
        return self.wait()

    def stored(self):
        return [(each.row, each.label) for each in self.labeller.given(self.key).items]

    def outputs(self):
        files = self.service.files(self.key)
        path = files.of_result(self.service.experiment(self.key).results, OUTPUTS)
        return files.read_outputs(path).test

    def model(self):
        path = self.service.files(self.key).of_result(self.service.best(self.key).result, MODEL)
        return Model.load(io.BytesIO(path.read_bytes()))

    def check_model_gives_the_outputs(self, task=None, number=0, rows=TARGET):
        model, outputs = self.model(), self.outputs()
        own, classes = outputs.task == number, model.card.trained_classes
        labels, p = model.predict_with_proba(rows[["u", "v"]], task)
        order = [classes.index(label) for label in model.classes_]
        np.testing.assert_allclose(p, outputs.scores[own][:, order], atol=2e-3)
        assert np.mean(np.array(labels) == np.array(classes)[outputs.predicted[own]]) > 0.99
        return np.array(labels)


@pytest.fixture
def case(tmp_path):
    return Case(tmp_path, source=SOURCE, target=TARGET)


def test_twenty_labels_mend_what_no_label_free_choice_could(case):
    before = case.run(trainer="auto", budget={"trials": 8}, baselines=True).wait()
    assert (before.estimate, before.labels) == (None, 0)
    asked = case.ask()
    assert len(set(asked)) == 20 and asked == case.ask() and asked[:5] == case.ask(5)
    after = case.answer(asked)
    assert after.test.accuracy > before.test.accuracy + 0.1
    assert after.estimate.low < after.test.accuracy < after.estimate.high
    assert (after.result, after.labels, after.ties) == (2, 20, [])
    assert after.test_without_labels == before.test == case.service.best(case.key, 1).test
    assert "rests on the 20 target labels" in after.verdict
    assert "without target labels" not in after.verdict
    assert len(case.service.trials(case.key)) == 8
    assert (case.check_model_gives_the_outputs() == TARGET.label).mean() > 0.75
    assert not set(case.ask()) & set(asked)


def test_predictions_have_the_given_labels_and_the_test_score_does_not(case):
    service = case.run().service
    models = Models(service.home, service.database, service.datasets, None)

    def predictions():
        header, rows = models.test_predictions(case.key, probabilities=True)
        return pd.DataFrame(rows, columns=header)

    before = predictions()
    asked = before.row[before.prediction != TARGET.label].tolist()[:3]
    asked += before.row[before.prediction == TARGET.label].tolist()[-30:]
    best = case.answer([("target", row) for row in asked])
    after, answers = predictions(), np.array(case.model().predict(TARGET))
    assert "given" not in before and after.row[after.given].tolist() == asked
    assert (answers[asked] != TARGET.label[asked]).any()
    assert (after.prediction == np.where(after.given, TARGET.label, answers)).all()
    assert (after["p:high"][asked] == (TARGET.label[asked] == "high")).all()
    assert best.test.accuracy < (after.prediction == TARGET.label).mean()


def test_stored_labels_play_no_part(tmp_path):
    seen = []
    shuffled = np.random.default_rng(0).permutation(TARGET.label)
    for i, stored in enumerate([TARGET, TARGET.assign(label=shuffled), TARGET[["u", "v"]]]):
        (tmp_path / str(i)).mkdir()
        case = Case(tmp_path / str(i), source=SOURCE, target=stored).run()
        best = case.answer(asked := case.ask())
        seen.append((asked, best.trial, best.estimate, case.outputs().scores.tolist(), case.ask()))
    assert seen[0] == seen[1] == seen[2]
    assert best.test is None


@pytest.mark.parametrize("copies", [1, 3])
def test_labelled_rows_and_their_copies_do_not_flatter_the_test(tmp_path, copies):
    rng = np.random.default_rng(0)
    source, target = (pd.DataFrame(rng.normal(size=(80, 30))).add_prefix("x") for _ in "st")
    source["label"], target["label"] = rng.choice(["a", "b"], (2, 80))
    case = Case(tmp_path, source=source, target=pd.concat([target] * copies)).run()
    best = case.answer([("target", row) for row in range(80)], target)
    assert (np.array(case.model().predict(target.iloc[:, :30])) == target.label).mean() > 0.85
    assert best.test.accuracy < 0.65 and best.test.rows == 80 * copies
    assert best.estimate.high < 0.75


def test_labels_are_corrected_removed_and_kept_through_restarts_and_extensions(case):
    first = case.run().wait()
    asked = case.ask()
    case.give(*((task, row, "low") for task, row in asked))
    case.service.restart()
    wrong = case.wait()
    assert "All the labels are 'low'" in wrong.verdict
    right = case.answer(asked)
    assert right.labels == 20 and right.test.accuracy > wrong.test.accuracy + 0.2
    assert case.answer(asked).result == right.result
    case.service.extend(case.key, trials=2)
    assert case.wait().labels == 20 and len(case.service.trials(case.key)) == 7
    case.labeller.remove(case.key, None, asked[0][1])
    assert case.wait().labels == len(case.stored()) == 19
    with pytest.raises(NotFound, match="no label"):
        case.labeller.remove(case.key, None, asked[0][1])
    case.labeller.clear(case.key)
    cleared = case.wait()
    assert cleared.estimate is None and cleared.test.accuracy < first.test.accuracy + 0.1
    case.give(("target", 0, "low"))
    case.wait()
    case.service.lifecycle.delete(case.key)


def test_open_and_cancelled_experiments_take_labels(case):
    service, lifecycle = case.submit().service, case.service.lifecycle
    with pytest.raises(Conflict, match="no trial has completed"):
        case.ask()
    service.until(lambda: service.experiment(case.key).counts.get("completed", 0) >= 2)
    lifecycle.pause(case.key, "owner")
    assert case.give((*case.ask(1)[0], "low")).state == "paused"
    lifecycle.resume(case.key)
    assert (case.wait().result, case.wait().labels) == (1, 1)
    case.give(("target", 149, "high"))
    lifecycle.cancel(case.key, "owner")
    assert service.wait(case.key).state == "cancelled" and service.best(case.key).labels == 1
    case.give(("target", 149, "high"))
    assert case.wait().labels == 2


def test_labels_given_while_it_chooses_are_not_missed(case):
    case.run().give(("target", 0, "low"))
    case.service.until(lambda: case.service.executor.running)
    case.give(("target", 1, "low"))
    assert case.wait().labels == 2


def test_a_bad_label_stores_none_of_its_batch(case, monkeypatch):
    case.run().give(("target", 0, " LOW "))
    result = case.wait().result
    for bad, message in (
        (("source", 2, "low"), "unknown task 'source'"),
        (("target", ROWS, "low"), "numbered from 0 to 149"),
        (("target", 2, "middle"), "no such class; use 'high', 'low'"),
        (("target", 1, "low"), "also given as 'high'"),
    ):
        with pytest.raises(Invalid, match=message):
            case.give(("target", 1, "high"), bad)
    monkeypatch.setattr("sweepd.limits.LABELS", 1)
    with pytest.raises(TooLarge, match="at most 1 labels"):
        case.give(("target", 1, "high"))
    assert case.stored() == [(0, "low")] and case.wait().result == result


def test_pairs_share_their_targets_labels(tmp_path):
    tables = {"a": SOURCE, "b": domain(2), "c": TARGET}
    case = Case(tmp_path, **tables).run({"pairs": "all"}, budget={"trials": 3})
    before = case.wait().test.per_task
    asked = case.ask(60)
    assert [task[-1] for task, _ in asked[:6]] == list("bcabca")
    after = case.answer([(task, row) for task, row in asked if task.endswith("c")])
    gains = {task: after.test.per_task[task] - before[task] for task in before}
    assert gains.pop("a->c") > 0.1 and gains.pop("b->c") > 0.1 and set(gains.values()) == {0}
    assert not any(task.endswith("c") for task, _ in case.ask(40))
    for number, task in enumerate(before):
        case.check_model_gives_the_outputs(task, number, tables[task[-1]])
    with pytest.raises(Invalid, match="has several"):
        case.give((None, 0, "low"))


@pytest.mark.parametrize("metric", ["balanced_accuracy", "auc", "log_loss"])
def test_other_objectives_gain_too_from_several_sources(tmp_path, metric):
    case = Case(tmp_path, a=SOURCE, b=domain(2), target=TARGET)
    case.run({"target": "target"}, objectives=[{"metric": metric}], budget={"trials": 3})
    best, sign = case.answer(case.ask()), -1 if metric == "log_loss" else 1
    assert sign * (best.test.get(metric) - best.test_without_labels.get(metric)) > 0.05
    case.check_model_gives_the_outputs()


@pytest.mark.parametrize("data", [{"validation_size": 60}, {"folds": 3}])
def test_validation_rows_count_as_labels_only_if_they_are_the_targets(tmp_path, data):
    on_target = "validation_size" in data
    target = TARGET if on_target else TARGET[["u", "v"]]
    case = Case(tmp_path, source=SOURCE, target=target).run(data, selection="validation")
    assert "and on the validation rows" in case.answer(case.ask(1)).verdict
    accuracy = (np.array(case.model().predict(TARGET[["u", "v"]])) == TARGET.label).mean()
    assert (accuracy > 0.88) == on_target
    if not on_target:
        case.check_model_gives_the_outputs()


def test_without_refit_labels_only_weigh_the_trials(case):
    best = case.run(refit=False, baselines=True).answer(case.ask())
    assert not any(case.model().corrections) and "corrected" not in best.verdict
    case.check_model_gives_the_outputs()


def test_a_class_that_the_source_lacks_lowers_the_estimate(tmp_path):
    target = TARGET.assign(label=TARGET.label.where(TARGET.index >= 100, "new"))
    case = Case(tmp_path, source=SOURCE, target=target).run()
    assert case.answer([("target", row) for row in range(5)], target).estimate.accuracy < 0.5
    best = case.answer(case.ask(), target)
    assert best.estimate.low < best.test.accuracy < best.estimate.high


def test_a_small_target_runs_out_of_questions(tmp_path):
    case = Case(tmp_path, source=SOURCE, target=TARGET[:6]).run()
    assert len(asked := case.ask()) == 6
    assert case.answer(asked).labels == 6 and case.ask() == []


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"trainer": "logistic", "data": {"tasks": ["source", "target"]}}, "as `data.target`"),
        ({"selection": "oracle"}, "an oracle chose"),
    ],
)
def test_experiments_with_nothing_to_label_say_why(case, spec, message):
    case.submit(**spec)
    for attempt in (case.ask, lambda: case.give(("target", 0, "low"))):
        with pytest.raises(Conflict, match=message):
            attempt()


def test_an_experiment_of_format_1_chooses_again_from_its_stored_answers(tmp_path):
    fixture = Path(__file__).parents[1] / "fixtures" / "home-format-1-mixed"
    service = Simulation(shutil.copytree(fixture, tmp_path / "home"))
    labeller = Labeller(service.home, service.database, service.datasets, service.lifecycle)
    expected = json.loads((fixture / "expected.json").read_text())
    key = next(key for key, experiment in expected.items() if experiment["name"] == "pairs")
    label = labeller.given(key).classes[0]
    asked = labeller.questions(key, 4)
    labeller.add(key, [("", NewLabel(task=q.task, row=q.row, label=label)) for q in asked])
    assert service.wait(key).state == "completed" and service.best(key).labels == 4


@pytest.mark.parametrize("metric", ["accuracy", "f1"])
def test_the_best_across_experiments_never_ranks_labels_by_a_label_free_score(case, metric):
    def ranked(like=None):
        with case.service.database.read() as connection:
            found = overall(connection, "d", None, like)
        assert found.experiment == found.ranking[0].experiment
        return [[r.experiment for r in side] for side in (found.ranking, found.not_compared)], found

    spec, keys, estimates = {"objectives": [{"metric": metric}], "budget": {"trials": 2}}, [], []
    for labels in (30, 3, 0):
        keys.append(case.run(**spec).key)
        estimates += [case.answer(case.ask(labels)).estimate.accuracy] if labels else []
    many, few, none = keys
    order, found = ranked()
    if metric == "accuracy":
        assert order == [[many, few], [none]]
        assert found.test.accuracy > case.service.best(few).test.accuracy
        assert [(r.score, r.labels) for r in found.ranking] == [
            (estimates[0], 30),
            (estimates[1], 3),
        ]
        assert ranked(none)[0] == [[none], [many]]
    else:
        assert order == [[few], [none, many]]
    case.labeller.clear(few)
    case.service.wait(few)
    assert ranked(none)[0] == [[few, none], [many]]
