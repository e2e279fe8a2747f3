"""Divides a data set for adaptation: labelled sources and a target, once or for every pair."""

from functools import cache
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
    listed,
    oracle_rows,
    pool,
    trainable,
)
from sweepd.data.splits.folds import NEVER, check_folds, deal, fold_count
from sweepd.data.splits.sampling import Divider, resolve
from sweepd.spec.data import DataSpec
from sweepd_spaces.declaration import Selection
from sweepd_spaces.strict import FieldError
from sweepd_trainers.contract import Array

MAX_PAIRED_SCORES = 100_000_000
"""The target rows of all the pairs times the classes: what one trial's outputs hold."""
FEW_LABELS = 0.25
"""The labelled share of a domain's rows up to which it is taken for a target."""

Sources = tuple[str, ...]


def divide(dataset: Dataset, spec: DataSpec, selection: Selection | None) -> Division:
    if field := spec.multitask_key:
        message = "this is for multi-task trainers; adaptation takes `source` and `target`"
        raise FieldError(f"data.{field}", getattr(spec, field), message)
    pairs = _pairs(dataset, spec)
    names = dict.fromkeys(target for _, target in pairs.values())
    if selection is None:
        labelled = all(len(_set_apart(dataset, target)) for target in names)
        asked = spec.validation_size or (spec.folds or 1) > 1
        selection = "validation" if labelled or asked else "label-free"
    if spec.validation_size and selection != "validation":
        message = f"{selection} selection uses no validation rows; leave one of the two out"
        raise FieldError("data.validation_size", spec.validation_size, message)
    check_folds(spec, selection)
    # Each side is divided once, however many pairs it is in.
    targets = {name: _Target(dataset, spec, name, selection) for name in names}
    source_side = cache(lambda sources, selects: _Source(dataset, spec, sources, selects))
    parts, chosen_on, tested_on = [], {}, {}
    for name, (sources, target_name) in pairs.items():
        target = targets[target_name]
        selects = selection == "validation" and target.scored is None
        source = source_side(sources, selects)
        scored, chosen_on[name] = (
            (source.scored, source.chosen_on) if selects else (target.scored, target.chosen_on)
        )
        sides = source.train, scored, target.test, target.seen
        parts.append([TaskRows(name, *sides, source.domain, source.folds)])
        tested_on[name] = target.tested_on
    description = f"Selection uses {by_task(chosen_on)}; the test rows are {by_task(tested_on)}"
    if not spec.pairs and len(dataset.domains) > 2:
        description += f"; the source is {listed(sources)}"
    return Division(selection, parts, f"{description}.", sized=bool(spec.train_size))


def evident_target(dataset: Dataset) -> str | None:
    """The domain that is named as the target, or the only one that has no labels or few."""
    if {"source", "target"} <= dataset.domains.keys():
        return "target"

    def few(name: str) -> bool:
        rows = pool(dataset, name)
        return len(dataset.labelled(rows)) <= FEW_LABELS * len(rows)

    found = [name for name in dataset.domains if few(name)]
    return found[0] if len(found) == 1 and len(dataset.domains) > 1 else None


def _pairs(dataset: Dataset, spec: DataSpec) -> dict[str, tuple[Sources, str]]:
    names = list(dataset.domains)
    if len(names) < 2:
        message = "adaptation needs two domains and this has one; add a target, or use epi-conmtl"
        raise FieldError("data.dataset", spec.dataset, message)
    if spec.pairs:
        if spec.source or spec.target:
            raise FieldError("data.pairs", "all", "give either `pairs` or `source` and `target`")
        return _every_pair(dataset)
    sources = [spec.source] if isinstance(spec.source, str) else spec.source or []
    for name in sources:
        check_domain(dataset, "data.source", name, labelled=False)
    if len(set(sources)) < len(sources):
        raise FieldError("data.source", spec.source, "a domain is given twice; keep one")
    others = [name for name in names if name not in sources]
    target = spec.target
    if target is None and len(others) == 1:
        target = others[0]
    elif target is None and (evident := evident_target(dataset)) in others:
        target = evident
    if target is None:
        raise FieldError(
            "data.target" if sources else "data.source",
            None,
            f"give `source` and `target` from {listed(names, 30)}, or `pairs: all`",
        )
    check_domain(dataset, "data.target", target, labelled=False)
    if target in sources:
        raise FieldError("data.target", target, "the target must be another domain than the source")
    if not sources:
        others.remove(target)
        sources = [name for name in trainable(dataset) if name != target] or others
    for name in sources:
        check_domain(dataset, "data.source", name, labelled=True)
    return {target: (tuple(name for name in names if name in sources), target)}


def _every_pair(dataset: Dataset) -> dict[str, tuple[Sources, str]]:
    names, sources = list(dataset.domains), trainable(dataset)
    check_domain(dataset, "data.pairs", (sources or names)[0], labelled=True)
    most = min(MAX_PAIRED_ROWS, MAX_PAIRED_SCORES // len(dataset.manifest.classes))
    if dataset.manifest.rows * (len(names) - 1) > most:
        message = f"the pairs hold over {most:,} rows; give `source` and `target`"
        raise FieldError("data.pairs", "all", message)
    return {f"{s}->{t}": ((s,), t) for s, t in permutations(names, 2) if s in sources}


def _set_apart(dataset: Dataset, target: str) -> Array:
    """The target's rows that the user labelled so as to select on them."""
    if len(given := dataset.labelled(dataset.rows(target, "val"))):
        return given
    rows = dataset.rows(target, "all", "train", "test")
    partly = len(dataset.labelled(rows)) < len(rows)
    return dataset.labelled(pool(dataset, target)) if partly else rows[:0]


def _validation_count(spec: DataSpec, domain: str, rows: Array, default: float) -> int:
    what = f"labelled rows to validate on in domain {domain!r}"
    return resolve("data.validation_size", spec.validation_size or default, len(rows), what)


class _Target:
    def __init__(self, dataset: Dataset, spec: DataSpec, name: str, selection: Selection) -> None:
        self.dataset, self.spec, self.name = dataset, spec, name
        self.seen = pool(dataset, name)
        self.test = dataset.rows(name, "test")
        self.tested_on = "the target's test split"
        self.chosen_on = "no target label"
        # The trainer adapts to the rows that it is to predict, unless it was given others.
        if not (len(self.test) and len(self.seen)):
            self.seen = dataset.rows(name)
        if not len(self.test):
            self.test, self.tested_on = pool(dataset, name), "all the target's rows"
        self.scored = None
        if selection == "oracle":
            self.scored, self.chosen_on = oracle_rows(dataset, name, self.test), ORACLE
        elif selection == "validation":
            self.scored = self._validation()
        if self.scored is not None and (spec.folds or 1) > 1:
            message = f"the labelled rows of {name!r} select, and none of them trains; leave it out"
            raise FieldError("data.folds", spec.folds, message)
        if not len(self.test):
            message = f"domain {name!r} has no rows to predict beside its validation rows"
            if size := spec.validation_size:
                raise FieldError("data.validation_size", size, f"{message}; ask for fewer")
            raise FieldError("data.target", name, f"{message}; upload them with no split")

    def _validation(self) -> Array | None:
        dataset, spec, name = self.dataset, self.spec, self.name
        divider = Divider(dataset, spec.seed)
        if len(given := dataset.labelled(dataset.rows(name, "val"))):
            self.chosen_on = "the target's validation split"
            return divider.sample(name, given, _validation_count(spec, name, given, 1.0))
        scored = _set_apart(dataset, name)
        labelled = dataset.labelled(pool(dataset, name))
        if spec.validation_size and len(labelled):
            count = _validation_count(spec, name, labelled, 1.0)
            _, scored, _ = divider.divide(name, labelled, 0, count, test=False)
            self.chosen_on = "labelled rows held out of the target"
        elif len(scored):
            self.chosen_on = "the target's labelled rows"
            if len(scored) == len(self.seen):  # only the test split is unlabelled
                self.seen = dataset.rows(name)
        else:
            return None
        if "test" not in dataset.domains[name].splits:
            self.test, self.tested_on = np.setdiff1d(self.test, scored), "the target's other rows"
        return scored


class _Source:
    """The training rows of one domain or several, and if they `select`, the rows that do."""

    def __init__(self, dataset: Dataset, spec: DataSpec, names: Sources, selects: bool) -> None:
        self.dataset, self.spec, self.divider = dataset, spec, Divider(dataset, spec.seed)
        self.chosen_on = "rows held out of the source, which may say little about the target"
        self.scored: Array | None = None
        self.folds: Array | None = None
        labelled = {name: dataset.labelled(pool(dataset, name)) for name in names}
        train = {name: self._sized(name, rows, len(rows)) for name, rows in labelled.items()}
        if selects and not self._cross_validate(train):
            sides = {name: self._hold_out(name, rows) for name, rows in labelled.items()}
            train = {n: self._sized(n, sides[n][0], len(labelled[n])) for n in names}
            self.scored = np.concatenate([scored for _, scored in sides.values()])
        self.train = np.concatenate(list(train.values()))
        sizes = [len(rows) for rows in train.values()]
        self.domain = np.repeat(np.arange(len(names)), sizes) if len(names) > 1 else None
        if not len(self.train) or (self.scored is not None and not len(self.scored)):
            raise FieldError(
                "selection",
                "validation",
                f"{listed(names)} has too few distinct rows to hold some out; "
                "lower `validation_size`, or use label-free",
            )

    def _sized(self, name: str, rows: Array, whole: int) -> Array:
        if not (size := self.spec.train_size):
            return rows
        base = whole if isinstance(size, float) and size <= 1 else len(rows)
        count = resolve("data.train_size", size, base, f"labelled training rows in domain {name!r}")
        return self.divider.sample(name, rows, min(count, len(rows)))

    def _cross_validate(self, train: dict[str, Array]) -> bool:
        dataset, spec, rows = self.dataset, self.spec, np.concatenate(list(train.values()))
        if not spec.folds and any(len(dataset.labelled(dataset.rows(n, "val"))) for n in train):
            return False
        count = fold_count(dataset, spec, rows)
        if count == 1 or (dealt := deal(dataset, spec, list(train.values()), count)) is None:
            return False
        folds = np.concatenate(dealt)
        self.scored, self.folds = rows[folds != NEVER], folds[folds != NEVER]
        self.chosen_on = f"{count}-fold cross-validation on {self.chosen_on}"
        return True

    def _hold_out(self, name: str, rows: Array) -> tuple[Array, Array]:
        if len(given := self.dataset.labelled(self.dataset.rows(name, "val"))):
            count = _validation_count(self.spec, name, given, 1.0)
            return rows, self.divider.sample(name, given, count)
        count = _validation_count(self.spec, name, rows, HELD_OUT)
        return self.divider.divide(name, rows, len(rows) - count, count, test=False)[:2]
