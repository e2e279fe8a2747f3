"""What an experiment says that it is doing, and for how long yet."""

import re

import pytest

from sweepd.records import ENDED
from sweepd.results.progress import describe
from sweepd.scheduler.executor import Phase
from sweepd.worker.execution import execute
from sweepd.worker.messages import ResultJob
from sweepd_trainers import Context
from tests.support.simulation import Simulation

CONFIRMING = re.compile(r"confirming .*: (\d) of (\d) runs, about (.*) s left")


def reasons(sim, key):
    """Each one that is shown until the experiment ends, with when it first was."""
    seen = {}
    while (found := sim.experiment(key)).state not in ENDED:
        seen.setdefault(found.reason or "", sim.executor.now())
        sim.scheduler.step()
    return seen


def test_each_round_of_confirmation_counts_its_runs_and_its_time_left(cluster):
    sim = cluster(cpus=2)
    spec = {"params": {"epochs": 2, "sleep": 2.5}, "confirm": {"top": 1, "seeds": 4}}
    key = sim.submit(trainer="noisy-probe", budget={"trials": 12}, **spec)
    for runs in (8, 4):
        counts = set()
        for reason, when in reasons(sim, key).items():
            if found := CONFIRMING.fullmatch(reason):
                assert abs(when + float(found[3]) - sim.executor.now()) < 2
                counts.add((int(found[1]), int(found[2])))
        assert counts >= {(done, runs) for done in range(0, runs, 2)}
        sim.extend(key, trials=8)


def test_what_a_worker_is_in_the_middle_of_is_shown(cluster, monkeypatch):
    sim = cluster()
    key = sim.submit(trainer="probe", params={"sleep": 100}, budget={"trials": 2})
    for phase, shown in [
        (Phase("weights", 20e6, 346e6, 200), "weights: 20 of 346 MB, about 3 min left"),
        (Phase("features", 1200, 4110, None), "computing features: 1,200 of 4,110"),
        (Phase("{tokenizing}", 1, 2, -5), "{tokenizing}: 1 of 2"),
    ]:
        monkeypatch.setattr(sim.executor, "phases", lambda phase=phase: {key: phase})
        sim.advance(3)
        assert sim.experiment(key).reason.endswith(shown)


def test_a_refit_of_one_step_is_timed_by_its_trial(tmp_path, monkeypatch):
    def slowly(job):
        return ((20 if isinstance(job, ResultJob) else 30, r) for r in execute(job, Context()))

    sim = Simulation(tmp_path / "home", 2, slowly)
    data = {"dataset": "two-gaussians"}
    key = sim.submit(trainer="mtuda-rls", data=data, budget={"trials": 2}, baselines=False)
    monkeypatch.setattr(sim.executor, "phases", lambda: {key: Phase("refit", 0, 100, None)})
    sim.until(lambda: "final model:" in (sim.experiment(key).reason or ""))
    found = describe(sim.experiment(key), None)
    assert (found.progress.done, found.progress.seconds_left) == (2, None)
    assert re.fullmatch(r"fitting the final model: 0%, about (2[89]|30) s left", found.reason)


def test_the_time_left_falls_between_the_ends_of_trials(cluster):
    sim = cluster()
    key = sim.submit(trainer="probe", params={"sleep": 20}, budget={"trials": 8})
    sim.advance(22)
    for elapsed in range(22, 78, 5):
        left = describe(sim.experiment(key), None).progress.seconds_left
        assert left == pytest.approx(80 - elapsed, abs=4)
        sim.advance(5)
