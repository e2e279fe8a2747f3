"""Whether the answer can be trusted."""

import csv
import io
import json
import zipfile

import pytest
import safetensors.numpy


def scripts(*scores):
    return {"script": {"choices": [json.dumps(script) for script in scores]}}


def test_a_diverged_trial_is_never_best(server):
    space = scripts([0.9, float("nan")], [0.1, 0.2])
    key = server.run(params={"y": 1}, space=space, stopping={"rule": "none"})
    response = server.http.get(f"/experiments/{key}/trials")
    trials = json.loads(response.text, parse_constant=pytest.fail)["items"]
    (diverged,) = [t for t in trials if t["state"] == "diverged"]
    assert "nan at step 2" in diverged["reason"]
    assert server.best(key)["score"] == 0.2


def test_best_says_so_when_all_diverge(server):
    key = server.submit(params={"script": "[0.9, NaN]"}, budget={"trials": 3})
    assert server.wait(key)["state"] == "failed"
    response = server.http.get(f"/experiments/{key}/best")
    assert response.status_code == 409 and "all 3 trials diverged" in response.text


def test_score_metrics_and_model_all_come_from_the_best_step(server):
    key = server.run(params={"script": "[0.6, 0.8, 0.7]"}, budget={"trials": 1})
    best = server.best(key)
    assert (best["score"], best["metrics"]["step"]) == (0.8, 2)
    (curve,) = server.get(f"/experiments/{key}/curves")["items"]
    assert [step["value"] for step in curve["steps"]] == [0.6, 0.8, 0.7]
    assert best["metrics"] == curve["steps"][1]

    archive = zipfile.ZipFile(io.BytesIO(server.http.get(f"/experiments/{key}/model").content))
    assert safetensors.numpy.load(archive.read("weights.safetensors"))["0.done"] == 2


@pytest.mark.parametrize("goal", ["maximize", "minimize"])
def test_every_view_agrees_on_the_best_trial(server, goal):
    key = server.run(
        objectives=[{"metric": "value", "goal": goal}], space={"x": {"low": -1, "high": 1}}
    )
    pick = max if goal == "maximize" else min
    winner = pick(server.trials(key), key=lambda t: t["metrics"]["value"])
    exported = csv.DictReader(io.StringIO(server.http.get(f"/experiments/{key}/export").text))
    assert {
        server.best(key)["trial"],
        server.trials(key, order="score")[0]["number"],
        server.get(f"/experiments/{key}/export", format="json")["best"],
        json.loads(server.cli("best", key, "--json").stdout)["trial"],
        *(int(row["number"]) for row in exported if row["best"] == "True"),
    } == {winner["number"]}
    assert server.experiment(key)["score"] == winner["metrics"]["value"]


def test_a_tie_goes_to_the_earliest_and_is_reported(server):
    best = server.best(server.run(space={"n": {"choices": [1, 2, 3]}}))
    assert (best["trial"], best["ties"]) == (0, [1, 2])
    assert "ties with trials 1, 2" in best["verdict"]


def test_a_winner_at_the_edge_of_its_range_is_flagged(server):
    key = server.run(space={"x": {"low": 0, "high": 0.5, "step": 0.1}}, search={"sampler": "grid"})
    assert server.best(key)["at_edge"] == {"x": "high"}


def confirm(server, *by_seed):
    space = {"by_seed": {"choices": [json.dumps(scores) for scores in by_seed]}}
    return server.run(
        trainer="noisy-probe", space=space, confirm={"top": 2, "seeds": 3}, budget={"trials": 12}
    )


def test_the_steady_configuration_beats_the_lucky_one(server):
    key = confirm(server, [0.95, 0.5, 0.5], [0.8])
    best = server.best(key)
    assert best["params"]["by_seed"] == "[0.8]"
    assert best["confirmation"]["interval"] == pytest.approx([0.8, 0.8])
    assert best["runner_up"]["score"] == pytest.approx(0.65)
    lead = best["confirmation"]["versus_runner_up"]
    assert [lead["mean"], *lead["interval"]] == pytest.approx([0.15, -0.4954, 0.7954], abs=1e-3)
    assert best["confirmation"]["versus_defaults"]["mean"] == pytest.approx(0.29)
    assert best["verdict"].startswith("Tuning helped")
    reruns = [t for t in server.trials(key) if t["confirms"] is not None]
    assert len(reruns) == 9 and {t["seed"] for t in reruns} == {1, 2, 3}


def test_a_diverged_seed_is_not_dropped_from_a_mean(server):
    best = server.best(confirm(server, [0.99, 0.99, float("nan")], [0.8]))
    assert best["params"]["by_seed"] == "[0.8]"
    assert all(c["score"] < 0.99 for c in (best["runner_up"], best["defaults"]))


def test_a_lead_within_the_noise_is_not_called_a_gain(server):
    best = server.best(confirm(server, [0.95, 0.3, 0.5], [0.1]))
    assert best["verdict"].startswith("Tuning may not have helped")


def test_confirmation_fits_in_the_budget_and_after_an_extension(server):
    key = server.run(trainer="noisy-probe", budget={"trials": 10})
    assert [t["confirms"] is None for t in server.trials(key)] == [True] * 6 + [False] * 4
    server.post(f"/experiments/{key}/extend", {"trials": 5})
    assert server.wait(key)["state"] == "completed"
    assert [t["confirms"] is None for t in server.trials(key, offset=10)] == [True] * 3 + [
        False
    ] * 2
    assert server.best(key)["confirmation"]["seeds"] == 2
    assert server.http.get(f"/experiments/{key}/model").status_code == 200


def test_only_scores_that_can_be_compared_are_ranked(server):
    def run(target="noisy", selection="validation", **data):
        return server.run(
            trainer="arrls",
            data={"dataset": "mini-digits", "source": "plain", "target": target, **data},
            selection=selection,
            budget={"trials": 2},
            search={"seed": len(server.get("/experiments", trainer="arrls")["items"])},
        )

    unlike = [run(target="coloured"), run(train_size=50), run(seed=1)]
    alike = [run(), run()]
    oracle = run(selection="oracle")
    overall = server.get("/best", dataset="mini-digits", trainer="arrls")
    assert {entry["experiment"] for entry in overall["ranking"]} == set(alike)
    assert overall["score"] == max(server.best(key)["score"] for key in alike)
    assert {entry["experiment"] for entry in overall["not_compared"]} == {*unlike, oracle}
    assert "oracle" in server.get("/best", trainer="arrls", like=oracle)["warning"]
    assert "oracle" in server.experiment(oracle)["warning"]


def test_names_that_look_like_formulas_stay_text_in_exports(server):
    key = server.run(name="=1+1", params={"x": -1}, budget={"trials": 1})
    (row,) = csv.DictReader(io.StringIO(server.http.get(f"/experiments/{key}/export").text))
    assert (row["experiment"], row["params.x"]) == ("'=1+1", "-1.0")
