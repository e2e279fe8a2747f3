"""A data set divided for one experiment. The trial loop holds it; trainers never do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sweepd_trainers.contract import Array

Label = int | float | str


@dataclass(frozen=True)
class RowSet:
    index: Array
    """Positions in `LearningProblem.inputs`."""
    task: Array
    """Positions in `Part.tasks`."""
    y: Array | None = None
    """Positions in `LearningProblem.classes`."""

    def task_means(self, values: Array, tasks: Sequence[str]) -> dict[str, float]:
        """The mean of one value a row, for each task that has rows here."""
        masks = {name: self.task == i for i, name in enumerate(tasks)}
        return {name: float(values[mask].mean()) for name, mask in masks.items() if mask.any()}


@dataclass(frozen=True)
class Part:
    """What one trainer is fitted to: all tasks together, or one source and target pair."""

    tasks: tuple[str, ...]
    train: RowSet
    scored: RowSet | None
    """The labelled rows that select: validation rows, or for an oracle the labelled test rows.
    None under label-free selection."""
    test: RowSet
    """The rows to predict at the end. Their labels stay with the service."""
    target: Array | None = None
    """In adaptation, the ascending positions of the target rows."""


@dataclass(frozen=True)
class LearningProblem:
    key: str
    """Equal only for the same data, divided in the same way."""
    inputs_key: str
    """Equal only for the same `inputs`."""
    inputs: Array
    classes: tuple[Label, ...]
    parts: tuple[Part, ...]
    columns: tuple[str, ...] | None = None
    first_index: Literal[0, 1] | None = None
    """For svmlight data, the number that its files give their first feature."""
