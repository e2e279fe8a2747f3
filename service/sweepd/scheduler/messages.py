"""What the dispatcher and a trial's worker tell each other."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sweepd.records import TrialState
from sweepd_spaces import Objective, Value
from sweepd_spaces.declaration import Selection


@dataclass(frozen=True)
class WorkerSettings:
    """The operator's settings for workers."""

    version: str
    cache_bytes: int
    disk_cache: Path | None
    """None on a cluster, whose workers each use their own user's cache folder."""
    weights_folder: Path | None


@dataclass(frozen=True)
class SharedProblem:
    """A problem in Ray's object store. Experiments on one data set share its `inputs`."""

    key: str
    division: Any
    inputs: Any


@dataclass(frozen=True, repr=False)
class Assignment:
    label: str
    trainer: str
    params: dict[str, Value]
    defaults: dict[str, Value]
    seed: int
    selection: Selection
    objective: Objective
    problem: SharedProblem | None
    threads: int
    export_below: float
    """Hand over the model only if the trial's cost is under this, so that it may be kept."""
    checkpoint: bytes | None
    timed: bool
    """Report once loaded, so that imports and data do not count against the time limit."""


@dataclass(repr=False)  # Tune formats each result for its debug log, models and all.
class Report:
    """Sent after each step."""

    metrics: dict[str, float] = field(default_factory=dict)
    best: dict[str, float] = field(default_factory=dict)
    ending: TrialState | None = None
    reason: str | None = None
    log: str = ""
    notes: dict[str, str] = field(default_factory=dict)
    checkpoint: bytes | None = None
    model: bytes | None = None
    predictions: bytes | None = None
    retire: bool = False
    """The worker is not fit for another trial."""
