"""Divides a data set for adaptation: a labelled source and a target, once or for every pair."""

from itertools import permutations

import numpy as np

from sweepd.data.dataset import Dataset
from sweepd.data.limits import MAX_PAIRED_ROWS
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
from sweepd.data.splits.sampling import Divider, resolve
from sweepd.spec.data import DataSpec
from sweepd_spaces.declaration import Selection
from sweepd_spaces.strict import FieldError
from sweepd_trainers.contract import Array


def divide(dataset: Dataset, spec: DataSpec, selection: Selection | None) -> Division:
    if spec.tasks or spec.task_labels != "given":
        field = "tasks" if spec.tasks else "task_labels"
        message = "this is for multi-task trainers; adaptation takes `source` and `target`"
        raise FieldError(f"data.{field}", getattr(spec, field), message)
    pairs = _pairs(dataset, spec)
    if selection is None:
        labelled = all(len(_set_apart(dataset, target)) for _, target in pairs.values())
        selection = "validation" if labelled or spec.validation_size else "label-free"
    if spec.validation_size and selection != "validation":
        message = f"{selection} selection uses no validation rows; leave one of the two out"
        raise FieldError("data.validation_size", spec.validation_size, message)
    parts, chosen_on, tested_on = [], {}, {}
    for name, (source, target) in pairs.items():
        pair = _Pair(dataset, spec, source, target)
        parts.append([pair.rows(name, selection)])
        chosen_on[name], tested_on[name] = pair.chosen_on, pair.tested_on
    description = f"Selection uses {by_task(chosen_on)}; the test rows are {by_task(tested_on)}."
    return Division(selection, parts, description)


def _pairs(dataset: Dataset, spec: DataSpec) -> dict[str, tuple[str, str]]:
    names = list(dataset.domains)
    if len(names) < 2:
        message = "adaptation needs two domains and this has one; add a target, or use epi-conmtl"
        raise FieldError("data.dataset", spec.dataset, message)
    if spec.pairs:
        if spec.source or spec.target:
            raise FieldError("data.pairs", "all", "give either `pairs` or `source` and `target`")
        sources = trainable(dataset)
        check_domain(dataset, "data.pairs", (sources or names)[0], labelled=True)
        if dataset.manifest.rows * (len(names) - 1) > MAX_PAIRED_ROWS:
            message = f"the pairs hold over {MAX_PAIRED_ROWS:,} rows; give `source` and `target`"
            raise FieldError("data.pairs", "all", message)
        return {f"{s}->{t}": (s, t) for s, t in permutations(names, 2) if s in sources}
    source, target = spec.source, spec.target
    for field, name in {"source": source, "target": target}.items():
        if name is not None:
            check_domain(dataset, f"data.{field}", name, labelled=False)
    if len(names) == 2:
        other = dict(zip(names, reversed(names), strict=True))
        if source is None and target is None and set(names) == {"source", "target"}:
            source = "source"
        source, target = source or other.get(target or ""), target or other.get(source or "")
    if source is None or target is None:
        raise FieldError(
            "data.source" if source is None else "data.target",
            None,
            f"give `source` and `target` from {', '.join(names)}, or `pairs: all`",
        )
    if source == target:
        raise FieldError("data.target", target, "the target must be another domain than the source")
    check_domain(dataset, "data.source", source, labelled=True)
    return {target: (source, target)}


def _set_apart(dataset: Dataset, target: str) -> Array:
    """The target's rows that the user labelled so as to select on them."""
    if len(given := dataset.labelled(dataset.rows(target, "val"))):
        return given
    rows = dataset.rows(target, "all", "train", "test")
    partly = len(dataset.labelled(rows)) < len(rows)
    return dataset.labelled(pool(dataset, target)) if partly else rows[:0]


class _Pair:
    def __init__(self, dataset: Dataset, spec: DataSpec, source: str, target: str) -> None:
        self.dataset, self.spec, self.source, self.target = dataset, spec, source, target
        self.divider = Divider(dataset, spec.seed)
        self.train = dataset.labelled(pool(dataset, source))
        self.source_size = len(self.train)
        self.seen = pool(dataset, target)
        self.test = dataset.rows(target, "test")
        self.tested_on = "the target's test split"
        self.chosen_on = "no target label"
        # The trainer adapts to the rows that it is to predict, unless it was given others.
        if not (len(self.test) and len(self.seen)):
            self.seen = dataset.rows(target)
        if not len(self.test):
            self.test, self.tested_on = pool(dataset, target), "all the target's rows"

    def rows(self, name: str, selection: Selection) -> TaskRows:
        scored = None
        if selection == "oracle":
            scored = oracle_rows(self.dataset, self.target, self.test)
            self.chosen_on = ORACLE
        elif selection == "validation":
            scored = self._validation()
        if not len(self.test):
            message = f"domain {self.target!r} has no rows to predict beside its validation rows"
            if size := self.spec.validation_size:
                raise FieldError("data.validation_size", size, f"{message}; ask for fewer")
            raise FieldError("data.target", self.target, f"{message}; upload them with no split")
        if size := self.spec.train_size:
            what = f"labelled training rows in domain {self.source!r}"
            base = self.source_size if isinstance(size, float) and size <= 1 else len(self.train)
            count = min(resolve("data.train_size", size, base, what), len(self.train))
            self.train = self.divider.sample(self.source, self.train, count)
        return TaskRows(name, self.train, scored, self.test, self.seen)

    def _validation(self) -> Array:
        dataset, size = self.dataset, self.spec.validation_size
        if len(given := dataset.labelled(dataset.rows(self.target, "val"))):
            self.chosen_on = "the target's validation split"
            return self.divider.sample(self.target, given, self._count(self.target, given, 1.0))
        scored = _set_apart(dataset, self.target)
        labelled = dataset.labelled(pool(dataset, self.target))
        if size and len(labelled):
            count = self._count(self.target, labelled, 1.0)
            _, scored, _ = self.divider.divide(self.target, labelled, 0, count, test=False)
            self.chosen_on = "labelled rows held out of the target"
        elif len(scored):
            self.chosen_on = "the target's labelled rows"
            if len(scored) == len(self.seen):  # only the test split is unlabelled
                self.seen = dataset.rows(self.target)
        else:
            return self._source_validation()
        if "test" not in dataset.domains[self.target].splits:
            self.test, self.tested_on = np.setdiff1d(self.test, scored), "the target's other rows"
        return scored

    def _source_validation(self) -> Array:
        self.chosen_on = "rows held out of the source, which may say little about the target"
        if len(given := self.dataset.labelled(self.dataset.rows(self.source, "val"))):
            return self.divider.sample(self.source, given, self._count(self.source, given, 1.0))
        count = self._count(self.source, self.train, HELD_OUT)
        self.train, scored, _ = self.divider.divide(
            self.source, self.train, len(self.train) - count, count, test=False
        )
        if not (len(self.train) and len(scored)):
            raise FieldError(
                "selection",
                "validation",
                f"domain {self.source!r} has too few distinct rows to hold {count:,} out; "
                "lower `validation_size`, or use label-free",
            )
        return scored

    def _count(self, domain: str, rows: Array, default: float) -> int:
        what = f"labelled rows to validate on in domain {domain!r}"
        return resolve(
            "data.validation_size", self.spec.validation_size or default, len(rows), what
        )
