"""A trained model as a file: a zip of `model.json` and `weights.safetensors`."""

import io
import os
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import IO, Any, Literal, Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, model_validator

from sweepd_spaces import Params, Value, catalog
from sweepd_spaces.strict import unknown
from sweepd_trainers.active.correction import corrected
from sweepd_trainers.calibration import Calibration, decide
from sweepd_trainers.contract import Array, Context, Precision, Shape, State, Trainer, build
from sweepd_trainers.encoder import Encoder
from sweepd_trainers.problem import Label, sorted_order


def nest(states: Sequence[State], prefix: str = "") -> State:
    """Several states as one, each under its position."""
    return {f"{prefix}{i}.{name}": a for i, state in enumerate(states) for name, a in state.items()}


def unnest(state: State, count: int, prefix: str = "") -> list[State]:
    states: dict[str, State] = {f"{prefix}{i}": {} for i in range(count)}
    for key, array in state.items():
        position, _, name = key.partition(".")
        if position in states:
            states[position][name] = array
    return list(states.values())


def to_bytes(state: State) -> bytes:
    return safetensors.numpy.save({name: np.asarray(a, order="C") for name, a in state.items()})


class Member(BaseModel):
    """One fitted trainer. A part's probabilities are the weighted mean of its members'."""

    trainer: str
    params: dict[str, Value]
    part: int = 0
    encoder: int | None = None
    """A position in `Card.encoders`. Images have none, nor has format 1."""
    shape: tuple[int, ...] = ()
    """Of a row as the trainer sees it, after an encoder or a frozen backbone."""
    precision: Precision = "float32"
    """In which a frozen backbone computed its features."""
    weight: float = 1.0
    calibration: Calibration = Calibration()


def answer(
    scored: Iterable[tuple[Member, Array]], task: int | Array | None, decision: Array | None
) -> tuple[Array, Array]:
    """Probabilities and class indices, from each member's scores in turn."""
    probabilities, weights = np.zeros(()), []
    for member, scores in scored:
        probabilities = probabilities + member.weight * member.calibration.probabilities(scores)
        weights.append(member.weight)
    probabilities /= sum(weights)
    if len(weights) == 1 and member.calibration.bias is None and decision is None:
        return probabilities, scores.argmax(axis=1)
    return probabilities, decide(probabilities, task, decision)


class Card(BaseModel):
    """The contents of `model.json`."""

    format: Literal[1, 2] = 2
    trainer: str
    params: dict[str, Value]
    """With `trainer`, of the leading member."""
    classes: tuple[Label, ...] = ()
    """In the order of the columns of `Model.scores`."""
    trained_classes: tuple[Label, ...] = ()
    """In the order of the members' own scores."""
    input_shape: tuple[int, ...] = ()
    columns: tuple[str, ...] | None = None
    first_index: Literal[0, 1] | None = None
    """For svmlight data, the number that its files give their first feature."""
    parts: tuple[tuple[str, ...], ...] = ((),)
    """The tasks that were fitted together: all of them, or each pair of domains alone."""
    unlabelled: tuple[str, ...] = ()
    """Domains that had no labels, which are predicted as of no known task."""
    members: tuple[Member, ...] = ()
    encoders: tuple[Encoder, ...] = ()
    calibrated: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("format") != 1 or "members" in given:
            return given
        member = {key: given[key] for key in ("trainer", "params")}
        members = [
            member | {"part": part, "shape": given["trainer_shape"]}
            for part in range(len(given["parts"]))
        ]
        return given | {"members": members, "trained_classes": given["classes"]}


class Model:
    """Predicts as the trial did: `Model.load("model.zip").predict(rows)`."""

    def __init__(self, card: Card, weights: State, context: Context | None = None) -> None:
        self.card = card
        self.weights = weights
        self.context = context or Context()
        self._trainers: dict[int, Trainer[Any]] = {}
        for name in {member.trainer for member in card.members}:
            catalog.find(name)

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
        return [task for part in self.card.parts for task in part] + list(self.card.unlabelled)

    @property
    def classes_(self) -> Array:
        """Sorted, as in scikit-learn: the columns of `predict_proba`."""
        classes = self.card.trained_classes
        return np.array([classes[i] for i in sorted_order(classes)])

    @cached_property
    def states(self) -> list[State]:
        """Each member's weights."""
        return unnest(self.weights, len(self.card.members))

    def decision(self, part: int) -> Array | None:
        """What each class's probability counts for in an answer, under a balanced objective."""
        return self.weights.get(f"decision{part}.weights")

    @staticmethod
    def decision_state(decisions: Sequence[Array | None]) -> State:
        """Each part's `decision`, as entries of `weights`."""
        return nest([{} if each is None else {"weights": each} for each in decisions], "decision")

    @cached_property
    def corrections(self) -> list[State]:
        """Each part's correction to target labels; empty where there is none."""
        return unnest(self.weights, len(self.card.parts), "correction")

    @staticmethod
    def correction_state(corrections: Sequence[State]) -> State:
        return nest(corrections, "correction")

    def predict(self, rows: Any, task: str | None = None) -> list[Label]:
        """The label of each row: an array, a data frame, or a list of images or their paths."""
        return self.predict_with_proba(rows, task)[0]

    def predict_proba(self, rows: Any, task: str | None = None) -> Array:
        """(rows, classes) probabilities, in the order of `classes_`."""
        if not self.card.calibrated:
            message = "this model holds no calibration: its probabilities only rank the rows"
            warnings.warn(message, stacklevel=2)
        return self.predict_with_proba(rows, task)[1]

    def predict_with_proba(self, rows: Any, task: str | None = None) -> tuple[list[Label], Array]:
        """`predict` and `predict_proba` in one pass."""
        part, index = self._route(task)
        fed = list(self._fed(rows, part, index))
        scored = ((member, trainer.predict(x, tasks)) for member, trainer, x, tasks in fed)
        probabilities, predicted = answer(scored, index, self.decision(part))
        if correction := self.corrections[part]:
            probabilities = corrected(correction, fed[0][2], probabilities)
            predicted = decide(probabilities, index, self.decision(part))
        classes = self.card.trained_classes
        return [classes[i] for i in predicted], probabilities[:, sorted_order(classes)]

    def scores(self, rows: Any, task: str | None = None) -> Array:
        """(rows, classes), in the order of `card.classes`. They are not probabilities."""
        part, index = self._route(task)
        if self.corrections[part] or sum(m.part == part for m in self.card.members) > 1:
            return np.log(self.predict_with_proba(rows, task)[1] + 1e-300)
        _, trainer, x, tasks = next(self._fed(rows, part, index))
        columns = [self.card.trained_classes.index(label) for label in self.card.classes]
        return trainer.predict(x, tasks)[:, columns]

    def embed(self, rows: Any, task: str | None = None) -> Array:
        """The leading member's representation of the rows."""
        _, trainer, x, tasks = next(self._fed(rows, *self._route(task)))
        return trainer.embed(x, tasks)

    def _route(self, task: str | None) -> tuple[int, int | None]:
        """The part that answers for a task, and the task's position in it."""
        if task is None and len(self.card.parts) > 1:
            raise ValueError(f"this model has one part a pair; give task: {', '.join(self.tasks)}")
        if task is None or task in self.card.unlabelled:
            return 0, None
        if task not in self.tasks:
            raise ValueError(unknown("task", task, self.tasks))
        part = next(i for i, tasks in enumerate(self.card.parts) if task in tasks)
        return part, self.card.parts[part].index(task)

    def _fed(
        self, rows: Any, part: int, task: int | None
    ) -> Iterator[tuple[Member, Trainer[Any], Array, Array | None]]:
        """Each member of a part, with the rows and their tasks as its trainer takes them."""

        @cache
        def inputs(encoder: int | None, backbone: str | None, precision: Precision) -> Array:
            if encoder is not None:
                return self.card.encoders[encoder].encode(rows)
            if backbone and len(self.card.input_shape) > 1:
                from sweepd_trainers.features import frozen_features

                images = inputs(None, None, "float32")
                return frozen_features(images, backbone, self.context, precision=precision)
            from sweepd_trainers.inputs import conform

            return conform(rows, self.card.input_shape, self.card.columns)

        for i, member in enumerate(self.card.members):
            if member.part == part:
                trainer = self._trainer(i)
                x = inputs(member.encoder, trainer.params.frozen_backbone(), member.precision)
                yield member, trainer, x, None if task is None else np.full(len(x), task)

    def _trainer(self, i: int) -> Trainer[Any]:
        if i not in self._trainers:
            member = self.card.members[i]
            declaration = catalog.find(member.trainer)
            params: Params = declaration.params.model_validate(member.params)
            shape = Shape(member.shape, len(self.card.classes), len(self.card.parts[member.part]))
            trainer = build(declaration, params, shape, self.context)
            trainer.load_weights(self.states[i])
            self._trainers[i] = trainer
        return self._trainers[i]
