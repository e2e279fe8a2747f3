"""An experiment as its user writes it."""

from sweepd.spec.data import DataSpec
from sweepd.spec.experiment import (
    Budget,
    Confirm,
    Extension,
    Resources,
    Sampler,
    Search,
    Seconds,
    Spec,
    Stopping,
    Text,
)

__all__ = [
    "Budget",
    "Confirm",
    "DataSpec",
    "Extension",
    "Resources",
    "Sampler",
    "Search",
    "Seconds",
    "Spec",
    "Stopping",
    "Text",
]
