"""An experiment as its user writes it."""

from sweepd.spec.data import DataSpec
from sweepd.spec.experiment import (
    AUTO,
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
    "AUTO",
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
