"""The samplers and the confirmation budget, with no server."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepd.search.confirmation import plan_round
from sweepd.search.study import MEMORY, Outcome, Study
from sweepd.spec import Confirm
from sweepd_spaces import Choices, Params, Range, ValueOrRange, hyper
from sweepd_spaces.space import identity
from sweepd_spaces.space_check import build_space


class Mixed(Params):
    kind: str = hyper("a", "", search=Choices(choices=["a", "b"]))
    width: float = hyper(1.0, "", search=Range(low=0.1, high=0.9, step=0.1), when={"kind": "a"})
    depth: int = hyper(2, "", search=Range(low=1, high=64, log=True))
    decay: float = hyper(0.0, "", search=ValueOrRange(value=0, otherwise=Range(low=0.1, high=1)))
    x: float = hyper(0.0, "", search=Range(low=-5, high=5))
    y: float = hyper(0.0, "", search=Range(low=-5, high=5))


PLANE = build_space(Mixed, {}, {name: Range(low=-5, high=5) for name in "xy"})


def closeness(config):
    return -((config["x"] - 3) ** 2) - (config["y"] + 2) ** 2


def search(study, trials):
    outcomes = []
    for _ in range(trials):
        config = study.ask()
        outcomes.append(Outcome(config, [closeness(config)]))
        study.tell(outcomes[-1])
    return outcomes


@pytest.mark.parametrize("sampler", ["tpe", "cma-es", "random", "quasi-random", "nsga-ii"])
def test_every_sampler_stays_inside_a_mixed_space_before_and_after_a_rebuild(sampler):
    space = build_space(Mixed, {})
    before = search(Study(space, sampler), 25)
    configs = [o.config for o in before + search(Study(space, sampler, history=before), 25)]
    assert len(set(map(identity, configs))) == 50
    assert all(space.locate(config) is not None for config in configs)
    assert all(("width" in config) == (config["kind"] == "a") for config in configs)
    assert {config.get("width", 0.1) for config in configs} <= {k / 10 for k in range(1, 10)}


@pytest.mark.parametrize("sampler", ["tpe", "cma-es", "nsga-ii"])
def test_a_rebuilt_study_is_informed_by_its_history(sampler):
    history = [Outcome(c, [closeness(c)]) for c in PLANE.sample(random.Random(1), 80)]
    chance = sorted(o.values[0] for o in history)[40]
    informed = sorted(o.values[0] for o in search(Study(PLANE, sampler, history=history), 9))[4]
    assert informed > chance * 0.6


def test_a_long_search_remembers_its_best_trials(monkeypatch):
    monkeypatch.setitem(MEMORY, "tpe", 20)
    outcomes = search(Study(PLANE), 130)
    by_chance = sorted(map(closeness, PLANE.sample(random.Random(0), 200)))[100]
    assert sorted(o.values[0] for o in outcomes[-40:])[20] > by_chance / 2


@given(
    st.integers(1, 500),
    st.none() | st.integers(1, 20),
    st.none() | st.integers(2, 50),
    st.sampled_from([0, 2, 5]),
)
def test_confirmation_leaves_a_search_trial_for_each_candidate(budget, top, seeds, earlier):
    planned = plan_round(Confirm(top=top, seeds=seeds), budget, earlier)
    assert planned.trials + planned.configurations <= budget
    assert planned.trials == 0 or planned.seeds >= 2
