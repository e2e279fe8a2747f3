"""The samplers, with no server."""

import random
from statistics import median

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepd.search.confirmation import plan_round
from sweepd.search.samplers.encoding import Axis
from sweepd.search.samplers.from_optuna import Tpe
from sweepd.search.samplers.gp import Gp
from sweepd.search.study import UNGUIDED, Outcome, Study
from sweepd.spec import Confirm
from sweepd_spaces import Choices, Params, Range, ValueOrRange, catalog, hyper
from sweepd_spaces.ranges import Constraint
from sweepd_spaces.space import Space, contains, identity
from sweepd_spaces.space_check import build_space

MODELS = ["tpe", "gp", "cma-es"]


class Mixed(Params):
    kind: str = hyper("a", "", search=Choices(choices=["a", "b"]))
    width: float = hyper(1.0, "", search=Range(low=0.1, high=0.9, step=0.1), when={"kind": "a"})
    depth: int = hyper(2, "", search=Range(low=1, high=64, log=True))
    decay: float = hyper(0.0, "", search=ValueOrRange(value=0, otherwise=Range(low=0.1, high=1)))
    x: float = hyper(0.0, "", search=Range(low=-5, high=5))
    y: float = hyper(0.0, "", search=Range(low=-5, high=5))


MIXED = build_space(Mixed, {})
PLANE = build_space(Mixed, {}, {name: Range(low=-5, high=5) for name in "xy"})


def closeness(config):
    return -((config["x"] - 3) ** 2) - (config["y"] + 2) ** 2


def search(study, trials):
    suggestions = []
    for _ in range(trials):
        suggestions.append(suggestion := study.suggest())
        study.tell(Outcome(suggestion.config, [closeness(suggestion.config)]))
    return suggestions


def scored(configs):
    return [Outcome(config, [closeness(config)]) for config in configs]


@pytest.mark.parametrize("sampler", [*MODELS, "random", "quasi-random", "nsga-ii"])
def test_every_sampler_stays_inside_a_mixed_space_before_and_after_a_restart(sampler):
    before = [s.config for s in search(Study(MIXED, sampler), 25)]
    after = search(Study(MIXED, sampler, history=scored(before)), 25)
    configs = before + [s.config for s in after]
    assert len(set(map(identity, configs))) == 50
    assert all(MIXED.locate(config) is not None for config in configs)
    assert all(("width" in config) == (config["kind"] == "a") for config in configs)
    assert {config.get("width", 0.1) for config in configs} <= {k / 10 for k in range(1, 10)}
    assert {s.guided for s in after} == {"random" not in sampler}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sampler", MODELS)
@pytest.mark.parametrize("seed", range(3))
def test_a_model_guides_every_trial_after_its_start_on_a_conditional_space(sampler, seed):
    suggestions = search(Study(MIXED, sampler, seed, first=[MIXED.defaults()]), 24)
    # The defaults lie outside this space, and so teach nothing.
    assert [s.guided for s in suggestions] == [False] * 7 + [True] * 17
    assert not any(s.note for s in suggestions)


@pytest.mark.parametrize("sampler", [*MODELS, "nsga-ii"])
def test_a_warm_start_informs_the_very_first_suggestions(sampler):
    history = scored(PLANE.sample(random.Random(1), 80))
    study = Study(PLANE, sampler, history=history)
    informed = median(closeness(study.ask()) for _ in range(9))
    assert informed > median(o.values[0] for o in history) / (1.7 if sampler == "nsga-ii" else 4)


@pytest.mark.parametrize(("sampler", "kind"), [("tpe", Tpe), ("gp", Gp)])
def test_a_long_search_forgets_old_trials_but_not_its_best(sampler, kind, monkeypatch):
    told = []
    monkeypatch.setattr(kind, "memory", 20)
    monkeypatch.setattr(kind, "tell", lambda _, point, values: told.append(values[0]))
    configs = PLANE.sample(random.Random(0), 200)
    history = sorted(scored(configs), key=lambda outcome: -outcome.values[0])
    Study(PLANE, sampler, history=history)
    values = [outcome.values[0] for outcome in history]
    assert len(told) <= 20 and {*values[:5], *values[-10:]} <= set(told)


@pytest.mark.parametrize("sampler", MODELS)
def test_a_trial_says_so_when_the_sampler_gave_nothing_allowed(sampler):
    rule = Constraint(left="x", op="<", right=-4.995)
    space = build_space(Mixed, {}, PLANE.dimensions, [rule])
    suggestions = search(Study(space, sampler), 12)[6:]
    assert all(s.config["x"] < -4.995 for s in suggestions)
    assert all(s.note == (None if s.guided else UNGUIDED) for s in suggestions)
    assert sampler != "tpe" or not all(s.guided for s in suggestions)


@pytest.mark.parametrize("sampler", [*MODELS, "nsga-ii"])
def test_failures_and_equal_scores_stop_no_sampler(sampler):
    study = Study(MIXED, sampler)
    for _ in range(45):
        suggestion = study.suggest()
        study.tell(Outcome(suggestion.config, None if suggestion.config["x"] > 3 else [1.0]))
    assert suggestion.guided


@pytest.mark.parametrize(
    "dimension",
    [
        *MIXED.dimensions.values(),
        Range(low=1e-5, high=0.3, log=True),
        Range(low=2.0, high=2.0, log=True),
        Choices(choices=[10, 2, 5]),
        ValueOrRange(value=None, otherwise=Range(low=1, high=9)),
        ValueOrRange(value=1.0, otherwise=Range(low=0.1, high=0.9), probability=0.3),
    ],
)
@given(st.floats(0, 1))
def test_an_axis_finds_each_of_its_values_again(dimension, position):
    axis = Axis(dimension)
    value = axis.value(position)
    assert contains(dimension, value)
    assert axis.value(axis.position(value)) == pytest.approx(value)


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


@pytest.mark.parametrize("sampler", ["grid", "gp"])
def test_trials_stored_before_a_trainer_gained_parameters_are_still_known(sampler):
    widths = Choices(choices=[0.5, 1.0, 2.0, 4.0])
    space = Space(catalog.find("mtuda-rls").params, {}, {"kernel_width": widths})
    gained = ("components", "precompute")
    stored = [{k: v for k, v in c.items() if k not in gained} for c in space.grid()][:2]
    assert [space.locate(config) for config in stored] == [{"kernel_width": w} for w in (0.5, 1.0)]
    history = [Outcome(config, [0.5]) for config in stored]
    study = Study(space, sampler, first=stored[1:], history=history)
    assert sorted(config["kernel_width"] for config in iter(study.ask, None)) == [2.0, 4.0]
