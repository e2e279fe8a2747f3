"""Experiments and their trials."""

from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from sweepd.records import (
    EndingCode,
    ExperimentRecord,
    ExperimentState,
    Role,
    RowCounts,
    TrialState,
)
from sweepd.spec import Budget
from sweepd.views.base import View
from sweepd.views.trainers import plain
from sweepd_spaces import Objective, Value
from sweepd_spaces.declaration import Family, Selection
from sweepd_spaces.metrics import Metric

ORACLE_WARNING = "Chosen with the test labels (oracle), so the test score overstates accuracy."


class SearchedTrainer(View):
    trainer: str
    code_version: str | None
    defaults: dict[str, Value]
    space: dict[str, dict[str, Any]]
    resources: dict[str, float]


class Resolution(View):
    """What a spec comes to on this server."""

    family: Family
    selection: Selection
    objectives: list[Objective]
    metrics: list[Metric]
    """What each objective means."""
    splits: str
    comparison: str
    """Equal only where the same rows train, select and test, under one rule and objective."""
    sizes: RowCounts | None
    tasks: list[str]
    candidates: list[SearchedTrainer]
    """The trainers that are searched. With several, `defaults` and `space` are empty."""
    code_version: str | None
    defaults: dict[str, Value]
    space: dict[str, dict[str, Any]]
    outside_space: dict[str, Value]
    """The defaults that lie outside the spec's space. They run first all the same, and can win."""
    points: int | None
    """The number of configurations, where they can be counted."""
    budget: Budget
    resources: dict[str, float]
    device_note: str | None
    """Why its trials hold no GPU, where the cluster has one."""
    warm_start_trials: int
    warning: str | None

    @staticmethod
    def fields_of(record: ExperimentRecord) -> dict[str, Any]:
        resolved, (first, *others) = record.resolved, record.resolved.candidates
        own_space = record.spec.space is not None and first.runs_defaults
        return dict(resolved) | {
            "metrics": [resolved.metric(objective.metric) for objective in resolved.objectives],
            "candidates": [
                dict(c) | {"space": plain(c.space), "resources": c.resources.by_name()}
                for c in resolved.candidates
            ],
            "tags": record.spec.tags,
            "comparison": record.comparison,
            "code_version": first.code_version,
            "defaults": {} if others else first.defaults,
            "space": plain(resolved.space),
            "outside_space": first.outside(first.defaults) if own_space else {},
            "points": resolved.points,
            "budget": record.budget,
            "resources": first.resources.by_name(),
            "device_note": next(filter(None, (c.device_note for c in resolved.candidates)), None),
            "warm_start_trials": sum(len(c.history) for c in resolved.candidates),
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
    tags: list[str]
    trainer: str
    dataset: str | None
    state: ExperimentState
    reason: str | None
    """Why it ended, or what it waits for."""
    ending: EndingCode | None
    """Why it ended, for programs."""
    results: int
    """How many it has made: one when it first completed, and one for each extension."""
    progress: Progress
    score: float | None
    """That of its latest result, or the best so far if it has none."""
    spec: dict[str, Any]
    submitted_by: str
    created: datetime
    finished: datetime | None


class Trial(View):
    number: int
    trainer: str
    role: Role
    guided: bool
    """Whether the sampler's model chose it, rather than chance or a list."""
    code_version: str | None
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
    worker: dict[str, Any]
    """Where it last ran, and what it used there."""
    started: datetime | None
    finished: datetime | None

    def dashboard_paths(self) -> dict[str, str]:
        """Of its `log` and its `worker` in Ray's dashboard, for as long as Ray keeps them."""
        if not {"node_id", "actor_id", "log"} <= self.worker.keys():
            return {}
        log = urlencode({"nodeId": self.worker["node_id"], "fileName": self.worker["log"]})
        actor = self.worker["actor_id"]
        return {"log": f"/ray/#/logs/viewer?{log}", "worker": f"/ray/#/actors/{actor}"}


class Curve(View):
    trial: int
    steps: list[dict[str, float]]


class Export(View):
    experiment: Experiment
    best: int | None
    trials: list[Trial]
