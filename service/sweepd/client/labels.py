"""Labelling a few target rows, by which an experiment chooses again."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from sweepd.client.experiments import Experiments, Key, of
from sweepd.client.uploads import UploadPart, as_json, packed
from sweepd.data.parts import BARE_FIELD, ReadOptions
from sweepd.errors import Invalid
from sweepd.spec import parsing
from sweepd.views import Experiment, GivenLabels, LabelledRow, Question, Questions

_KEYS = ("task", "row", "label")


class Labels(Experiments):
    def questions(self, experiment: Key, count: int = 20, details: bool = False) -> list[Question]:
        """The target rows whose labels would help most. `details` adds their values or image."""
        params = {"count": count, "details": details}
        return self._read(Questions, of(experiment, "questions"), params=params).items

    def questions_sheet(self, experiment: Key, count: int = 20, format: str = "csv") -> bytes:
        """A csv or xlsx file with an empty column `label`, to fill in and give to `add_labels`."""
        params = {"count": count, "format": format}
        return self._request("GET", of(experiment, "questions"), params=params).content

    def labels(self, experiment: Key, details: bool = False) -> GivenLabels:
        """The labels given so far, and the classes."""
        return self._read(GivenLabels, of(experiment, "labels"), params={"details": details})

    def labels_sheet(self, experiment: Key, format: str = "csv") -> bytes:
        return self._request("GET", of(experiment, "labels"), params={"format": format}).content

    def add_labels(self, experiment: Key, labels: Any, **options: Any) -> Experiment:
        """Give or correct labels. The experiment chooses again: `wait` for it.

        `labels` is a mapping from row to label; a list of `(task, row, label)`, or of mappings
        with those keys; or a data frame or a table's path, with those columns. `options` are the
        fields of `ReadOptions`, for a file.
        """
        path = of(experiment, "labels")
        if isinstance(labels, str | os.PathLike):
            read = parsing.validate(ReadOptions, options)
            with packed([UploadPart(BARE_FIELD, labels)], read, None) as form:
                return self._read(Experiment, path, "POST", **form)
        if options:
            raise Invalid(f"{', '.join(options)}: only a file is read with options")
        return self._read(Experiment, path, "POST", content=as_json({"labels": _listed(labels)}))

    def remove_label(self, experiment: Key, row: int, task: str | None = None) -> Experiment:
        return self._read(
            Experiment, of(experiment, "labels", row), "DELETE", params={"task": task}
        )

    def clear_labels(self, experiment: Key) -> Experiment:
        """The experiment chooses again, as it did without them."""
        return self._read(Experiment, of(experiment, "labels"), "DELETE")


def _listed(labels: Iterable[Any]) -> list[Any]:
    frame: Any = labels
    if hasattr(frame, "columns"):
        return frame.filter(_KEYS).dropna(subset=list({"label"} & {*frame})).to_dict("records")
    if hasattr(labels, "items"):
        return [{"row": row, "label": label} for row, label in labels.items()]
    return [_as_mapping(label) for label in labels]


def _as_mapping(label: Any) -> Mapping[str, Any]:
    if isinstance(label, LabelledRow):
        return label.model_dump(include=set(_KEYS))
    if isinstance(label, tuple | list) and len(label) == len(_KEYS):
        return dict(zip(_KEYS, label, strict=True))
    if not isinstance(label, Mapping):
        raise Invalid(f"give each label as (task, row, label), not {str(label)[:100]}")
    return label
