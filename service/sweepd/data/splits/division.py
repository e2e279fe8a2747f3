"""What the two families' ways of dividing a data set have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

from sweepd.data.dataset import Dataset
from sweepd_spaces.declaration import Selection
from sweepd_spaces.strict import FieldError, unknown
from sweepd_trainers.contract import Array

ORACLE = "the test labels themselves (an oracle, so the score is optimistic)"
HELD_OUT = 0.2
"""The share of a domain's labelled rows in each split that the user did not size."""


@dataclass(frozen=True)
class TaskRows:
    """Positions in the data set, for one task or one pair of domains."""

    name: str
    train: Array
    scored: Array | None
    test: Array
    target: Array | None = None
    source: Array | None = None
    """With several sources, the index of each training row's."""
    folds: Array | None = None
    """In cross-validation, the fold of each scored row."""
    told: Array | None = None
    """The task that the trainer is told for each training row, if not this one."""


@dataclass(frozen=True)
class Division:
    selection: Selection
    parts: list[list[TaskRows]]
    """Pairs that have the same rows on a side share one array. Tasks that are only predicted are
    last in their part, and their `scored` is None."""
    description: str
    sized: bool = False


def pool(dataset: Dataset, domain: str) -> Array:
    """The rows that the user kept for neither validation nor test."""
    return dataset.rows(domain, "all", "train")


def check_domain(dataset: Dataset, field: str, name: str, labelled: bool) -> None:
    if name not in dataset.domains:
        raise FieldError(field, name, unknown("domain", name, dataset.domains))
    if labelled and not len(dataset.labelled(pool(dataset, name))):
        usable = trainable(dataset)
        fix = f"use {', '.join(usable)}" if usable else "upload labelled rows with no split"
        raise FieldError(field, name, f"domain {name!r} has no labelled training rows; {fix}")


def trainable(dataset: Dataset) -> list[str]:
    return [name for name in dataset.domains if len(dataset.labelled(pool(dataset, name)))]


def oracle_rows(dataset: Dataset, domain: str, test: Array) -> Array:
    if not len(labelled := dataset.labelled(test)):
        raise FieldError(
            "selection",
            "oracle",
            f"an oracle selects on test labels, and domain {domain!r} has none; "
            "leave `selection` out",
        )
    return labelled


def by_task(origins: dict[str, str]) -> str:
    """One phrase for where rows came from, naming the tasks only where they differ."""
    tasks: dict[str, list[str]] = {}
    for task, origin in origins.items():
        tasks.setdefault(origin, []).append(task)
    if len(tasks) == 1:
        return next(iter(tasks))
    return " or ".join(f"{origin} ({listed(names)})" for origin, names in tasks.items())


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" * (len(names) > most))
