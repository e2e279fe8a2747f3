"""What a trainer is given, and what it must do. The loop in `trial` does the rest."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar
from uuid import uuid4

from numpy.typing import NDArray

from sweepd_spaces import Declaration, Params
from sweepd_trainers.cache import Cache

Array = NDArray[Any]
State = dict[str, Array]
Precision = Literal["float32", "bfloat16"]
P = TypeVar("P", bound=Params)


@dataclass(frozen=True)
class Shape:
    """Enough to build a model without its data."""

    row: tuple[int, ...] = ()
    """(features,) or (height, width, 3)."""
    classes: int = 0
    tasks: int = 1


@dataclass(frozen=True)
class TrainingData:
    """All that a trainer may learn from: it has no place for test rows or target labels.

    The arrays are shared between trials and may be read-only.
    """

    x: Array
    """Labelled rows: float32 (rows, features), or uint8 (rows, height, width, 3)."""
    y: Array
    """Class indices from 0. A class may have no row."""
    task: Array
    """Task indices from 0; all 0 in adaptation."""
    target: Array | None = None
    """In adaptation, the unlabelled target rows."""
    key: str = field(default_factory=lambda: uuid4().hex)
    """Equal only for equal data: start cache keys with it."""
    source: Array | None = None
    """In adaptation from several sources, the index from 0 of each labelled row's domain."""
    class_weights: Array | None = None
    """What a row of each class counts for, where the objective asks for more than equal rows.
    Their mean over the labelled rows is 1."""


@dataclass(frozen=True)
class Reuse:
    """What a trainer may gain by preparing for the experiment's other trials."""

    trials: int = 0
    """How many are expected to have this one's values of `Params.shared`."""
    bytes: int = 2**28
    """What each of a trial's trainers can add to the cache, and still find there next time."""


@dataclass(frozen=True)
class Context:
    seed: int = 0
    device: str = "cpu"
    cache: Cache = field(default_factory=Cache)
    reuse: Reuse = Reuse()
    disk_cache: Path | None = None
    """Where this machine's workers share frozen features."""
    weights_folder: Path | None = None
    """The operator's folder of pretrained networks, used in place of the hub."""
    progress: Callable[[str, int, int], None] = lambda phase, done, total: None
    """Told how far a long phase is, by its name and its units done and in all."""


class Trainer(ABC, Generic[P]):
    """One method. Built, then either started and stepped, or loaded from its weights."""

    data: TrainingData

    def __init__(self, params: P, shape: Shape, context: Context) -> None:
        self.params = params
        self.shape = shape
        self.context = context

    def start(self, data: TrainingData) -> None:
        """Prepare to train. A standalone trainer, which takes no data set, is not started."""
        self.data = data

    @abstractmethod
    def step(self) -> Mapping[str, float]:
        """Do one epoch or one solve, and return the declared metrics."""

    def predict(self, x: Array, task: Array | None = None) -> Array:
        """Class scores (rows, classes), each row's independent of the other rows.

        In adaptation the rows are of the target domain. `task` is None where it is not known.
        """
        raise NotImplementedError(f"{type(self).__name__} does not predict")

    def predict_target(self) -> Array:
        """`predict` on the target rows. A transductive method already has the answer."""
        assert self.data.target is not None
        return self.predict(self.data.target)

    def embed(self, x: Array, task: Array | None = None) -> Array:
        """The learned representation of the rows, for pictures."""
        return self.predict(x, task)

    def weights(self) -> State:
        """All that `predict` needs, as arrays that later steps do not alter."""
        return {}

    def load_weights(self, weights: State) -> None:
        """Undo `weights`, on a trainer that may never have been started."""

    def progress(self) -> State | None:
        """What training needs beside the weights to go on; None if it must start again."""
        return None

    def load_progress(self, progress: State) -> None:
        """Undo `progress`, after `start` and `load_weights`."""

    def notes(self) -> dict[str, str]:
        """Choices that the trainer made by itself and that the result should report."""
        return {}


def build(declaration: Declaration, params: Params, shape: Shape, context: Context) -> Trainer[Any]:
    return pkgutil.resolve_name(declaration.implementation)(params, shape, context)
