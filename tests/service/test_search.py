"""Spaces, samplers and early stopping, through the service."""

from itertools import product

import pytest

GAUSSIANS = {"trainer": "mtuda-rls", "data": {"dataset": "two-gaussians"}}
PLANE = {"x": {"low": 0, "high": 1}, "y": {"low": 0, "high": 1}}


def test_a_value_or_else_a_range_draws_both_kinds(server):
    space = {"y": {"value": 0, "otherwise": {"low": 1e-6, "high": 1e-2, "log": True}}}
    drawn = [t["params"]["y"] for t in server.trials(server.run(space=space | {"x": PLANE["x"]}))]
    assert 0 in drawn[1:] and any(drawn)
    assert all(1e-6 <= y <= 1e-2 for y in drawn if y)


def test_a_grid_skips_the_width_of_the_linear_kernel(server):
    space = {
        "kernel": {"choices": ["gaussian", "linear"]},
        "kernel_width": {"choices": [0.5, 1, 2]},
    }
    trials = server.trials(server.run(**GAUSSIANS, space=space, search={"sampler": "grid"}))
    tried = [(t["params"]["kernel"], t["params"].get("kernel_width")) for t in trials]
    assert tried == [("gaussian", 1), ("gaussian", 0.5), ("gaussian", 2), ("linear", None)]


def test_no_trial_breaks_a_constraint_even_the_defaults(server):
    rule = {"left": "y", "op": "<", "right": "x", "factor": 0.5}
    key = server.run(space=PLANE, constraints=[rule], budget={"trials": 25})
    trials = server.trials(key)
    assert [t["state"] for t in trials] == ["completed"] * 25
    assert all(t["params"]["y"] < 0.5 * t["params"]["x"] for t in trials)
    assert server.best(key)["defaults"] is None


@pytest.mark.parametrize("sampler", ["tpe", "random"])
def test_a_small_space_is_used_up_without_repeats(server, sampler):
    space = {"x": {"choices": [0, 0.5]}, "n": {"low": 1, "high": 3}}
    key = server.run(space=space, budget={"trials": 20}, search={"sampler": sampler, "parallel": 2})
    tried = sorted((t["params"]["x"], t["params"]["n"]) for t in server.trials(key))
    assert tried == list(product([0, 0.5], [1, 2, 3]))
    assert "used up" in server.experiment(key)["reason"]


def test_the_same_seed_gives_the_same_trials(server):
    def run(seed):
        key = server.run(space=PLANE, budget={"trials": 15}, search={"seed": seed, "parallel": 1})
        return [
            (t["params"], t["metrics"]["value"], t["metrics"]["chance"]) for t in server.trials(key)
        ]

    assert run(3) == run(3) != run(4)


def test_chosen_configurations_run_right_after_the_defaults(server):
    key = server.run(search={"first": [{"x": 0.25}, {"x": 5}]}, budget={"trials": 4})
    assert [t["params"]["x"] for t in server.trials(key)][:3] == [0, 0.25, 5]


def test_weak_trials_stop_early_and_are_never_best(server):
    key = server.run(params={"epochs": 16}, budget={"trials": 24})
    trials = server.trials(key)
    stopped = [t for t in trials if t["state"] == "stopped"]
    assert stopped and all(t["steps"] < 16 and "step" in t["reason"] for t in stopped)
    assert all(t["steps"] == 16 for t in trials if t["state"] == "completed")
    assert trials[0]["state"] == "completed"
    assert not trials[0]["guided"] and trials[-1]["guided"]
    closest = min(trials, key=lambda t: abs(t["params"]["x"] - 0.7))
    assert server.best(key)["trial"] == closest["number"]


def test_two_objectives_stop_dominated_trials_and_give_the_pareto_front(server):
    key = server.run(
        params={"epochs": 4},
        space=PLANE,
        objectives=[{"metric": "value"}, {"metric": "cost", "goal": "minimize"}],
        search={"sampler": "nsga-ii"},
        budget={"trials": 40},
    )
    assert server.trials(key, state="stopped") and server.best(key)["pareto"]
    server.post(f"/experiments/{key}/extend", {"trials": 20})
    server.wait(key)
    points = {
        t["number"]: (t["metrics"]["value"], -t["metrics"]["cost"])
        for t in server.trials(key, state="completed")
    }
    front = {
        number
        for number, p in points.items()
        if not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points.values())
    }
    assert len(front) > 1 and set(server.best(key)["pareto"]) == front
