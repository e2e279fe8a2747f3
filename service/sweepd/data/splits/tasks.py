"""Divides a data set for multi-task learning: each domain is a task."""

import numpy as np

from sweepd.data.dataset import Dataset
from sweepd.data.splits.division import (
    HELD_OUT,
    ORACLE,
    Division,
    TaskRows,
    by_task,
    check_domain,
    oracle_rows,
    pool,
    trainable,
)
from sweepd.data.splits.sampling import TRAIN, Divider, resolve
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
    wanted = spec.tasks or trainable(dataset) or list(dataset.domains)
    for name in wanted:
        check_domain(dataset, "data.tasks", name, labelled=True)
    names = [name for name in dataset.domains if name in wanted]
    given = {n: (dataset.labelled(dataset.rows(n, "val")), dataset.rows(n, "test")) for n in names}
    divider, tasks = Divider(dataset, spec.seed), {}
    # The user's own splits first: ours can then keep clear of their training rows.
    for name in sorted(names, key=lambda n: sum(not len(rows) for rows in given[n])):
        train, scored, test = _split(dataset, spec, divider, name, *given[name])
        if selection == "oracle":
            scored = oracle_rows(dataset, name, test)
        tasks[name] = TaskRows(name, train, scored, test)

    chosen_on = by_task(
        {n: "the given validation split" if len(given[n][0]) else _MADE for n in names}
    )
    if selection == "oracle":
        chosen_on = ORACLE
    made = "the rows left out of training and validation"
    tested_on = by_task({n: "the given test split" if len(given[n][1]) else made for n in names})
    description = f"Selection uses {chosen_on}; the test rows are {tested_on}"
    if not spec.tasks and (unused := [name for name in dataset.domains if name not in names]):
        description += f"; left out for want of labels: {', '.join(unused)}"
    return Division(selection or "validation", [[tasks[n] for n in names]], f"{description}.")


def _split(
    dataset: Dataset, spec: DataSpec, divider: Divider, name: str, validation: Array, test: Array
) -> tuple[Array, Array, Array]:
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
        return train, validation, test
    train = rows[:0]
    if train_count > 0 and train_count + validation_count + make_test <= len(rows):
        train, held_out, rest = divider.divide(name, rows, train_count, validation_count, make_test)
        validation = held_out if make_validation else validation
        test = np.union1d(rest, np.setdiff1d(everything, rows)) if make_test else test
    if not (len(train) and len(validation) and len(test)):
        field = next((f for f in ("train_size", "validation_size") if getattr(spec, f)), "dataset")
        fix = "add rows" if field == "dataset" else "ask for fewer"
        raise FieldError(
            f"data.{field}",
            getattr(spec, field),
            f"task {name!r} has {len(np.unique(dataset.groups[rows])):,} distinct labelled rows, "
            f"too few for training, validation and test rows; {fix}, or upload val and test splits",
        )
    return train, validation, test
