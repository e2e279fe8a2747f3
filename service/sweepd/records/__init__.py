"""Experiments and trials as they are stored."""

from sweepd.records.cluster import Cluster, TrialResources
from sweepd.records.experiment import (
    ACTIVE,
    ENDED,
    UNFINISHED,
    Estimate,
    ExperimentRecord,
    ExperimentState,
    Tests,
    TestScore,
    TrialRecord,
    TrialState,
    now,
)
from sweepd.records.resolved import Observation, Resolved

__all__ = [
    "ACTIVE",
    "ENDED",
    "UNFINISHED",
    "Cluster",
    "Estimate",
    "ExperimentRecord",
    "ExperimentState",
    "Observation",
    "Resolved",
    "TestScore",
    "Tests",
    "TrialRecord",
    "TrialResources",
    "TrialState",
    "now",
]
