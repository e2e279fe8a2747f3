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
