"""Divides a data set for multi-task learning: each domain is a task."""

from dataclasses import replace

import numpy as np

from sweepd.data.dataset import Dataset
from sweepd.data.splits.division import (
    HELD_OUT,
    ORACLE,
    Division,
    TaskRows,
    by_task,
    check_domain,
    listed,
    oracle_rows,
    pool,
    trainable,
)
from sweepd.data.splits.folds import NEVER, check_folds, deal, fold_count
from sweepd.data.splits.sampling import TRAIN, VALIDATION, Divider, resolve
from sweepd.spec.data import DataSpec
from sweepd_spaces.declaration import Selection
from sweepd_spaces.strict import FieldError
from sweepd_trainers.contract import Array

SMALL_VALIDATION = 0.1
"""The share for validation where `train_size` is given and the rest is the test split."""
_MADE = "a stratified share of the labelled rows"


def divide(dataset: Dataset, spec: DataSpec, selection: Selection | None) -> Division:
    for field in ("source", "target", "pairs"):
        if value := getattr(spec, field):
            message = "this is for adaptation; a multi-task trainer takes `tasks`, or all domains"
            raise FieldError(f"data.{field}", value, message)
    if selection == "label-free":
        message = "label-free selection is for adaptation; multi-task trainers use validation"
        raise FieldError("selection", selection, message)
    check_folds(spec, selection := selection or "validation")
    wanted = spec.tasks or list(dataset.domains)
    for name in wanted:
        check_domain(dataset, "data.tasks", name, labelled=False)
    if not (names := [name for name in trainable(dataset) if name in wanted]):
        check_domain(dataset, "data.tasks", wanted[0], labelled=True)
    given = {n: (dataset.labelled(dataset.rows(n, "val")), dataset.rows(n, "test")) for n in names}
    divider = Divider(dataset, spec.seed)
    if dataset.manifest.group_column:
        for validation, _ in given.values():
            divider.place(validation, VALIDATION)
    # The user's own splits first: ours can then keep clear of their training rows.
    order = sorted(names, key=lambda n: sum(not len(rows) for rows in given[n]))
    divided = {name: _split(dataset, spec, divider, name, *given[name]) for name in order}
    tasks = [divided[name] for name in names]
    _check_enough(dataset, spec, tasks)

    chosen_on = by_task(
        {n: "the given validation split" if len(given[n][0]) else _MADE for n in names}
    )
    if selection == "oracle":
        chosen_on = ORACLE
        tasks = [
            replace(t, scored=oracle_rows(dataset, t.name, t.test) if len(t.test) else t.test)
            for t in tasks
        ]
    elif spec.folds or not any(len(validation) for validation, _ in given.values()):
        tasks, count = _cross_validated(dataset, spec, tasks)
        chosen_on = f"{count}-fold cross-validation" if count > 1 else chosen_on
    if spec.task_labels == "random":
        tasks = _told_at_random(tasks, spec.seed)

    made = "the rows left out of training and validation"
    tested_on = by_task({n: "the given test split" if len(given[n][1]) else made for n in names})
    description = f"Selection uses {chosen_on}; the test rows are {tested_on}"
    if untested := [task.name for task in tasks if not len(task.test)]:
        description += f"; too small to have test rows: {listed(untested)}"
    if unlabelled := [name for name in dataset.domains if name in wanted and name not in names]:
        description += f"; only predicted, for want of training labels: {listed(unlabelled)}"
    tasks += [TaskRows(name, np.arange(0), None, dataset.rows(name)) for name in unlabelled]
    return Division(selection, [tasks], f"{description}.", sized=bool(spec.train_size))


def _split(
    dataset: Dataset, spec: DataSpec, divider: Divider, name: str, validation: Array, test: Array
) -> TaskRows:
    everything = pool(dataset, name)
    rows = dataset.labelled(everything)

    def count(field: str, default: float, among: Array) -> int:
        what = f"labelled {'training' if among is rows else 'validation'} rows in task {name!r}"
        return resolve(f"data.{field}", getattr(spec, field) or default, len(among), what)

    make_validation, make_test = not len(validation), not len(test)
    train_count, validation_count = count("train_size", 1.0, rows), 0
    if make_validation:
        share = SMALL_VALIDATION if spec.train_size and make_test else HELD_OUT
        validation_count = count("validation_size", share, rows)
        if spec.train_size and not spec.validation_size:
            room = (len(rows) - train_count) // (1 + make_test)
            validation_count = max(1, min(validation_count, room))
    else:
        validation = divider.sample(name, validation, count("validation_size", 1.0, validation))
    if not spec.train_size:
        train_count -= validation_count + make_test * max(1, round(HELD_OUT * len(rows)))

    if not (make_validation or make_test):
        train = divider.sample(name, rows, train_count)
        divider.place(train, TRAIN)
        return TaskRows(name, train, validation, test)
    if train_count > 0 and train_count + validation_count + make_test <= len(rows):
        train, held_out, rest = divider.divide(name, rows, train_count, validation_count, make_test)
    elif len(rows) > 4 or any(isinstance(n, int) for n in (spec.train_size, spec.validation_size)):
        raise _too_few(dataset, spec, name)
    else:
        train, held_out, rest = divider.divide(name, rows, len(rows), 0, test=False)
    if make_test:
        test = np.union1d(rest, np.setdiff1d(everything, rows))
    return TaskRows(name, train, held_out if make_validation else validation, test)


def _check_enough(dataset: Dataset, spec: DataSpec, tasks: list[TaskRows]) -> None:
    """A tiny task may lack a side, so long as some task has each."""
    for side in ("train", "scored", "test"):
        if not any(len(getattr(task, side)) for task in tasks):
            raise _too_few(dataset, spec, tasks[0].name)


def _too_few(dataset: Dataset, spec: DataSpec, name: str) -> FieldError:
    field = next((f for f in ("train_size", "validation_size") if getattr(spec, f)), "dataset")
    fix = "add rows" if field == "dataset" else "ask for fewer"
    distinct = len(np.unique(dataset.groups[dataset.labelled(pool(dataset, name))]))
    return FieldError(
        f"data.{field}",
        getattr(spec, field),
        f"task {name!r} has {distinct:,} distinct labelled rows or groups, too few for training, "
        f"validation and test rows; {fix}, or upload val and test splits",
    )


def _cross_validated(
    dataset: Dataset, spec: DataSpec, tasks: list[TaskRows]
) -> tuple[list[TaskRows], int]:
    """The test rows stay; the validation rows join the training rows, unless those are sized."""
    rows = [
        task.train
        if spec.train_size or task.scored is None
        else np.union1d(task.train, task.scored)
        for task in tasks
    ]
    count = fold_count(dataset, spec, np.concatenate(rows))
    if count == 1 or (dealt := deal(dataset, spec, rows, count)) is None:
        return tasks, 1
    return [
        replace(task, train=train, scored=train[folds != NEVER], folds=folds[folds != NEVER])
        for task, train, folds in zip(tasks, rows, dealt, strict=True)
    ], count


def _told_at_random(tasks: list[TaskRows], seed: int) -> list[TaskRows]:
    sizes = [len(task.train) for task in tasks]
    told = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(tasks)), sizes))
    each = np.split(told, np.cumsum(sizes)[:-1])
    return [replace(task, told=own) for task, own in zip(tasks, each, strict=True)]
