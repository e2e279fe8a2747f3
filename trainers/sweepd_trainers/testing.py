"""Tests that every trainer must pass. A plug-in's own tests inherit them:

class TestMine(TrainerContract):
    declaration = MINE
"""

import io
from collections.abc import Iterator, Mapping
from functools import cache
from typing import ClassVar

import numpy as np

from sweepd_spaces import Choices, DataProfile, Declaration, Dimension, Value, ValueOrRange
from sweepd_spaces.declaration import Family
from sweepd_spaces.space import Config, Space
from sweepd_spaces.space_check import build_space
from sweepd_trainers.contract import Context
from sweepd_trainers.model import Model
from sweepd_trainers.problem import LearningProblem, Part, RowSet
from sweepd_trainers.trial import TrialRun

CLASSES, FEATURES, ROWS = 3, 12, 120


@cache
def small_problem(family: Family) -> tuple[LearningProblem | None, DataProfile | None]:
    """Three overlapping classes in two domains, the second shifted from the first."""
    if family == "standalone":
        return None, None
    rng = np.random.default_rng(0)
    every = np.arange(2 * ROWS)
    y, domain = every % CLASSES, every // ROWS
    centres, shift = rng.normal(size=(CLASSES, FEATURES)), rng.normal(size=FEATURES) / 2
    x = centres[y] + domain[:, None] * shift + rng.normal(size=(len(y), FEATURES)) * 0.8
    if family == "adaptation":
        source, target = (RowSet(every[domain == d], 0 * y[:ROWS], y[domain == d]) for d in (0, 1))
        part = Part(("target",), source, target, target, target.index)
    else:
        held = every % 4 == 0
        train, scored = (RowSet(every[mask], domain[mask], y[mask]) for mask in (~held, held))
        part = Part(("first", "second"), train, scored, scored)
    profile = DataProfile(
        kind="features",
        shape=(FEATURES,),
        classes=CLASSES,
        tasks=len(part.tasks),
        rows=len(part.train.index),
        target_rows=0 if part.target is None else ROWS,
    )
    return LearningProblem(family, family, x.astype(np.float32), ("a", "b", "c"), (part,)), profile


def _ends(dimension: Dimension) -> Iterator[Value]:
    if isinstance(dimension, Choices):
        yield from dimension.choices
    elif isinstance(dimension, ValueOrRange):
        yield from (dimension.value, *_ends(dimension.otherwise))
    else:
        yield from (dimension.low, dimension.high)


class TrainerContract:
    declaration: ClassVar[Declaration]
    fixed: ClassVar[Mapping[str, Value]] = {}
    """Parameters to hold fixed, such as few epochs."""
    brief: ClassVar[Mapping[str, Value]] = {}
    """More of them, for the tests in which it need not learn."""
    least_accuracy: ClassVar[float] = 0.8
    resumes: ClassVar[bool] = False
    """Demand checkpoints, rather than test them only if the trainer has `progress`."""

    def space(self, brief: bool = True) -> Space:
        fixed = {**self.fixed, **(self.brief if brief else {})}
        profile = small_problem(self.declaration.family)[1]
        return build_space(self.declaration.params, fixed, data=profile)

    def trial(self, config: Config | None = None, seed: int = 0) -> TrialRun:
        params = self.declaration.params.model_validate(config or self.space().defaults())
        problem = small_problem(self.declaration.family)[0]
        return TrialRun(self.declaration, params, problem, context=Context(seed=seed))

    def outcome(self, trial: TrialRun) -> tuple[dict[str, float], bytes]:
        metrics = {name: value for name, value in trial.run().items() if name != "seconds"}
        weights = trial.model().weights
        return metrics, b"".join(weights[name].tobytes() for name in sorted(weights))

    def test_it_learns_a_small_problem(self) -> None:
        trial = self.trial(self.space(brief=False).defaults())
        metrics = trial.run()
        assert self.declaration.metrics.keys() <= metrics.keys()
        assert trial.problem is None or metrics["val_accuracy"] > self.least_accuracy

    def test_it_repeats_under_a_seed_and_declares_whether_the_seed_matters(self) -> None:
        first, again, other = (self.outcome(self.trial(seed=seed)) for seed in (1, 1, 2))
        assert first == again
        assert (first != other) == self.declaration.stochastic

    def test_it_survives_save_and_load(self) -> None:
        trial = self.trial()
        trial.run()
        model = Model.load(io.BytesIO(trial.model().to_bytes()))
        assert model.card.params == trial.params.model_dump()
        if problem := trial.problem:
            part, expected = problem.parts[0], trial.outputs().test
            for i, task in enumerate(part.tasks):
                rows = problem.inputs[part.test.index[part.test.task == i]]
                labels = [problem.classes[k] for k in expected.predicted[part.test.task == i]]
                probabilities = model.predict_proba(rows, task)
                assert np.allclose(probabilities, expected.scores[part.test.task == i], atol=0.02)
                assert model.predict(rows, task) == labels
                assert model.predict(rows[:1], task) == labels[:1]

    def test_a_resumed_trial_ends_as_an_unbroken_one(self) -> None:
        broken, resumed = self.trial(), self.trial()
        broken.step()
        able = self.resumes or any(trainer.progress() is not None for trainer in broken.trainers)
        if able and not broken.done:
            checkpoint = broken.checkpoint()
            assert checkpoint, "the trial gave no checkpoint"
            resumed.resume(checkpoint)
            assert (resumed.steps_done, resumed.best) == (1, broken.best)
        assert self.outcome(resumed) == self.outcome(broken)

    def test_it_stays_finite_at_the_ends_of_its_ranges(self) -> None:
        space = self.space()
        ends = {name: list(_ends(dimension)) for name, dimension in space.dimensions.items()}
        alone = [{name: value} for name, values in ends.items() for value in values]
        corners = [{name: values[end] for name, values in ends.items()} for end in (0, -1)]
        for drawn in alone + corners:
            if config := space.configure(drawn):
                assert np.isfinite(list(self.trial(config).run().values())).all(), drawn
