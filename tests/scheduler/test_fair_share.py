"""Experiments side by side, in simulated time."""

import pytest

from sweepd.records import TrialResources
from sweepd.scheduler.runner import ExperimentRunner
from sweepd.store import events


def endless(sim, sleep=1, epochs=1, **spec):
    params, search = {"sleep": sleep, "epochs": epochs}, {"sampler": "random"}
    more = {"stopping": {"rule": "none"}, "budget": {"trials": 50_000}} | spec
    return sim.submit(trainer="probe", params=params, search=search, **more)


def done(sim, key):
    return sim.experiment(key).counts.get("completed", 0)


def running(sim, key):
    return sim.experiment(key).counts.get("running", 0)


def test_priority_weights_the_share(cluster):
    sim = cluster()
    low, high = endless(sim), endless(sim, priority=3)
    sim.advance(60)
    assert done(sim, high) / done(sim, low) == pytest.approx(3, rel=0.1)
    assert done(sim, high) + done(sim, low) >= 116


def test_the_share_is_of_time_and_not_of_trials(cluster):
    sim = cluster()
    short, long = endless(sim, sleep=0.5), endless(sim, sleep=5)
    sim.advance(60)
    assert done(sim, short) * 0.5 == pytest.approx(done(sim, long) * 5, rel=0.15)


def test_a_newcomer_has_no_credit_for_the_time_before_it(cluster):
    sim = cluster()
    old = endless(sim)
    sim.advance(50)
    before, new = done(sim, old), endless(sim)
    sim.advance(20)
    assert done(sim, old) - before == pytest.approx(done(sim, new), abs=3)


def test_a_wide_trial_is_not_starved_by_narrow_ones(cluster):
    sim = cluster(4)
    narrow = [endless(sim, sleep=seconds) for seconds in (0.7, 1.1)]
    sim.advance(5)
    wide = endless(sim, resources={"cpu": 4})
    sim.advance(30)
    assert 7 <= done(sim, wide) <= 13 and all(done(sim, key) > 30 for key in narrow)


def test_long_trials_give_way_at_a_checkpoint_and_go_on_from_it(cluster):
    sim = cluster()
    slow = endless(sim, epochs=60, priority=0.01, budget={"trials": 2})
    sim.advance(5)
    urgent = endless(sim, priority=100, budget={"trials": 4})
    sim.advance(6)
    assert sim.experiment(urgent).state == "completed"
    assert sim.wait(slow).counts == {"completed": 2}
    with sim.database.read() as connection:
        steps = [
            e.data for e in events.after(connection, slow, 0, 999).values() if e.kind == "step"
        ]
    assert len(steps) == 120


def test_equals_with_long_trials_take_turns(cluster):
    sim = cluster()
    first = endless(sim, epochs=10_000)
    sim.advance(3)
    second = endless(sim, epochs=10_000)
    sim.advance(120)
    steps = [sum(trial.steps for trial in sim.trials(key)) for key in (first, second)]
    assert sum(steps) > 235 and min(steps) > 100


def test_workers_are_bounded_by_memory_however_little_each_asks_for(cluster):
    sim = cluster(nodes=[TrialResources(2, 0, 10)])
    for cpu in (0.01, 0.02):
        endless(sim, sleep=100, resources={"cpu": cpu})
    sim.advance(2)
    assert len(sim.executor.running) == 8


def test_a_submitters_experiments_together_keep_within_their_share(cluster):
    sim = cluster(8)
    capped = [endless(sim, sleep=100, user="guest", max_share=0.25) for _ in range(3)]
    sim.advance(2)
    assert len(sim.executor.running) == 2
    assert "25% of the cluster" in sim.experiment(capped[2]).reason
    other = endless(sim, sleep=100)
    sim.advance(1)
    assert running(sim, other) == 6


def test_whatever_waits_says_what_for(cluster):
    sim = cluster()
    hog = endless(sim, sleep=600)
    sim.advance(1)
    late = endless(sim, budget={"trials": 1})
    sim.advance(2)
    waiting = sim.experiment(late)
    assert waiting.state == "queued"
    assert waiting.reason == "waiting for 1 CPU, which other experiments are using"
    sim.lifecycle.cancel(hog, "owner")
    assert sim.wait(late).state == "completed"
    assert sim.experiment(hog).counts == {"cancelled": 2}


def test_the_work_for_a_trial_does_not_follow_the_number_that_wait(cluster, monkeypatch):
    sim, calls = cluster(), []
    keys = [endless(sim) for _ in range(60)]
    sim.advance(2)
    for name in ("advance", "claim", "write"):
        real = getattr(ExperimentRunner, name)
        monkeypatch.setattr(ExperimentRunner, name, lambda *a, f=real: calls.append(f) or f(*a))
    sim.advance(20)
    trials = sum(done(sim, key) for key in keys)
    with sim.database.read() as connection:
        stored = sum(len(events.after(connection, key, 0, 999)) for key in keys)
    assert trials >= 40 and len(calls) < 50 * trials
    assert stored < 2 * len(keys) + 4 * trials
