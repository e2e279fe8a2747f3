"""Experiments side by side."""

import pytest

from tests.support.server import until


@pytest.fixture
def endless(server):
    keys = []

    def submit(sleep=0.05, **spec):
        search = {"sampler": "random"}
        keys.append(
            server.submit(params={"sleep": sleep}, search=search, budget={"trials": 50_000}, **spec)
        )
        return keys[-1]

    yield submit
    for key in keys:
        server.post(f"/experiments/{key}/cancel")


@pytest.mark.parametrize("cpu", [1, 2])
def test_a_small_experiment_is_not_starved_by_a_large_one(server, endless, cpu):
    large = endless()
    until(lambda: server.done(large) > 5)
    small = server.run(params={"n": 7}, budget={"trials": 5}, resources={"cpu": cpu})
    assert [t["params"]["n"] for t in server.trials(small)] == [7] * 5
    before = server.done(large)
    until(lambda: server.done(large) > before + 5)
    assert {t["params"]["n"] for t in server.trials(large)} == {1}


def test_priority_weights_the_share(server, endless):
    low, high = endless(), endless(priority=3)
    until(lambda: server.done(low) > 5 and server.done(high) > 5)
    before = server.done(low), server.done(high)
    until(lambda: server.done(high) > before[1] + 75)
    assert 2 < (server.done(high) - before[1]) / (server.done(low) - before[0]) < 4.5


def test_whatever_waits_says_what_for(server, endless):
    hog = endless(sleep=600)
    until(lambda: server.experiment(hog)["progress"]["trials"].get("running") == 2)
    late = server.submit(budget={"trials": 1})
    assert (
        until(lambda: server.experiment(late)["reason"])
        == "waiting for 1 CPU, which other experiments are using"
    )
    assert server.experiment(late)["state"] == "queued"
    server.post(f"/experiments/{hog}/cancel")
    assert server.wait(late)["state"] == "completed"
    until(lambda: server.experiment(hog)["progress"]["trials"] == {"cancelled": 2})
