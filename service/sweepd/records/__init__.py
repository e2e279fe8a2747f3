"""Experiments and trials as they are stored."""

from sweepd.records.cluster import Cluster, TrialResources
from sweepd.records.experiment import (
    ACTIVE,
    ENDED,
    Ending,
    EndingCode,
    ExperimentRecord,
    ExperimentState,
    now,
)
from sweepd.records.label import LabelRecord
from sweepd.records.resolved import Candidate, Observation, Resolved, RowCounts
from sweepd.records.result import (
    AccuracyEstimate,
    Baseline,
    ClassScore,
    Confusion,
    Estimate,
    Result,
    TestScore,
)
from sweepd.records.trial import UNFINISHED, Role, TrialRecord, TrialState

__all__ = [
    "ACTIVE",
    "ENDED",
    "UNFINISHED",
    "AccuracyEstimate",
    "Baseline",
    "Candidate",
    "ClassScore",
    "Cluster",
    "Confusion",
    "Ending",
    "EndingCode",
    "Estimate",
    "ExperimentRecord",
    "ExperimentState",
    "LabelRecord",
    "Observation",
    "Resolved",
    "Result",
    "Role",
    "RowCounts",
    "TestScore",
    "TrialRecord",
    "TrialResources",
    "TrialState",
    "now",
]
