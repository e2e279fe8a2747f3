"""Time, extensions, lost workers and a full disk, in simulated time."""

import pytest

from sweepd.errors import Invalid
from sweepd.scheduler.simulated import Immediately
from sweepd.spec import Extension


def test_a_time_budget_counts_only_running_time_and_can_be_extended(cluster):
    sim = cluster()
    key = sim.submit(trainer="probe", params={"sleep": 1}, budget={"seconds": 10})
    sim.advance(4.2)
    sim.lifecycle.pause(key, "owner")
    sim.advance(100)
    assert sim.experiment(key).seconds_used == pytest.approx(4.2, abs=0.2)
    sim.lifecycle.resume(key)
    ended = sim.wait(key)
    assert ended.ending.code == "seconds" and ended.seconds_used == pytest.approx(10, abs=0.2)
    assert 20 <= ended.counts["completed"] <= 22
    sim.extend(key, seconds=5)
    assert 10 <= sim.wait(key).counts["completed"] - ended.counts["completed"] <= 12


def test_a_trial_is_killed_at_its_time_limit(cluster):
    sim = cluster()
    key = sim.submit(
        trainer="probe", params={"sleep": 1, "epochs": 50}, budget={"trials": 1, "trial_seconds": 5}
    )
    assert "time limit of 5 seconds" in sim.wait(key).reason
    assert sim.trials(key)[0].seconds == pytest.approx(5, abs=0.2)


def test_a_trial_goes_on_from_its_checkpoint_when_its_worker_dies(cluster):
    sim = cluster()
    key = sim.submit(trainer="probe", params={"sleep": 1, "epochs": 20}, budget={"trials": 1})
    for _ in range(6):
        sim.advance(2.5)
        sim.executor.lose(*sim.executor.running)
    assert sim.wait(key).counts == {"completed": 1}
    assert sim.executor.now() < 25


@pytest.mark.parametrize(
    ("spec", "ended", "more", "field", "says"),
    [
        ({"budget": {"seconds": 3}}, False, {"trials": 5}, "trials", "only time limits"),
        ({"budget": {"seconds": 3}}, True, {"trials": 5}, "seconds", "time is spent"),
        ({"space": {"x": {"choices": [0, 1]}}}, True, {"trials": 5}, "trials", "wider space"),
        ({"space": {"x": {"choices": [0, 1]}}}, False, {"trials": 5}, "trials", "wider space"),
        ({"space": {}, "budget": {"trials": 1}}, True, {"trials": 5}, "trials", "wider space"),
        ({}, False, {}, "trials", "how many trials"),
        ({}, False, {"seconds": 5}, "seconds", "no time budget"),
    ],
)
def test_an_extension_that_would_run_nothing_says_why(cluster, spec, ended, more, field, says):
    sim = cluster()
    key = sim.submit(trainer="probe", params={"sleep": 1}, **spec)
    if ended:
        sim.wait(key)
    with pytest.raises(Invalid, match=says) as refusal:
        sim.extend(key, **more)
    assert refusal.value.problems[0]["field"] == field


@pytest.mark.parametrize("asks", range(1, 7))
def test_background_work_is_noticed_whenever_it_ends(cluster, monkeypatch, asks):
    submit = Immediately.submit

    def late(*arguments):
        future, answers = submit(*arguments), iter([False] * asks)
        future.done = lambda: next(answers, True)
        return future

    monkeypatch.setattr(Immediately, "submit", late)
    sim = cluster(1)
    assert sim.experiment(sim.run(trainer="probe", budget={"trials": 8})).results == 1


def test_a_repeated_request_extends_once(cluster):
    sim = cluster()
    key = sim.run(trainer="probe", budget={"trials": 2})
    for _ in range(2):
        sim.lifecycle.extend(key, Extension(trials=3), "once")
        assert sim.wait(key).size == 5


def test_a_configuration_that_was_cancelled_is_tried_by_the_next_extension(cluster):
    sim = cluster(1)
    space = {"x": {"choices": [0, 0.7]}}
    key = sim.run(trainer="probe", params={"sleep": 50}, space=space, budget={"trials": 1})
    sim.extend(key, trials=1)
    sim.advance(1)
    sim.lifecycle.cancel(key, "owner")
    sim.advance(2)
    sim.extend(key, trials=1)
    assert sim.wait(key).counts == {"completed": 2, "cancelled": 1}
    assert sim.best(key).params["x"] == 0.7


def test_work_goes_on_at_full_speed_after_a_full_disk(cluster):
    sim = cluster()
    key = sim.submit(trainer="probe", params={"sleep": 0.01}, budget={"trials": 200})
    sim.advance(0.1)
    sim.executor.lacks_room = lambda: True
    sim.until(lambda: sim.told and sim.told[-1].trouble)
    sim.advance(2)
    del sim.executor.lacks_room
    sim.until(lambda: sim.experiment(key).state == "completed", seconds=2)
