"""Samplers, early stopping and the width of a search together, with no server and no clock."""

import logging
import math
import warnings
from concurrent.futures import Executor, Future
from statistics import fmean

import pytest

from sweepd.records import Candidate, ExperimentRecord, Resolved, TrialResources
from sweepd.scheduler.simulated import Immediately
from sweepd.search.queue import TrialQueue
from sweepd.search.samplers.gp import Gp
from sweepd.search.stopping import Stopper
from sweepd.spec import Spec, Stopping
from sweepd_spaces import Choices, Objective, Params, Range, ValueOrRange, hyper
from sweepd_spaces.space_check import build_space

EPOCHS = 9


class Network(Params):
    optimizer: str = hyper("adam", "", search=Choices(choices=["adam", "sgd"]))
    momentum: float = hyper(0.5, "", search=Range(low=0, high=1), when={"optimizer": "sgd"})
    lr: float = hyper(1e-4, "", search=Range(low=1e-5, high=1, log=True))
    dropout: float = hyper(0.0, "", search=Range(low=0, high=1))
    decay: float = hyper(
        0.0, "", search=ValueOrRange(value=0, otherwise=Range(low=1e-4, high=1, log=True))
    )


SPACE = build_space(Network, {})


def loss(config):
    """At the last epoch; 0 at best."""
    misses = [
        (math.log10(config["lr"]) + 2) / 5,
        config["dropout"] - 0.3,
        (math.log10(config["decay"] or 1e-5) + 2) / 5,
        (config.get("momentum", 0.8) - 0.8) / 2,
    ]
    return math.hypot(*misses)


class OnNetwork(Resolved):
    def build_space(self, candidate, spec):
        return SPACE


def make_queue(trials, background=None, **search):
    spec = Spec.model_validate({"search": search, "budget": {"trials": trials}})
    candidate = Candidate(
        trainer="network",
        fixed={},
        space=SPACE.dimensions,
        defaults=SPACE.defaults(),
        first=[SPACE.defaults()],
        steps=EPOCHS,
        stochastic=False,
        resources=TrialResources(1, 0, 0),
    )
    resolved = OnNetwork(
        candidates=[candidate],
        family="standalone",
        selection="validation",
        objectives=[Objective(metric="loss", goal="minimize")],
        comparison="",
    )
    record = ExperimentRecord.model_construct(spec=spec, resolved=resolved, budget=spec.budget)
    return TrialQueue(record, [], {}, background or Immediately())


def run(queue, slots=1):
    """Every trial, and the most that ran at once."""
    trials, widest = [], 0
    while not queue.ending():
        while len(queue.running) < slots and queue.wanted():
            trials.append(queue.take())
        widest = max(widest, len(queue.running))
        for trial in list(queue.running.values()):
            trial.steps += 1
            trial.metrics = {"loss": loss(trial.params) + (1 / trial.steps - 1 / EPOCHS)}
            if trial.steps == EPOCHS or queue.should_stop(trial):
                trial.state = "completed" if trial.steps == EPOCHS else "stopped"
                queue.finish(trial)
    return trials, widest


def mean_best(trials, slots=1, **search):
    queues = [make_queue(trials, seed=seed, **search) for seed in range(6)]
    assert all(any(t.state == "stopped" for t in run(queue, slots)[0]) for queue in queues)
    return fmean(queue.leaders[0].cost for queue in queues)


@pytest.mark.parametrize(
    ("sampler", "trials"), [("gp", 40), ("tpe", 40), ("cma-es", 80), ("nsga-ii", 160)]
)
def test_each_learning_sampler_beats_random_search_under_early_stopping(sampler, trials):
    assert mean_best(trials, sampler=sampler) < 0.75 * mean_best(trials, sampler="random")


@pytest.mark.parametrize("sampler", ["gp", "tpe", "cma-es"])
def test_stopped_trials_count_towards_a_samplers_start(sampler):
    trials, _ = run(make_queue(20, sampler=sampler))
    assert sum(trial.state == "completed" for trial in trials[:6]) < 6
    assert [trial.guided for trial in trials] == [False] * 6 + [True] * 14


@pytest.mark.parametrize("slots", [8, 32])
def test_a_large_cluster_leaves_the_search_guided(slots):
    trials, widest = run(make_queue(30), slots)
    assert widest == 5 and sum(trial.guided for trial in trials) >= 20
    assert mean_best(30, slots) < 0.5 * mean_best(30, slots, sampler="random")


@pytest.mark.parametrize(
    ("trials", "search"), [(32, {"sampler": "random"}), (32, {"parallel": 40}), (192, {})]
)
def test_the_whole_cluster_is_used_where_that_is_asked_for_or_costs_little(trials, search):
    queue = make_queue(trials, **search)
    assert len(queue.wanted_slots()) == 32
    while len(queue.running) < 32:
        assert queue.wanted() and queue.take()


@pytest.mark.parametrize("warn", [logging.getLogger("optuna.samplers").warning, warnings.warn])
def test_a_samplers_warning_is_noted_on_its_trial(warn, monkeypatch):
    propose = Gp.propose
    monkeypatch.setattr(Gp, "propose", lambda *given: warn("a poor fit") or propose(*given))
    logging.captureWarnings(True)
    try:
        trials, _ = run(make_queue(7))
    finally:
        logging.captureWarnings(False)
    assert "a poor fit" in trials[6].notes["sampler"] and not trials[5].notes


@pytest.mark.parametrize("sampler", ["tpe", "random"])
def test_no_sampler_runs_on_the_schedulers_thread(sampler):
    class Later(Executor):
        def submit(self, work, *arguments):
            future = Future()
            self.finish = lambda: future.set_result(work(*arguments))
            return future

    queue = make_queue(5, background := Later(), sampler=sampler)
    assert queue.take() is None and queue.thinking and queue.wanted() is None
    background.finish()
    assert queue.wanted() and queue.take().role == "defaults"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("asha", [9, 1, 1, 1, 1, 1, 1, 1]),
        ("hyperband", [9, 1, 1, 9, 3, 9, 1, 1]),
        ("median", [9, 9, 9, 9, 1, 1, 1, 1]),
        ("none", [9] * 8),
    ],
)
def test_each_rule_stops_ever_worse_trials_at_its_own_steps(rule, expected):
    stopper = Stopper(Stopping(rule=rule), EPOCHS)
    steps = [
        next((s for s in range(1, EPOCHS) if stopper.should_stop(number, s, [-number])), EPOCHS)
        for number in range(8)
    ]
    assert steps == expected


@pytest.mark.parametrize(("rule", "stops"), [("asha", True), ("median", False)])
def test_a_middling_trial_passes_the_median_but_not_a_rung(rule, stops):
    stopper = Stopper(Stopping(rule=rule), EPOCHS)
    for number in range(8):
        stopper.should_stop(number, 1, [number])
    assert stopper.should_stop(8, 1, [4.5]) == stops
