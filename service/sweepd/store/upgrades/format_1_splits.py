"""The rows that an experiment of format 1 had, which it did not store.

This is that format's splitter, less its checks. It must never change, whatever today's does.
"""

import zlib
from dataclasses import replace
from itertools import permutations

import numpy as np

from sweepd.data.dataset import Dataset
from sweepd.data.manifest import SplitName
from sweepd.data.splits.division import Division, TaskRows
from sweepd.records import ExperimentRecord
from sweepd_trainers.contract import Array

_FREE, _TRAIN, _VALIDATION, _TEST = range(-1, 3)


def division(dataset: Dataset, experiment: ExperimentRecord) -> Division:
    resolved, splitter = experiment.resolved, _Splitter(dataset, experiment)
    if resolved.family == "multitask":
        parts = [splitter.tasks(resolved.tasks)]
    elif splitter.spec.pairs:
        pairs = {f"{s}->{t}": (s, t) for s, t in permutations(dataset.domains, 2)}
        parts = [[splitter.pair(name, *pairs[name])] for name in resolved.tasks]
    else:
        (target,) = resolved.tasks
        given = splitter.spec.source
        source = (
            given if isinstance(given, str) else next(d for d in dataset.domains if d != target)
        )
        parts = [[splitter.pair(target, source, target)]]
    return Division(resolved.selection, parts, resolved.splits, bool(splitter.spec.train_size))


def _count(size: float, available: int) -> int:
    return max(1, round(size * available)) if isinstance(size, float) and size <= 1 else int(size)


class _Splitter:
    def __init__(self, dataset: Dataset, experiment: ExperimentRecord) -> None:
        assert experiment.spec.data is not None
        self.data, self.spec = dataset, experiment.spec.data
        self._selection = experiment.resolved.selection
        self._sides = np.full(dataset.manifest.rows, _FREE, np.int8)

    def tasks(self, names: list[str]) -> list[TaskRows]:
        def to_make(name: str) -> int:
            return (not len(self._labelled(name, "val"))) + (not len(self.data.rows(name, "test")))

        made = {name: self._task(name) for name in sorted(names, key=to_make)}
        tasks = [made[name] for name in names]
        if self.spec.task_labels == "given":
            return tasks
        sizes = [len(task.train) for task in tasks]
        told = np.random.default_rng(self.spec.seed).permutation(
            np.repeat(range(len(sizes)), sizes)
        )
        shares = np.split(told, np.cumsum(sizes)[:-1])
        return [replace(task, told=share) for task, share in zip(tasks, shares, strict=True)]

    def pair(self, name: str, source: str, target: str) -> TaskRows:
        self._sides[:] = _FREE
        data, size = self.data, self.spec.validation_size
        train = whole = self._labelled(source, "all", "train")
        pool, given_test = data.rows(target, "all", "train"), data.rows(target, "test")
        seen = pool if len(pool) and len(given_test) else data.rows(target)
        test, scored = given_test if len(given_test) else pool, None
        if self._selection == "oracle":
            scored = data.labelled(test)
        elif self._selection == "validation":
            labelled, rest = data.labelled(pool), data.rows(target, "all", "train", "test")
            if len(given := self._labelled(target, "val")):
                scored = self._sample(target, given, _count(size or 1.0, len(given)))
            elif len(labelled) and (size or len(data.labelled(rest)) < len(rest)):
                scored = labelled
                if size:
                    scored = self._divide(target, labelled, 0, _count(size, len(labelled)))[1]
                elif len(scored) == len(seen):
                    seen = data.rows(target)
                if "test" not in data.domains[target].splits:
                    test = np.setdiff1d(test, scored)
            elif len(given := self._labelled(source, "val")):
                scored = self._sample(source, given, _count(size or 1.0, len(given)))
            else:
                held = _count(size or 0.2, len(train))
                train, scored, _ = self._divide(source, train, len(train) - held, held)
        if wanted := self.spec.train_size:
            train = self._sample(source, train, min(_count(wanted, len(whole)), len(train)))
        return TaskRows(name, train, scored, test, seen)

    def _task(self, name: str) -> TaskRows:
        spec, pool = self.spec, self.data.rows(name, "all", "train")
        rows, test = self.data.labelled(pool), self.data.rows(name, "test")
        scored = self._labelled(name, "val")
        make_scored, make_test = not len(scored), not len(test)
        count, held = _count(spec.train_size or 1.0, len(rows)), 0
        if make_scored:
            share = 0.1 if spec.train_size and make_test else 0.2
            held = _count(spec.validation_size or share, len(rows))
            if spec.train_size and not spec.validation_size:
                held = max(1, min(held, (len(rows) - count) // (1 + make_test)))
        else:
            scored = self._sample(name, scored, _count(spec.validation_size or 1.0, len(scored)))
        if not spec.train_size:
            count -= held + make_test * max(1, round(0.2 * len(rows)))
        if make_scored or make_test:
            train, held_out, rest = self._divide(name, rows, count, held, make_test)
            scored = held_out if make_scored else scored
            test = np.union1d(rest, np.setdiff1d(pool, rows)) if make_test else test
        else:
            train = self._sample(name, rows, count)
            self._sides[self.data.groups[train]] = _TRAIN
        scored = self.data.labelled(test) if self._selection == "oracle" else scored
        return TaskRows(name, train, scored, test)

    def _labelled(self, domain: str, *splits: SplitName) -> Array:
        return self.data.labelled(self.data.rows(domain, *splits))

    def _sample(self, domain: str, rows: Array, count: int) -> Array:
        return rows if count == len(rows) else np.sort(self._shuffled(domain, rows)[:count])

    def _divide(
        self, domain: str, rows: Array, train: int, held: int, test: bool = False
    ) -> tuple[Array, Array, Array]:
        groups, sides = self.data.groups[rows], self._sides
        unique, first, sizes = np.unique(groups, return_index=True, return_counts=True)
        placed, order = (
            sides[groups],
            self.data.groups[self._shuffled(domain, np.sort(rows[first]))],
        )
        order = order[sides[order] == _FREE]
        sizes = sizes[np.searchsorted(unique, order)]

        def needed(side: int, count: int, sizes: Array) -> int:
            return int(np.searchsorted(np.cumsum(sizes) - sizes, count - (placed == side).sum()))

        spare = len(order) - (test and _TEST not in placed)
        asked = needed(_VALIDATION, held, sizes[::-1])
        front = max(0, min(needed(_TRAIN, train, sizes), spare - (asked > 0)))
        back = max(0, min(asked, spare - front))
        if front + back == spare and held and train:
            back = max(back, min(asked, spare // 2))
            front = spare - back
        sides[order[:front]], sides[order[len(order) - back :]] = _TRAIN, _VALIDATION
        if test:
            sides[order[front : len(order) - back]] = _TEST
        side = sides[groups]
        return rows[side == _TRAIN], rows[side == _VALIDATION], rows[np.isin(side, (_TEST, _FREE))]

    def _shuffled(self, domain: str, rows: Array) -> Array:
        rng = np.random.default_rng([self.spec.seed, zlib.crc32(domain.encode())])
        y = self.data.labels[rows := rng.permutation(rows)]
        counts, by_class, rank = np.bincount(y), np.argsort(y, kind="stable"), np.empty(len(rows))
        rank[by_class] = np.arange(len(rows)) - (np.cumsum(counts) - counts)[y[by_class]]
        return rows[np.argsort(np.where(rank == 0, 0, (rank + 0.5) / counts[y]), kind="stable")]
