"""A data set divided for one experiment, and the test labels that trials never get."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from sweepd.data import positive
from sweepd.data.dataset import Dataset
from sweepd.data.splits import pairs, stored, tasks
from sweepd.data.splits.division import Division, TaskRows
from sweepd.spec.data import DataSpec
from sweepd_spaces import DataProfile
from sweepd_spaces.declaration import Family, Selection
from sweepd_spaces.strict import FieldError
from sweepd_trainers.contract import Array
from sweepd_trainers.encoder import Encoder
from sweepd_trainers.evaluation import Truth
from sweepd_trainers.outputs import ClassScores, Outputs
from sweepd_trainers.problem import Label, LearningProblem, Part, RowSet, sorted_order
from sweepd_trainers.profiler import profile

BLOCK = 4096
"""Rows of a table of predictions that are Python objects at one time."""


def infer_family(dataset: Dataset, spec: DataSpec) -> Literal["adaptation", "multitask"]:
    """What the spec and the data ask for, where the trainer does not say."""
    if spec.source or spec.target or spec.pairs:
        return "adaptation"
    if spec.multitask_key:
        return "multitask"
    return "adaptation" if pairs.evident_target(dataset) else "multitask"


def make_splits(
    dataset: Dataset, spec: DataSpec, family: Family, selection: Selection | None = None
) -> "Splits":
    """Deterministic. Raises `FieldError` for a spec that cannot be met."""
    if family == "standalone":
        raise FieldError("data", spec.dataset, "this trainer takes no data set; leave `data` out")
    if family == "any":
        family = "adaptation" if selection == "label-free" else infer_family(dataset, spec)
    division = (pairs.divide if family == "adaptation" else tasks.divide)(dataset, spec, selection)

    if len(_trained_classes(dataset, division)) < 2:
        field = "train_size" if spec.train_size else "dataset"
        message = "the training rows are all of one class; give rows of two classes or more"
        raise FieldError(f"data.{field}", getattr(spec, field), message)
    return splits_of(dataset, division, spec)


def splits_of(dataset: Dataset, division: Division, spec: DataSpec | None = None) -> "Splits":
    known = _trained_classes(dataset, division)
    manifest, parts = dataset.manifest, _parts(dataset, division, known)
    if manifest.group_column:
        division = replace(
            division, description=f"{division.description} {_groups(dataset, parts)}"
        )
    classes = [manifest.classes[i] for i in known]
    looked_for = _positive(classes, parts, spec) if spec else None
    task_known = spec is None or spec.task_known
    rule = [] if task_known else ["task unknown"]
    if not task_known:
        told = "Rows are scored and tested without their task."
        division = replace(division, description=f"{division.description} {told}")
    facts = stored.Facts(
        fingerprint=manifest.fingerprint,
        classes=known,
        positive=looked_for,
        profile=_profile(dataset, parts, len(known)).model_copy(update={"task_known": task_known}),
        key=_key(
            [manifest.inputs_fingerprint, classes, looked_for, manifest.domain_column, *rule], parts
        ),
        comparison_key=_key([manifest.fingerprint, division.selection, *rule], parts),
    )
    return Splits(dataset, division, facts, parts)


def _positive(classes: list[Label], parts: Sequence[Part], spec: DataSpec) -> int | None:
    if spec.positive is not None:
        return positive.named(classes, spec.positive)
    if len(classes) != 2:
        return None
    rows = np.bincount(_each_once(part.train.y for part in parts), minlength=2)
    return positive.default(classes, rows.tolist())


def _trained_classes(dataset: Dataset, division: Division) -> list[int]:
    """Those of the training rows alone, in the order in which they appear there, so that neither
    test labels nor the spelling of the labels can change a trial."""
    trained = dataset.labels[_each_once(task.train for part in division.parts for task in part)]
    return trained[np.sort(np.unique(trained, return_index=True)[1])].tolist()


@dataclass(frozen=True)
class Sizes:
    """Distinct rows, over all tasks or pairs."""

    train: int
    select: int
    """In cross-validation these are among the training rows."""
    test: int
    folds: int
    select_classes: dict[Label, int]
    """The selecting rows of each class, trained on or not, in sorted order."""


class Splits:
    def __init__(
        self, dataset: Dataset, division: Division, facts: stored.Facts, parts: tuple[Part, ...]
    ) -> None:
        manifest = dataset.manifest
        self.dataset, self._division, self._facts = dataset, division, facts
        self.selection: Selection = division.selection
        self.description = division.description
        self.tasks = tuple(name for part in parts for name in part.names)
        """All that have rows here, in the order that outputs number them."""
        self.profile = facts.profile
        self.comparison_key = facts.comparison_key
        """Equal only where the same rows train, select and test, under the same rule."""
        self.problem = LearningProblem(
            key=facts.key,
            inputs_key=manifest.inputs_fingerprint,
            inputs=dataset.inputs,
            classes=tuple(manifest.classes[i] for i in facts.classes),
            parts=parts,
            columns=tuple(manifest.columns) if manifest.columns else None,
            first_index=manifest.first_index,
            table=tuple(manifest.table),
            profile=facts.profile,
            sized=division.sized,
            domain_column=manifest.domain_column,
            positive=facts.positive,
        )

    def to_bytes(self) -> bytes:
        return stored.write(self._division, self._facts)

    @classmethod
    def from_bytes(cls, content: bytes, dataset: Dataset) -> Self:
        """Raises ValueError if the content is damaged, or was made of another data set."""
        division, facts = stored.read(content)
        if facts.fingerprint != dataset.manifest.fingerprint:
            raise ValueError(f"the splits were made of other rows than {dataset.manifest.name}'s")
        return cls(dataset, division, facts, _parts(dataset, division, facts.classes))

    @property
    def scored_tasks(self) -> tuple[str, ...]:
        """The tasks that have a score in trials, which `task:NAME` may name."""
        return tuple(
            task.name
            for task in self._every()
            if self.selection == "label-free" or (task.scored is not None and len(task.scored))
        )

    @cached_property
    def sizes(self) -> Sizes:
        train, select, test = (self._rows(side) for side in ("train", "scored", "test"))
        classes, folds = self.dataset.manifest.classes, self.problem.parts[0].folds
        counts = np.bincount(self.dataset.labels[select], minlength=len(classes))
        shown = [i for i in sorted_order(classes) if counts[i] or i in self._facts.classes]
        return Sizes(
            len(train),
            len(select),
            len(test),
            folds=1 if folds is None else int(folds.max()) + 1,
            select_classes={classes[i]: int(counts[i]) for i in shown},
        )

    def truth(self) -> Truth:
        rows, known = self.dataset.labelled(self._rows("test")), self._facts.classes
        labels, classes = self.dataset.labels[rows], self.dataset.manifest.classes
        unseen = np.setdiff1d(labels, known).tolist()
        return Truth(
            row=rows.astype(np.int32),
            y=_positions(self.dataset, known + unseen)[labels].astype(np.int32),
            group=self.dataset.groups[rows].astype(np.int32),
            classes=self.problem.classes,
            unseen=tuple(classes[i] for i in unseen),
            tasks=self.tasks,
            positive=self.problem.positive,
        )

    def prediction_table(
        self, outputs: Outputs, probabilities: bool = False, given: Mapping[int, int] | None = None
    ) -> tuple[list[str], Iterator[tuple[Label | None, ...]]]:
        """Each test row's task, place from 0 in the user's file and label; then, where there are
        any, its image file, its id and its probabilities. Raises ValueError if there are none.

        `given` has the user's labels, by the positions of row and class in the data set. They take
        the place of the model's answers, and a last column says where.
        """
        if probabilities and not outputs.calibrated:
            raise ValueError("this experiment stored no probabilities; run it again to have them")
        dataset, classes, test = self.dataset, self.problem.classes, outputs.test
        about = {"file": dataset.names, "id": dataset.ids}
        extra = {name: values for name, values in about.items() if values}
        order = sorted_order(classes) if probabilities else []
        known = given or {}

        def rows() -> Iterator[tuple[Label | None, ...]]:
            for start in range(0, len(test.row), BLOCK):
                block = slice(start, start + BLOCK)
                index, scores = test.row[block].tolist(), test.scores[block][:, order]
                answers = [classes[i] for i in test.predicted[block].tolist()]
                for at in np.flatnonzero(labelled := np.isin(index, [*known])):
                    answers[at] = dataset.manifest.classes[known[index[at]]]
                    scores[at] = [classes[i] == answers[at] for i in order]
                yield from zip(
                    [self.tasks[task] for task in test.task[block].tolist()],
                    dataset.file_rows[index].tolist(),
                    answers,
                    *([values[i] for i in index] for values in extra.values()),
                    # By way of text, so that float32's 0.1 is not written 0.10000000149011612.
                    *scores.T.astype(str).astype(float).tolist(),
                    *[labelled.tolist()] * bool(known),
                    strict=True,
                )

        header = ["task", "row", "prediction", *extra, *(f"p:{classes[i]}" for i in order)]
        return header + ["given"] * bool(known), rows()

    @cached_property
    def test(self) -> RowSet:
        """The test rows of all parts, in the order of outputs; `task` is into `tasks`."""
        return _joined([task.test for task in self._every()])

    def outputs_of(self, predictions: Array) -> Outputs:
        """Outputs that have answers and no probabilities, from a class index for each test row."""
        if predictions.shape != self.test.index.shape:
            raise ValueError(f"{len(predictions)} predictions for {len(self.test.index)} test rows")
        votes = np.arange(len(self.problem.classes)) == predictions[:, None]
        scores = votes.astype(np.float32)
        return Outputs(ClassScores(self.test.index, self.test.task, scores, predictions))

    def test_labels(self) -> list[Label | None]:
        """The true label of each test row, for pictures of a finished experiment."""
        classes = [*self.dataset.manifest.classes, None]
        return [classes[i] for i in self.dataset.labels[self.test.index].tolist()]

    def _every(self) -> Iterator[TaskRows]:
        return (task for part in self._division.parts for task in part)

    def _rows(self, side: str) -> Array:
        return np.unique(_each_once(getattr(task, side) for task in self._every()))


def _each_once(arrays: Iterable[Array | None]) -> Array:
    """Joined, without the repeats of those that many pairs share."""
    return np.concatenate([np.arange(0), *{id(a): a for a in arrays if a is not None}.values()])


def _positions(dataset: Dataset, classes: list[int]) -> Array:
    """By the data set's class, its place among `classes`; -1 for the rest, and for no label."""
    positions = np.full(len(dataset.manifest.classes) + 1, -1)
    positions[classes] = np.arange(len(classes))
    return positions


def _joined(indices: Sequence[Array]) -> RowSet:
    task = np.repeat(np.arange(len(indices)), [len(index) for index in indices])
    return RowSet(np.concatenate(indices), task)


def _parts(dataset: Dataset, division: Division, classes: list[int]) -> tuple[Part, ...]:
    positions = _positions(dataset, classes)
    shared: dict[tuple[int, ...], RowSet] = {}

    def rows(indices: list[Array], labelled: bool = True) -> RowSet:
        if (key := (labelled, *map(id, indices))) not in shared:
            joined = _joined(indices)
            y = positions[dataset.labels[joined.index]] if labelled else None
            shared[key] = RowSet(joined.index, joined.task, y)
        return shared[key]

    def part(every: list[TaskRows]) -> Part:
        first = every[0]
        taught = [task for task in every if task.scored is not None] or every
        train = rows([task.train for task in taught])
        if told := [task.told for task in taught if task.told is not None]:
            train = RowSet(train.index, np.concatenate(told), train.y)
        scored = [task.scored for task in taught if task.scored is not None]
        folds = [task.folds for task in taught if task.folds is not None]
        return Part(
            tasks=tuple(task.name for task in taught),
            train=train,
            scored=rows(scored) if scored else None,
            test=rows([task.test for task in every], labelled=False),
            target=first.target,
            source=first.source,
            folds=np.concatenate(folds) if len(folds) > 1 else first.folds,
            unlabelled=tuple(task.name for task in every[len(taught) :]),
        )

    return tuple(map(part, division.parts))


def _groups(dataset: Dataset, parts: Sequence[Part]) -> str:
    """Given splits and domains are used as they are, even where they share a group."""
    column, groups = dataset.manifest.group_column, dataset.groups
    shared = (np.intersect1d(groups[part.train.index], groups[part.test.index]) for part in parts)
    if count := len(np.unique(np.concatenate(list(shared)))):
        return f"As uploaded, {count:,} of the groups of {column!r} both train and are tested."
    return f"No group of {column!r} both trains and is tested."


def _profile(dataset: Dataset, parts: Sequence[Part], classes: int) -> DataProfile:
    """Of the rows that trainers see, in any pair: the rest must not choose their defaults."""
    inputs, table, first = dataset.inputs, dataset.manifest.table, parts[0]
    train, target = first.train.index, first.target
    domain: Array | None = first.train.task if first.source is None else first.source
    if len(parts) > 1:
        sides = (rows for part in parts for rows in (part.train.index, part.target))
        train, target, domain = np.unique(_each_once(sides)), None, None
    encoder = Encoder.fit(inputs, table, train, domain, target) if inputs.ndim == 2 else None
    found = profile(
        inputs, train, target, classes=classes, tasks=len(first.tasks), encoder=encoder, table=table
    )
    largest = {
        "rows": max(len(part.train.index) for part in parts),
        "target_rows": max(0 if part.target is None else len(part.target) for part in parts),
    }
    return found.model_copy(update=largest)


def _key(description: object, parts: Sequence[Part]) -> str:
    digest = hashlib.sha256(json.dumps([description, [part.names for part in parts]]).encode())
    for part in parts:
        arrays = [part.target]
        for rows in (part.train, part.scored, part.test):
            arrays += [rows.index, rows.task, rows.y] if rows else [None]
        for array in arrays + [extra for extra in (part.source, part.folds) if extra is not None]:
            digest.update(b"none" if array is None else b"%d:" % len(array) + array.tobytes())
    return digest.hexdigest()[:32]
