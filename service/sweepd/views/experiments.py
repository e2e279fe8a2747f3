"""Experiments and their trials."""

from datetime import datetime
from typing import Any

from sweepd.records import (
    ExperimentRecord,
    ExperimentState,
    TrialState,
)
from sweepd.spec import Budget
from sweepd.views.base import View
from sweepd.views.trainers import plain
from sweepd_spaces import Objective, Value
from sweepd_spaces.declaration import Selection

ORACLE_WARNING = "Chosen with the test labels (oracle), so the test score overstates accuracy."


class Resolution(View):
    """What a spec comes to on this server."""

    selection: Selection
    objectives: list[Objective]
    splits: str
    tasks: list[str]
    defaults: dict[str, Value]
    space: dict[str, dict[str, Any]]
    points: int | None
    """The number of configurations, where they can be counted."""
    budget: Budget
    resources: dict[str, float]
    warm_start_trials: int
    warning: str | None

    @staticmethod
    def fields_of(record: ExperimentRecord) -> dict[str, Any]:
        resolved = record.resolved
        return dict(resolved) | {
            "space": plain(resolved.space),
            "budget": record.budget,
            "resources": resolved.resources._asdict(),
            "warm_start_trials": len(resolved.history),
            "warning": ORACLE_WARNING if resolved.selection == "oracle" else None,
        }


class DryRun(Resolution):
    samples: list[dict[str, Value]]


class Progress(View):
    done: int
    total: int | None
    """Null where only time limits the search."""
    trials: dict[TrialState, int]
    seconds: float
    seconds_left: float | None
    """An estimate."""


class Experiment(Resolution):
    id: str
    name: str
    trainer: str
    dataset: str | None
    state: ExperimentState
    reason: str | None
    """Why it ended, or what it waits for."""
    progress: Progress
    score: float | None
    """The best so far."""
    spec: dict[str, Any]
    submitted_by: str
    created: datetime
    finished: datetime | None


class Trial(View):
    number: int
    state: TrialState
    """Only `completed` trials ran to their end; `stopped` ones were stopped early."""
    params: dict[str, Value]
    metrics: dict[str, float]
    """All from the trial's best step."""
    seed: int
    confirms: int | None
    """The trial whose configuration this one re-runs on a fresh seed."""
    steps: int
    seconds: float
    reason: str | None
    notes: dict[str, str]
    started: datetime | None
    finished: datetime | None


class Curve(View):
    trial: int
    steps: list[dict[str, float]]


class Export(View):
    experiment: Experiment
    best: int | None
    trials: list[Trial]
