"""A trained model as a file: a zip of `model.json` and `weights.safetensors`."""

import io
import os
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import IO, Any, Literal, Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel

from sweepd_spaces import Value, catalog
from sweepd_spaces.strict import unknown
from sweepd_trainers.contract import Array, Context, Shape, State, Trainer, build
from sweepd_trainers.problem import Label


def nest(states: Sequence[State], prefix: str = "") -> State:
    """Several states as one, each under its position."""
    return {f"{prefix}{i}.{name}": a for i, state in enumerate(states) for name, a in state.items()}


def unnest(state: State, count: int, prefix: str = "") -> list[State]:
    starts = [f"{prefix}{i}." for i in range(count)]
    return [{k.removeprefix(s): a for k, a in state.items() if k.startswith(s)} for s in starts]


def to_bytes(state: State) -> bytes:
    return safetensors.numpy.save({name: np.asarray(a, order="C") for name, a in state.items()})


class Card(BaseModel):
    """The contents of `model.json`."""

    format: Literal[1] = 1
    trainer: str
    params: dict[str, Value]
    classes: tuple[Label, ...] = ()
    input_shape: tuple[int, ...] = ()
    columns: tuple[str, ...] | None = None
    first_index: Literal[0, 1] | None = None
    """For svmlight data, the number that its files give their first feature."""
    parts: tuple[tuple[str, ...], ...] = ((),)
    """The tasks of each fitted trainer: one trainer, or one for each pair of domains."""
    trainer_shape: tuple[int, ...] = ()
    """Of a row as the trainer sees it, after a frozen backbone."""


class Model:
    """Predicts as the trial did: `Model.load("model.zip").predict(rows)`."""

    def __init__(self, card: Card, weights: State, context: Context | None = None) -> None:
        self.card = card
        self.weights = weights
        self.context = context or Context()
        self._declaration = catalog.find(card.trainer)
        self._params = self._declaration.params.model_validate(card.params)

    @classmethod
    def load(cls, file: str | os.PathLike[str] | IO[bytes], context: Context | None = None) -> Self:
        with zipfile.ZipFile(file) as archive:
            card = Card.model_validate_json(archive.read("model.json"))
            return cls(card, safetensors.numpy.load(archive.read("weights.safetensors")), context)

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("model.json", self.card.model_dump_json(indent=2))
            archive.writestr("weights.safetensors", to_bytes(self.weights))
        return file.getvalue()

    @property
    def tasks(self) -> list[str]:
        return [task for part in self.card.parts for task in part]

    def predict(self, rows: Any, task: str | None = None) -> list[Label]:
        """The label of each row: an array, a data frame, or a list of images or their paths."""
        return [self.card.classes[i] for i in self.scores(rows, task).argmax(axis=1)]

    def scores(self, rows: Any, task: str | None = None) -> Array:
        """(rows, classes), in the order of `card.classes`. They are not probabilities."""
        trainer, x, tasks = self._route(rows, task)
        return trainer.predict(x, tasks)

    def embed(self, rows: Any, task: str | None = None) -> Array:
        trainer, x, tasks = self._route(rows, task)
        return trainer.embed(x, tasks)

    @cached_property
    def _trainers(self) -> list[Trainer[Any]]:
        shape = Shape(self.card.trainer_shape, len(self.card.classes))
        states = unnest(self.weights, len(self.card.parts))
        trainers = []
        for tasks, state in zip(self.card.parts, states, strict=True):
            part_shape = replace(shape, tasks=len(tasks))
            trainers.append(build(self._declaration, self._params, part_shape, self.context))
            trainers[-1].load_weights(state)
        return trainers

    def _route(self, rows: Any, task: str | None) -> tuple[Trainer[Any], Array, Array | None]:
        if task is None and len(self.card.parts) > 1:
            raise ValueError(f"this model has one part a pair; give task: {', '.join(self.tasks)}")
        if task is not None and task not in self.tasks:
            raise ValueError(unknown("task", task, self.tasks))
        x = self._inputs(rows)
        if task is None:
            return self._trainers[0], x, None
        part = next(i for i, tasks in enumerate(self.card.parts) if task in tasks)
        return self._trainers[part], x, np.full(len(x), self.card.parts[part].index(task))

    def _inputs(self, rows: Any) -> Array:
        from sweepd_trainers.inputs import conform

        x = conform(rows, self.card.input_shape, self.card.columns)
        if x.ndim > 2 and (backbone := self._params.frozen_backbone()):
            from sweepd_trainers.features import frozen_features

            return frozen_features(x, backbone, self.context)
        return x
