import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepd_spaces import Choices, Params, Range, ValueOrRange, hyper
from sweepd_spaces.space import identity
from sweepd_spaces.space_check import build_space
from sweepd_spaces.strict import FieldError


class Net(Params):
    optimizer: str = hyper("adam", "")
    momentum: float = hyper(0.9, "", when={"optimizer": "sgd"}, ge=0, le=1)
    nesterov: bool = hyper(False, "", when={"momentum": 0.9})
    depth: int = hyper(2, "", ge=1)
    decay: float = hyper(0.0, "", ge=0)


OPTIMIZERS = Choices(choices=["adam", "sgd"])


def test_a_parameter_under_an_unused_one_is_unused_too():
    dimensions = {
        "nesterov": Choices(choices=[False, True]),
        "momentum": Choices(choices=[0, 0.9]),
        "optimizer": OPTIMIZERS,
    }
    grid = [
        (c["optimizer"], c.get("momentum"), c.get("nesterov"))
        for c in build_space(Net, {}, dimensions).grid()
    ]
    assert grid == [("adam", None, None), ("sgd", 0, None), ("sgd", 0.9, False), ("sgd", 0.9, True)]


def test_a_users_condition_leaves_the_default_elsewhere():
    dimensions = {"depth": Range(low=3, high=4, when={"optimizer": "sgd"}), "optimizer": OPTIMIZERS}
    grid = [(c["optimizer"], c["depth"]) for c in build_space(Net, {}, dimensions).grid()]
    assert grid == [("adam", 2), ("sgd", 3), ("sgd", 4)]


def test_conditions_that_depend_on_each_other_are_refused():
    dimensions = {
        "depth": Range(low=1, high=3, when={"decay": 0}),
        "decay": Choices(choices=[0, 1], when={"depth": 1}),
    }
    with pytest.raises(FieldError, match="depend on each other"):
        build_space(Net, {}, dimensions)


@given(st.integers(0, 50), st.integers(0, 50), st.integers(1, 30))
def test_draws_from_a_stepped_range_are_points_of_its_grid(low, width, step):
    span = Range(low=low / 100, high=(low + width) / 100, step=step / 100)
    space = build_space(Net, {}, {"decay": ValueOrRange(value=7, otherwise=span)})
    grid = list(space.grid())
    assert [c["decay"] for c in grid] == [7, *(k / 100 for k in range(low, low + width + 1, step))]
    for config in space.sample(random.Random(0), 10):
        assert identity(config) in set(map(identity, grid))
        assert space.locate(config) == {"decay": config["decay"]}
