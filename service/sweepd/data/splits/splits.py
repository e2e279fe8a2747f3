"""A data set divided for one experiment, and the test labels that trials never get."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from sweepd.data.dataset import Dataset
from sweepd.data.splits import pairs, tasks
from sweepd.data.splits.division import Division, TaskRows
from sweepd.spec.data import DataSpec
from sweepd_spaces import DataProfile
from sweepd_spaces.declaration import Family, Selection
from sweepd_spaces.strict import FieldError
from sweepd_trainers.contract import Array
from sweepd_trainers.problem import Label, LearningProblem, Part, RowSet


def plan(
    dataset: Dataset, spec: DataSpec, family: Family, selection: Selection | None = None
) -> "Splits":
    """Deterministic, and reads no inputs. Raises `FieldError` for a spec that cannot be met."""
    if family == "standalone":
        raise FieldError("data", spec.dataset, "this trainer takes no data set; leave `data` out")
    divide = pairs.divide if family == "adaptation" else tasks.divide
    return Splits(dataset, spec, divide(dataset, spec, selection))


class Splits:
    def __init__(self, dataset: Dataset, spec: DataSpec, division: Division) -> None:
        manifest = dataset.manifest
        self.dataset = dataset
        self.selection: Selection = division.selection
        self.description = division.description
        every = [task for part in division.parts for task in part]
        self.tasks = tuple(task.name for task in every)

        # Classes come from training rows alone, in the order in which they appear there, so that
        # neither test labels nor the spelling of the labels can change a trial.
        trained = dataset.labels[np.concatenate([task.train for task in every])]
        known = trained[np.sort(np.unique(trained, return_index=True)[1])]
        if len(known) < 2:
            field = "train_size" if spec.train_size else "dataset"
            message = "the training rows are all of one class; give rows of two classes or more"
            raise FieldError(f"data.{field}", getattr(spec, field), message)
        # Classes not trained on, and no label at all (the last entry), match no prediction.
        self._position = np.full(len(manifest.classes) + 1, -1)
        self._position[known] = np.arange(len(known))
        classes = tuple(manifest.classes[i] for i in known)

        parts = [self._part(part) for part in division.parts]
        if spec.task_labels == "random":
            train, rng = parts[0].train, np.random.default_rng(spec.seed)
            train = replace(train, task=rng.permutation(train.task))
            parts = [replace(parts[0], train=train)]
        self.problem = LearningProblem(
            key=_key([manifest.inputs_fingerprint, classes], parts),
            inputs_key=manifest.inputs_fingerprint,
            inputs=dataset.inputs,
            classes=classes,
            parts=tuple(parts),
            columns=tuple(manifest.columns) if manifest.columns else None,
            first_index=manifest.first_index,
        )
        self.profile = DataProfile(
            kind=manifest.kind,
            shape=manifest.shape,
            classes=len(classes),
            tasks=len(parts[0].tasks),
            rows=max(len(part.train.index) for part in parts),
            target_rows=max(0 if part.target is None else len(part.target) for part in parts),
            **manifest.statistics.model_dump(),
        )
        self.comparison_key = _key([manifest.fingerprint, self.selection], parts)
        """Equal only where the same rows train, select and test, under the same rule."""
        self.test = _joined([task.test for task in every])
        """The test rows of all parts, in the order of predictions; `task` is into `tasks`."""

    def score(self, predictions: Array) -> dict[str, Any] | None:
        """Accuracy on the labelled test rows, if there are any: each task's, and their mean."""
        truth = self.dataset.labels[self.test.index]
        right = self._checked(predictions) == self._position[truth]
        labelled = RowSet(self.test.index[truth >= 0], self.test.task[truth >= 0])
        per_task = labelled.task_means(right[truth >= 0], self.tasks)
        return {"accuracy": fmean(per_task.values()), "per_task": per_task} if per_task else None

    def prediction_rows(self, predictions: Array) -> Iterator[tuple[Label | None, ...]]:
        """Each test row's task, place from 0 in the user's file, label, and image file if any."""
        index, files = self.test.index.tolist(), self.dataset.names
        return zip(
            (self.tasks[task] for task in self.test.task.tolist()),
            self.dataset.file_rows[index].tolist(),
            (self.problem.classes[i] for i in self._checked(predictions).tolist()),
            *([(files[i] for i in index)] if files else []),
            strict=True,
        )

    def test_labels(self) -> list[Label | None]:
        """The true label of each test row, for pictures of a finished experiment."""
        classes = [*self.dataset.manifest.classes, None]
        return [classes[i] for i in self.dataset.labels[self.test.index].tolist()]

    def _checked(self, predictions: Array) -> Array:
        if len(predictions) != len(self.test.index):
            raise ValueError(f"{len(predictions)} predictions for {len(self.test.index)} test rows")
        return np.asarray(predictions)

    def _part(self, part: Sequence[TaskRows]) -> Part:
        def labelled(indices: list[Array]) -> RowSet:
            rows = _joined(indices)
            return replace(rows, y=self._position[self.dataset.labels[rows.index]])

        scored = [task.scored for task in part if task.scored is not None]
        return Part(
            tasks=tuple(task.name for task in part),
            train=labelled([task.train for task in part]),
            scored=labelled(scored) if scored else None,
            test=_joined([task.test for task in part]),
            target=part[0].target,
        )


def _joined(indices: Sequence[Array]) -> RowSet:
    task = np.repeat(np.arange(len(indices)), [len(index) for index in indices])
    return RowSet(np.concatenate(indices), task)


def _key(description: object, parts: Sequence[Part]) -> str:
    digest = hashlib.sha256(json.dumps([description, [part.tasks for part in parts]]).encode())
    for part in parts:
        arrays = [part.target]
        for rows in (part.train, part.scored, part.test):
            arrays += [rows.index, rows.task, rows.y] if rows else [None]
        for array in arrays:
            digest.update(b"none" if array is None else b"%d:" % len(array) + array.tobytes())
    return digest.hexdigest()[:32]
