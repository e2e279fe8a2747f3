"""What an answer says, and what it rests on."""

import json
import sys
from dataclasses import replace

import numpy as np
import pytest

from sweepd.data.parts import Upload
from sweepd.data.splits import tasks
from sweepd.errors import Conflict, Invalid
from sweepd.experiments import lifecycle
from sweepd.records import Estimate
from sweepd.results import ranking
from sweepd.results.progress import describe
from sweepd.scheduler.runner import ExperimentRunner
from sweepd.store.files import OUTPUTS
from sweepd_spaces import catalog, code_version
from sweepd_spaces.metrics import METRICS

GAUSSIANS = {"dataset": "two-gaussians"}
TASKS = GAUSSIANS | {"tasks": ["source", "target"]}


def scripts(*scores):
    return {"script": {"choices": [json.dumps([score]) for score in scores]}}


def add(sim, name, **domains):
    uploads = []
    for field, arrays in domains.items():
        np.savez(path := sim.home.root / f"{field}.npz", **arrays)
        uploads.append(Upload(path, path.name, *field.split("_")))
    return sim.datasets.add(name, uploads)


def two_classes(rows, share=0.5, seed=0, gap=2.0):
    y = (np.arange(rows) < share * rows).astype(int)
    return {"X": np.random.default_rng(seed).normal(size=(rows, 3)) + gap * y[:, None], "y": y}


def test_scores_that_differ_only_by_rounding_tie_and_the_defaults_stay(local):
    best = local.best(local.run(trainer="probe", space=scripts(0.51 + 2e-16, 0.51 + 4e-16)))
    assert (best.trial, best.ties) == (0, [1, 2])


def test_the_next_objective_settles_a_tie_so_that_the_winner_is_on_the_front(local):
    objectives = [{"metric": "value"}, {"metric": "cost", "goal": "minimize"}]
    space = {"x": {"choices": [3, -2, -5, 1]}}
    key = local.run(trainer="probe", params={"script": "[0.5]"}, space=space, objectives=objectives)
    best = local.best(key)
    assert (best.params["x"], best.pareto, best.ties) == (-5, [best.trial], [])
    assert "the next objective favours it" in best.verdict


def test_the_list_the_trials_and_best_agree_after_confirmation(local):
    space = {"by_seed": {"choices": ["[0.95, 0.5, 0.5]", "[0.8]"]}}
    confirm = {"top": 2, "seeds": 3}
    key = local.run(trainer="noisy-probe", space=space, confirm=confirm, budget={"trials": 12})
    best, experiment = local.best(key), local.experiment(key)
    with local.database.read() as connection:
        whole = ranking.page(connection, experiment, 10, 0)
        paged = [trial for i in range(4) for trial in ranking.page(connection, experiment, 1, i)]
    assert [t.params["by_seed"] for t in whole] == ["[0.8]", "[0.95, 0.5, 0.5]", ""]
    assert [t.number for t in paged] == [t.number for t in whole]
    assert (whole[0].number, experiment.score) == (best.trial, pytest.approx(0.8))


def test_bounds_and_wording_come_from_the_metric(local):
    lowest = [{"metric": "value", "goal": "minimize"}]
    best = local.best(local.run(trainer="probe", space=scripts(0.25), objectives=lowest))
    assert best.verdict.startswith("Tuning lowered the value") and "points" not in best.verdict
    assert Estimate.of([0.99, 0.9], METRICS["accuracy"]).interval[1] == 1
    assert Estimate.of([90, 92], METRICS["accuracy"]).interval[1] > 92


def test_defaults_outside_the_range_are_named_beside_the_best_inside_it(local):
    key = local.run(trainer="probe", space={"x": {"low": 2, "high": 4, "step": 1}})
    best = local.best(key)
    assert describe(local.experiment(key), None).outside_space == {"x": 0}
    assert (best.trial, best.best_inside.params["x"]) == (0, 2)
    assert f"(x 0); the best inside it is trial {best.best_inside.trial}" in best.verdict


@pytest.mark.parametrize(("share", "says"), [(1, "all of one class"), (0.5, "only 20 labelled")])
def test_the_verdict_says_what_twenty_rows_can_show(local, share, says):
    target = {"X": two_classes(100, seed=1)["X"]}
    add(local, "few", source=two_classes(100), target=target, target_val=two_classes(20, share, 2))
    verdict = local.best(
        local.run(trainer="arrls", data={"dataset": "few"}, budget={"trials": 8})
    ).verdict
    assert says in verdict and "Tuning raised" not in verdict


def test_every_result_has_baselines_and_says_what_the_commonest_class_scores(local):
    add(local, "rare", a=two_classes(400, 0.1, gap=0.5), b=two_classes(400, 0.1, 1, 0.5))
    best = local.best(local.run(trainer="logistic", data={"dataset": "rare"}, budget={"trials": 1}))
    tests = {baseline.trainer: baseline.test for baseline in best.baselines}
    assert tests.keys() == {"logistic", "forest", "commonest"}
    assert tests["commonest"].accuracy == pytest.approx(0.9, abs=0.01)
    assert all(best.test.get(name) is not None for name in METRICS)
    assert "would score 90.0% accuracy, and the model finds" in best.verdict
    assert "for logistic regression" in best.verdict


@pytest.mark.parametrize("metric", list(METRICS))
def test_each_metric_can_be_the_objective(local, metric):
    spec = {"data": TASKS, "objectives": [{"metric": metric}], "baselines": False}
    key = local.run(trainer="logistic", budget={"trials": 3}, **spec)
    best, scores = local.best(key), [t.metrics[f"val_{metric}"] for t in local.trials(key)]
    assert best.score == (min if metric == "log_loss" else max)(scores)
    assert best.metric.label == f"validation {METRICS[metric].label}" + " of “1”" * (metric == "f1")


def test_auto_tries_every_trainer_and_spends_most_on_the_best(local):
    x = np.random.default_rng(0).normal(size=(300, 2))
    add(local, "xor", a={"X": x, "y": (x[:, 0] * x[:, 1] > 0).astype(int)})
    candidates = ["commonest", "logistic", "forest"]
    spec = {"candidates": candidates, "params": {"trees": 5}, "budget": {"trials": 12}}
    key = local.run(data={"dataset": "xor"}, **spec)
    trials, best = local.trials(key), local.best(key)
    assert [(t.trainer, t.role) for t in trials[:3]] == [(name, "defaults") for name in candidates]
    spent = {name: sum(t.trainer == name for t in trials) for name in candidates}
    assert spent["commonest"] == 1 < spent["logistic"] < spent["forest"]
    assert best.trainer == best.by_trainer[0].trainer == "forest" and len(best.by_trainer) == 3


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"space": {"c": {"choices": [1]}}}, "space"),
        ({"params": {"gama": 1}}, "params.gama"),
        ({"candidates": ["pooled"]}, "candidates.0"),
        ({"trainer": "sa", "candidates": ["sa"]}, "candidates"),
    ],
)
def test_what_auto_cannot_use_is_refused(local, spec, field):
    with pytest.raises(Invalid) as refusal:
        local.submit(data=GAUSSIANS, **spec)
    assert refusal.value.problems[0]["field"] == field


def test_stored_experiments_do_not_change_with_the_splitter(local, monkeypatch):
    spec = {"trainer": "logistic", "data": TASKS, "budget": {"trials": 1}, "refit": False}

    def answers(key):
        files = local.files(key)
        splits = files.read_splits(local.datasets, "two-gaussians")
        outputs = files.read_outputs(files.of_result(1, OUTPUTS))
        return (
            list(splits.prediction_table(outputs)[1]),
            local.best(key).score,
            local.best(key).test,
        )

    before, waiting = answers(done := local.run(**spec)), local.submit(**spec)
    divide = tasks.divide
    reseeded = lambda data, given, *more: divide(data, given.model_copy(update={"seed": 7}), *more)  # noqa: E731
    monkeypatch.setattr(tasks, "divide", reseeded)
    assert answers(local.run(**spec))[0] != before[0]
    assert answers(done) == answers(local.wait(waiting).id) == before


def test_a_data_set_that_is_replaced_during_a_submit_is_noticed(local, monkeypatch):
    add(local, "moving", a=two_classes(60))
    resolve = lifecycle.resolve

    def resolve_and_replace(*arguments):
        resolved = resolve(*arguments)
        local.lifecycle.delete_dataset("moving")
        add(local, "moving", a=two_classes(60, seed=1))
        return resolved

    monkeypatch.setattr(lifecycle, "resolve", resolve_and_replace)
    with pytest.raises(Conflict, match="was replaced"):
        local.submit(trainer="logistic", data={"dataset": "moving"})
    assert not list(local.home.experiments.glob("*"))


def test_an_edited_plug_in_is_never_taken_for_the_old_one(local, tmp_path, monkeypatch):
    (tmp_path / "edited.py").write_text("import edited_part\nfrom sweepd_probe import Probe\n")
    (part := tmp_path / "edited_part.py").write_text("A = 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    edited = replace(catalog.find("probe"), name="edited", implementation="edited:Probe")
    monkeypatch.setitem(catalog.trainers(), "edited", edited)
    spec = {"trainer": "edited", "budget": {"trials": 1}}
    old, waiting = local.run(**spec), local.submit(**spec)
    part.write_text("A = 2\n")
    with pytest.raises(Invalid, match="has changed since it was loaded; restart"):
        local.submit(**spec)
    del code_version._loaded["edited"], sys.modules["edited"]  # the restart
    assert "not the version that this experiment began with" in local.wait(waiting).reason
    with pytest.raises(Invalid, match="fork"):
        local.extend(old, trials=1)
    fork = local.wait(local.lifecycle.fork(old, {}, "owner").id)
    assert not fork.resolved.candidates[0].history
    assert local.trials(fork.id)[0].code_version != local.trials(old)[0].code_version


def test_an_experiment_that_cannot_be_stored_fails_alone(local, monkeypatch):
    bad, good = (local.submit(trainer="probe", budget={"trials": 5}) for _ in range(2))
    write = ExperimentRunner.write

    def write_or_raise(runner, connection):
        write(runner, connection)
        if runner.id == bad:
            raise OverflowError("too large to store")

    monkeypatch.setattr(ExperimentRunner, "write", write_or_raise)
    assert local.wait(good).counts == {"completed": 5}
    assert local.wait(bad).reason == "OverflowError: too large to store"
    monkeypatch.undo()
    local.lifecycle.resume(bad)
    assert local.wait(bad).counts == {"completed": 5}
