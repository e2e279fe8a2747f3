"""Converting a Weights & Biases sweep, and hints for specs written as for other tools."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepd.errors import Invalid
from sweepd.spec import Spec
from sweepd.spec.parsing import parse, validate
from sweepd.spec.wandb import convert

SWEEP = """
program: src/train.py
project: leaves
method: bayes
metric: {name: loss, target: 0.1}
run_cap: 40
early_terminate: {type: hyperband, max_iter: 27, s: 2}
command: ["${env}", python, "${program}", "${args}"]
parameters:
  epochs: {value: 27}
  sizes: {values: [[8, 8], [16]]}
  optimizer:
    parameters:
      lr: {distribution: log_uniform_values, min: 1e-4, max: 0.1}
"""


def dimension(**given):
    return convert({"program": "a.py", "method": "random", "parameters": {"x": given}})


def test_a_sweep_file_becomes_a_spec_and_says_what_is_left_out():
    spec, notes = convert(parse(SWEEP))
    assert spec == {
        "tags": ["leaves"],
        "trainer": "train",
        "params": {"epochs": 27},
        "space": {
            "sizes": {"choices": ["[8, 8]", "[16]"]},
            "optimizer.lr": {"low": 1e-4, "high": 0.1, "log": True},
        },
        "objectives": [{"metric": "loss", "goal": "minimize"}],
        "stopping": {"rule": "asha", "min_steps": 3, "reduction": 3},
        "budget": {"trials": 40, "target": 0.1},
    }
    assert "sweepd scripts add train src/train.py" in notes[0] and "command" in notes[1]


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        (None, {"min": 1, "max": 5}, {"low": 1, "high": 5}),
        ("uniform", {"min": 0, "max": 1}, {"low": 0.0, "high": 1.0}),
        ("q_uniform", {"min": 30, "max": 250, "q": 8}, {"low": 32, "high": 248, "step": 8}),
        ("q_uniform", {"min": 0.3, "max": 0.7, "q": 0.1}, {"low": 0.3, "high": 0.7, "step": 0.1}),
        ("log_uniform", {"min": math.log(0.01), "max": 0}, {"low": 0.01, "high": 1.0, "log": True}),
        (
            "inv_log_uniform",
            {"min": 0, "max": math.log(4)},
            {"low": 0.25, "high": 1.0, "log": True},
        ),
        ("q_log_uniform_values", {"min": 2, "max": 64}, {"low": 2, "high": 64, "log": True}),
        ("normal", {"mu": 1, "sigma": 0.25}, {"low": 0.5, "high": 1.5}),
    ],
)
def test_each_distribution_keeps_its_range_and_type(kind, given, expected):
    assert repr(dimension(distribution=kind, **given).spec["space"]["x"]) == repr(expected)


@given(
    st.sampled_from([None, "constant", "q_log_uniform", "q_uniform", "q_log_normal", "beta"]),
    st.dictionaries(
        st.sampled_from(["min", "max", "q", "mu", "sigma", "values"]),
        st.floats() | st.integers(-(2**63), 2**63) | st.none(),
    ),
)
def test_any_parameter_is_converted_or_refused_by_name(kind, given):
    try:
        spec = dimension(distribution=kind, **given).spec
    except Invalid as error:
        assert error.problems[0]["field"].split(".")[1] == "x"
    else:
        assert "x" in validate(Spec, spec).space


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        (SWEEP, "sweepd convert"),
        ("space: {k: {values: [3, 7]}}", "write choices"),
        ("space: {k: {min: 3, max: 7}}", "write low"),
        ("space: {k: [3, 7]}", "choices"),
        ("space: {k: {value: linear}}", "goes under params"),
        ("space: {k: {value: 0, low: 1, high: 2}}", "under otherwise"),
        ("space: {k: {low: null, high: 2}}", "k.low: give a number"),
        ("trials: 30", "goes under budget"),
        ("search: {trials: 30}", "goes under budget"),
        ("data: surf", "mapping with keys among dataset"),
        ('{"name": "a",\n// why\n"budget": {}}', "line 2 has a comment"),
        ('{"priority": 2 /* why */}', "line 1 has a comment"),
    ],
    ids=lambda value: value[:24],
)
def test_a_hint_names_the_fix(text, fix):
    with pytest.raises(Invalid, match=fix):
        validate(Spec, parse(text))
