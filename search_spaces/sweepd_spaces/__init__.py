"""What can be tuned: ranges, each trainer's parameters, and the catalog of trainers."""

from sweepd_spaces.declaration import Declaration, Objective
from sweepd_spaces.params import Params, hyper
from sweepd_spaces.profile import DataProfile
from sweepd_spaces.ranges import Choices, Dimension, Range, Value, ValueOrRange

__all__ = [
    "Choices",
    "DataProfile",
    "Declaration",
    "Dimension",
    "Objective",
    "Params",
    "Range",
    "Value",
    "ValueOrRange",
    "hyper",
]
