"""A trained model as a file: a zip of `model.json` and `weights.safetensors`."""

import io
import os
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence, Sized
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
from sweepd_trainers.matrices import CodedRows
from sweepd_trainers.problem import Label, sorted_order
from sweepd_trainers.routing import Route, Router, gathered

Tasks = str | Sequence[Any] | None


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
    tasks: int | None = None
    """How many the trainer was told of; left out, all its part's."""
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
    domain_column: str | None = None
    """Where rows to predict may name their task."""
    task_known: bool = True
    """Whether it was chosen and tested with each row's task. If not, it never uses one."""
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

    def predict(self, rows: Any, task: Tasks = None) -> list[Label]:
        """The label of each row: an array, a data frame, or a list of images or their paths.

        `task` is that of all the rows, or a list of each one's. Left out, it is read from the
        data set's domain column, if the rows have that.
        """
        return self.predict_with_proba(rows, task)[0]

    def predict_proba(self, rows: Any, task: Tasks = None) -> Array:
        """(rows, classes) probabilities, in the order of `classes_`."""
        if not self.card.calibrated:
            message = "this model holds no calibration: its probabilities only rank the rows"
            warnings.warn(message, stacklevel=2)
        return self.predict_with_proba(rows, task)[1]

    def predict_with_proba(self, rows: Any, task: Tasks = None) -> tuple[list[Label], Array]:
        """`predict` and `predict_proba` in one pass."""
        rows, routes = self._routes(rows, task)
        each, answers = zip(*(self._answer(rows, route) for route in routes), strict=True)
        probabilities, predicted = gathered(routes, each), answers[0]
        if routes[1:]:
            decided = (self._decisive(route, p) for route, p in zip(routes, each, strict=True))
            predicted = gathered(routes, list(decided)).argmax(axis=1)
            alone = np.bincount(np.concatenate([route.rows for route in routes])) == 1
            for route, own in zip(routes, answers, strict=True):
                predicted[route.rows] = np.where(alone[route.rows], own, predicted[route.rows])
        classes = self.card.trained_classes
        return [classes[i] for i in predicted], probabilities[:, sorted_order(classes)]

    def scores(self, rows: Any, task: Tasks = None) -> Array:
        """(rows, classes), in the order of `card.classes`. They are not probabilities."""
        taken, routes = self._routes(rows, task)
        part, *others = {route.part for route in routes}
        if others or self.corrections[part] or sum(m.part == part for m in self.card.members) > 1:
            return np.log(self.predict_with_proba(rows, task)[1] + 1e-300)
        fed = (next(self._fed(taken, route)) for route in routes)
        columns = [self.card.trained_classes.index(label) for label in self.card.classes]
        return gathered(routes, [trainer.predict(x, t) for _, trainer, x, t in fed])[:, columns]

    def embed(self, rows: Any, task: Tasks = None) -> Array:
        """The leading member's representation of the rows."""
        rows, routes = self._routes(rows, task)
        if len({route.part for route in routes}) > 1:
            raise ValueError(f"each pair has its own space; give task: {', '.join(self.tasks)}")
        fed = (next(self._fed(rows, route)) for route in routes)
        return gathered(routes, [trainer.embed(x, tasks) for _, trainer, x, tasks in fed])

    def tasks_of(
        self, rows: Any, task: str | None = None, domains: Sequence[Any] | None = None
    ) -> list[str | None] | None:
        """The task that each row is answered as, and None for a row of no known task.

        None if the rows come with no `domains` and no domain column, or this model takes none.
        """
        card = self.card
        # Format 1 never read the column, and keeps its answers.
        if card.format == 1 or not card.task_known or len(self.tasks) < 2:
            return None
        if domains is None and card.domain_column:
            from sweepd_trainers.inputs import column_of

            domains = column_of(rows, card.domain_column)
        if domains is None:
            return None
        return self._router.names(domains) if task is None else [task] * len(domains)

    @cached_property
    def _router(self) -> Router:
        return Router(self.card.parts, self.card.unlabelled)

    def _routes(self, rows: Any, task: Tasks) -> tuple[Any, list[Route]]:
        """With the rows in a form that each route can take its own from."""
        task = self.tasks_of(rows) if task is None else task
        if isinstance(task, str) or not isinstance(task, Sized):
            return rows, [self._route(task)]
        from sweepd_trainers.inputs import coded_rows, conform

        if not self.card.encoders:
            rows = conform(rows, self.card.input_shape, self.card.columns)
        elif not isinstance(rows, CodedRows):
            rows = coded_rows(rows, self.card.input_shape[0], self.card.encoders[0].table)
        if len(task) != len(rows):
            raise ValueError(f"there are {len(rows):,} rows but {len(task):,} tasks")
        if not self.card.task_known:
            return rows, [self._route(None)]
        return rows, list(self._router.routes(self._router.names(task)))

    def _route(self, task: str | None) -> Route:
        """Of rows that all have this task."""
        if task is None and len(self.card.parts) > 1:
            raise ValueError(f"this model has one part a pair; give task: {', '.join(self.tasks)}")
        if task is not None and task not in self.tasks:
            raise ValueError(unknown("task", task, self.tasks))
        if task is None or task in self.card.unlabelled or not self.card.task_known:
            return Route(0, None, None)
        part = next(i for i, tasks in enumerate(self.card.parts) if task in tasks)
        return Route(part, None, self.card.parts[part].index(task))

    def _answer(self, rows: Any, route: Route) -> tuple[Array, Array]:
        fed, decision = list(self._fed(rows, route)), self.decision(route.part)
        scored = ((member, trainer.predict(x, tasks)) for member, trainer, x, tasks in fed)
        probabilities, predicted = answer(scored, route.task, decision)
        if correction := self.corrections[route.part]:
            probabilities = corrected(correction, fed[0][2], probabilities)
            predicted = decide(probabilities, route.task, decision)
        return probabilities, predicted

    def _decisive(self, route: Route, probabilities: Array) -> Array:
        """A pair's probabilities as its threshold weighs them, for a vote among pairs."""
        if (decision := self.decision(route.part)) is not None:
            probabilities = probabilities * decision[0]
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def _fed(
        self, rows: Any, route: Route
    ) -> Iterator[tuple[Member, Trainer[Any], Array, Array | None]]:
        """Each member of a part, with the rows and their tasks as its trainer takes them."""
        part, at, task = route
        rows = rows if at is None else rows[at]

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
            tasks = member.tasks or len(self.card.parts[member.part])
            shape = Shape(member.shape, len(self.card.classes), tasks)
            trainer = build(declaration, params, shape, self.context)
            trainer.load_weights(self.states[i])
            self._trainers[i] = trainer
        return self._trainers[i]
