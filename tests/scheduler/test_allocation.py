"""How `auto` divides its trials between a quick trainer and a slow one."""

from collections import Counter

import pytest

from sweepd.search import allocation
from sweepd.worker.messages import Report, TrialJob
from tests.support.simulation import Simulation


@pytest.mark.parametrize(
    ("seconds", "score", "trials"),
    [(5, 0.6, range(2, 4)), (0.5, 0.6, range(9, 13)), (5, 0.9, range(18, 23))],
    ids=["slow and behind", "behind", "slow and ahead"],
)
def test_only_a_trainer_that_is_both_slow_and_behind_is_dropped(
    tmp_path, monkeypatch, seconds, score, trials
):
    monkeypatch.setattr(allocation, "PATIENCE", 12)

    def scripted(job):
        if not isinstance(job, TrialJob):
            yield 10**6, Report()
        slow = job.trainer == "mtuda-rls"
        metrics = {job.objective.metric: score if slow else 0.8, "step": 1}
        yield seconds if slow else 0.02, Report(metrics, metrics, ending="completed")

    sim = Simulation(tmp_path / "home", 1, scripted)
    spec = {"data": {"dataset": "two-gaussians"}, "candidates": ["logistic", "mtuda-rls"]}
    key = sim.submit(**spec)
    sim.until(lambda: sim.experiment(key).counts.get("completed") == 30)
    assert Counter(trial.trainer for trial in sim.trials(key))["mtuda-rls"] in trials
