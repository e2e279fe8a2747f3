"""Cross-validation: when it is worth its cost, and which fold each row is in."""

import numpy as np

from sweepd.data.dataset import Dataset
from sweepd.spec.data import DataSpec
from sweepd_spaces.declaration import Selection
from sweepd_spaces.strict import FieldError
from sweepd_trainers.contract import Array

NEVER = -1
"""The fold of a row that always trains, and so is never scored."""
SMALL = 1500
"""Rows, under which a fifth of them measures an accuracy no closer than about 5 points."""
TINY = 300
"""Rows, under which a fit is cheap and a third of them too many to go without."""
FEW_GROUPS = 100
"""Under which one split is as noisy, however many rows they hold."""


def fold_count(dataset: Dataset, spec: DataSpec, rows: Array) -> int:
    """How many folds the labelled `rows` get in place of one validation split; 1 for none."""
    if spec.folds:
        return spec.folds
    # Sizes are a protocol to keep, and a network on images costs too much to train thrice.
    if spec.train_size or spec.validation_size or dataset.manifest.kind != "features":
        return 1
    large = len(rows) >= SMALL
    if large and (len(rows) >= 4 * SMALL or len(np.unique(dataset.groups[rows])) >= FEW_GROUPS):
        return 1
    return 5 if len(rows) < TINY else 3


def check_folds(spec: DataSpec, selection: Selection) -> None:
    if (spec.folds or 1) == 1:
        return
    if selection != "validation":
        message = f"{selection} selection uses no validation rows; leave one of the two out"
        raise FieldError("data.folds", spec.folds, message)
    if spec.validation_size:
        message = "cross-validation scores every row; leave out `folds` or `validation_size`"
        raise FieldError("data.folds", spec.folds, message)


def deal(dataset: Dataset, spec: DataSpec, tasks: list[Array], count: int) -> list[Array] | None:
    """The fold of each task's labelled rows: whole groups, spread evenly by task and class.

    Every fold leaves each task a training row, and two classes. None if the rows are too few.
    """
    rows = np.concatenate(tasks)
    task = np.repeat(np.arange(len(tasks)), [len(each) for each in tasks])
    _, first, group, sizes = np.unique(
        dataset.groups[rows], return_index=True, return_inverse=True, return_counts=True
    )
    # Neither the groups' nor the classes' numbers may matter: other rows and spelling set them.
    _, seen, y = np.unique(dataset.labels[rows], return_index=True, return_inverse=True)
    chance = np.random.default_rng([spec.seed, count]).random(len(rows))[first]
    fold = np.empty(len(first), int)
    fold[np.lexsort((chance, -sizes, seen[y][first], task[first]))] = np.arange(len(first)) % count
    for i in range(len(tasks)):
        if len(np.unique(fold[group[task == i]])) == 1:
            fold[group[task == i]] = NEVER
    folds = fold[group]
    if all((folds == k).any() and len(np.unique(y[folds != k])) > 1 for k in range(count)):
        return [folds[task == i] for i in range(len(tasks))]
    if spec.folds:
        message = f"{len(first):,} distinct labelled rows or groups are too few for {count} folds"
        raise FieldError("data.folds", spec.folds, f"{message}; ask for fewer")
    return None
