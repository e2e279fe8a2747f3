"""A data set divided for one experiment. The trial loop holds it; trainers never do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sweepd_spaces import DataProfile
from sweepd_spaces.schema import Column
from sweepd_trainers.contract import Array

Label = bool | int | float | str


def sorted_order(classes: Sequence[Label]) -> list[int]:
    """The positions of `classes`, taken in scikit-learn's order: ascending."""
    return sorted(range(len(classes)), key=lambda i: (isinstance(classes[i], str), classes[i]))


@dataclass(frozen=True)
class RowSet:
    index: Array
    """Positions in `LearningProblem.inputs`."""
    task: Array
    """Positions in `Part.names`."""
    y: Array | None = None
    """Positions in `LearningProblem.classes`; -1 for a class that has no training row."""

    def take(self, rows: Array) -> "RowSet":
        return RowSet(self.index[rows], self.task[rows], None if self.y is None else self.y[rows])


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
    source: Array | None = None
    """With several sources, the index from 0 of each training row's."""
    folds: Array | None = None
    """In cross-validation, the fold of each scored row. Those rows are among `train`, and each
    is scored by the trainer that was fitted without its fold."""
    unlabelled: tuple[str, ...] = ()
    """Domains that have only test rows, which are predicted as of no known task."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.tasks + self.unlabelled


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
    table: tuple[Column, ...] = ()
    """What the columns of `inputs` hold, for the encoder."""
    profile: DataProfile | None = None
    sized: bool = False
    """The spec says how many rows train, so no model may learn from more."""
    domain_column: str | None = None
    positive: int | None = None
    """Of two classes, the position of the one that F1 is of; left out, the last in sorted order."""

    @property
    def task_known(self) -> bool:
        return self.profile is None or self.profile.task_known
