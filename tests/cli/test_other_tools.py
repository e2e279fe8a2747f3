"""Coming from Weights & Biases, and going on to pandas and Optuna."""

from pathlib import Path

import optuna
import pytest


def test_a_converted_sweep_file_runs(sweepd):
    Path("sweep.yaml").write_text(
        "program: fit.py\nmethod: grid\nparameters:\n  neighbors: {values: [3, 7]}\n"
    )
    assert "sweepd convert" in sweepd("submit", "sweep.yaml").err
    Path("spec.yaml").write_text(sweepd.ok("convert", "sweep.yaml", "--trainer", "mtuda-rls"))
    resolved = sweepd.json("submit", "spec.yaml", "--dataset", "two-gaussians", "--dry-run")
    assert resolved["space"] == {"neighbors": {"choices": [3, 7]}}


def test_trials_come_as_a_frame_and_as_a_stored_optuna_study(server, client):
    space = {
        "x": {"low": 0.5, "high": 1},
        "y": {"value": 0, "otherwise": {"low": 0.01, "high": 1, "log": True}},
    }
    key = server.run(
        trainer="noisy-probe", params={"epochs": 9}, space=space, budget={"trials": 18}
    )
    trials, frame = client.trials(key), client.trials_frame(key)
    assert frame["params.x"].to_dict() == {t.number: t.params["x"] for t in trials}
    searched = frame[frame.role != "confirmation"]
    assert 0 < len(searched) < len(frame)

    name = client.optuna_study(key, "sqlite:///studies.db").study_name
    study = optuna.load_study(study_name=name, storage="sqlite:///studies.db")
    assert study.best_value == searched[searched.state == "completed"]["metrics.value"].max()
    assert [t.state.name == "PRUNED" for t in study.trials] == list(searched.state == "stopped")
    assert [len(t.intermediate_values) for t in study.trials] == list(searched.steps)
    assert study.trials[0].params == {"x": 0, "y": 0}
    assert len(optuna.visualization.plot_slice(study).data) == 2


@pytest.mark.parametrize("objectives", [None, [{"metric": "mean"}, {"metric": "seconds"}]])
def test_a_study_keeps_the_parameters_of_several_trainers_apart(server, client, objectives):
    key = server.run(
        trainer="auto",
        candidates=["logistic", "nearest-neighbor"],
        data={"dataset": "two-gaussians"},
        selection="oracle",
        objectives=objectives,
        baselines=False,
        budget={"trials": 4},
    )
    study = client.optuna_study(key)
    assert [t.params["trainer"] for t in study.trials] == [t.trainer for t in client.trials(key)]
    assert study.trials[0].params["logistic.c"] == 1
    assert [d.name for d in study.directions][1:] == ["MINIMIZE"] * bool(objectives)
