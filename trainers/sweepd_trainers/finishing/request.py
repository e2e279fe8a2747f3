"""What finishing is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sweepd_spaces import Value
from sweepd_spaces.baselines import ALWAYS
from sweepd_spaces.declaration import Selection
from sweepd_trainers.outputs import Outputs
from sweepd_trainers.problem import LearningProblem


@dataclass(frozen=True)
class Entry:
    """One completed trial."""

    number: int
    trainer: str
    params: Mapping[str, Value]
    seed: int
    score: float
    outputs: Outputs
    model: bytes | None = None
    """None if it was not kept: it is trained again if it is needed."""
    confirms: int | None = None
    """The trial that it repeats on another seed."""


@dataclass(frozen=True)
class FinishRequest:
    problem: LearningProblem
    selection: Selection
    metrics: Sequence[str]
    entries: Sequence[Entry]
    """Best first. The first is the run that the ranking chose."""
    auto: bool = False
    """Whether several models may be averaged."""
    refit: bool | None = None
    """Whether to train again on the validation rows too; None for where that is safe and helps."""
    baselines: Sequence[str] = ALWAYS
    defaults: int | None = None
    """The entry that ran the defaults, by its number."""


@dataclass(frozen=True)
class BaselineRun:
    trainer: str
    score: float | None
    """The selection score: the first metric's mean, or the label-free score."""
    outputs: Outputs
    params: Mapping[str, Value] = field(default_factory=dict)


@dataclass(frozen=True)
class Finished:
    model: bytes | None
    outputs: Outputs
    members: list[int]
    """The trials that the model is made of, the weightiest first."""
    refit: bool = False
    baselines: list[BaselineRun] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    defaults: Outputs | None = None
    """Of the defaults alone, refitted if the model was, so that the two can be compared."""
