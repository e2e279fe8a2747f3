"""What the scheduler and a worker tell each other."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from sweepd.records import Result, TrialState
from sweepd_spaces import Objective, Value
from sweepd_spaces.declaration import Selection
from sweepd_trainers.active.pool import TargetLabels
from sweepd_trainers.cache import Cache
from sweepd_trainers.problem import Label, LearningProblem

CHECKPOINT_BYTES_A_SECOND = 20 * 2**20
"""A checkpoint follows a step once a second of work, or more for a large one, is at stake."""


@dataclass(frozen=True)
class WorkerSettings:
    """The operator's settings for workers."""

    version: str
    cache_bytes: int
    disk_cache: Path | None
    """None on a cluster, whose workers each use their own user's cache folder."""
    weights_folder: Path | None


class SharedProblem(Protocol):
    """A problem where any worker can fetch it."""

    def fetch(self, cache: Cache) -> LearningProblem: ...


class SharedCode(Protocol):
    """A script's files where any worker can fetch them."""

    def fetch(self) -> bytes: ...

    def python(self) -> str:
        """On a worker: the interpreter that has the script's packages."""


@dataclass(frozen=True, repr=False)
class Job:
    experiment: str
    name: str
    """Unique, and fit for a file's name."""
    label: str
    problem: SharedProblem | None
    selection: Selection
    metrics: list[str]
    threads: int = field(default=1, kw_only=True)
    code_versions: dict[str, str | None]
    """Of each trainer that it may run."""


@dataclass(frozen=True, repr=False)
class TrialJob(Job):
    trainer: str
    params: dict[str, Value]
    defaults: dict[str, Value]
    seed: int
    objective: Objective
    model_up_to: float
    """Hand over the model only if the trial's cost is at most this, so that it may be kept."""
    outputs_up_to: float
    checkpoint: bytes | None
    timed: bool
    """Report once loaded, so that imports and data do not count against the time limit."""
    repeats: int = field(default=0, kw_only=True)
    """How many other trials are expected to have its values of `Params.shared`."""


@dataclass(frozen=True, repr=False)
class ScriptJob(TrialJob):
    code: SharedCode
    command: list[str]
    objectives: list[Objective]


@dataclass(frozen=True, repr=False)
class LabelsJob:
    """What a result needs beside, once the user has labelled target rows."""

    labels: TargetLabels
    classes: list[Label]
    """Those that the labels name."""
    slow: set[int]
    """The runs that would take long to train again."""
    defaults: dict[str, int]
    """The run that stands for each trainer's defaults."""


@dataclass(frozen=True, repr=False)
class ResultJob(Job):
    """Make the final model and the baselines, and only then test them."""

    draft: Result
    """The choice, as yet untested."""
    entries: list[Any]
    """The `finishing.Entry` of each run that is kept, the chosen one first."""
    defaults: int | None
    """The run that stands for the defaults."""
    seeds: dict[int, list[int]]
    """For the chosen run and for that one, the runs that confirm the same configuration."""
    auto: bool
    refit: bool | None
    baselines: list[str]
    truth: Any
    labels: LabelsJob | None = None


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
    outputs: bytes | None = None
    result: Result | None = None
    usage: dict[str, Any] = field(default_factory=dict)
    out_of_gpu_memory: bool = False
    retire: bool = False
    """The worker is not fit for another job."""
