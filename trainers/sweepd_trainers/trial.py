"""The one trial loop: step, score, keep the best step, and hand over its model."""

import json
import math
import random
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np
import safetensors.numpy

from sweepd_spaces import Declaration, Objective, Params
from sweepd_spaces.declaration import Selection, mean_metric
from sweepd_spaces.metrics import METRICS
from sweepd_trainers.contract import Array, Context, Shape, State, build
from sweepd_trainers.fitting import Diverged, PartData, PartFit, trainer_inputs
from sweepd_trainers.metrics import Scorer
from sweepd_trainers.model import Card, Member, Model, nest, to_bytes, unnest
from sweepd_trainers.outputs import ClassScores, Outputs, joined
from sweepd_trainers.problem import LearningProblem, sorted_order

__all__ = ["Diverged", "TrialRun", "mean_objective", "seed_globals", "trainer_inputs"]


class TrialRun:
    """One configuration on one problem.

    The first of `metrics` is what `mean`, `worst_task` and `task:NAME` measure, and what class
    weights and decisions serve. `defaults` is the configuration that label-free selection may
    measure against.
    """

    def __init__(
        self,
        declaration: Declaration,
        params: Params,
        problem: LearningProblem | None,
        selection: Selection = "validation",
        *,
        objective: Objective | None = None,
        metrics: Sequence[str] = ("accuracy",),
        defaults: Params | None = None,
        context: Context | None = None,
    ) -> None:
        self.declaration = declaration
        self.params = params
        self.problem = problem
        self.selection = selection
        self.metrics = tuple(dict.fromkeys([*metrics, "accuracy"]))
        self.objective = objective or declaration.objective
        if self.objective.metric == "mean":
            self.objective = mean_objective(selection, self.metrics[0], self.objective)
        self.defaults = defaults or params
        self.context = context or Context()
        self.steps_done = 0
        self.best: dict[str, float] = {}
        """The metrics of the best step so far."""
        self._best_weights: list[State] = []
        self._best_held_out: list[Array | None] | None = None
        self._calibrated = False
        self._started = time.perf_counter()
        self.fits: list[PartFit] = []
        if problem is None:
            self.trainers = [build(declaration, params, Shape(), self.context)]
            return
        self._scorer = Scorer(problem.classes, problem.positive)
        inputs, classes = trainer_inputs(problem, params, self.context), len(problem.classes)
        for i in range(len(problem.parts)):
            data = PartData(problem, i, inputs, params, self.context)
            fit = PartFit(declaration, params, data, classes, self.metrics[0], self.context)
            self.fits.append(fit)
        self.trainers = [trainer for fit in self.fits for trainer in fit.trainers]

    @property
    def done(self) -> bool:
        return self.steps_done >= self.params.steps()

    def step(self) -> dict[str, float]:
        """Train one step and return its metrics. Raises `Diverged`."""
        reported = defaultdict(list)
        for trainer in self.trainers:
            for name, value in trainer.step().items():
                if not math.isfinite(value):
                    raise Diverged(f"{name} was {value} at step {self.steps_done + 1}")
                reported[name].append(float(value))
        self.steps_done += 1
        metrics = {name: fmean(values) for name, values in reported.items()}
        try:
            held_out = self._held_out()
            metrics = self._selection_metrics(held_out) | metrics
        except Diverged as error:
            raise Diverged(f"{error} at step {self.steps_done}") from None
        metrics |= {"step": self.steps_done, "seconds": time.perf_counter() - self._started}
        if self.objective.metric not in metrics:
            raise ValueError(
                f"{self.declaration.name} did not report {self.objective.metric!r}, "
                f"only {', '.join(metrics)}"
            )
        if not self.best or self.objective.signed(metrics) > self.objective.signed(self.best):
            self.best, self._best_held_out = metrics, held_out
            self._best_weights = [] if self.done else [t.weights() for t in self.trainers]
        return metrics

    def run(self) -> dict[str, float]:
        """Train to the end and return the best step's metrics."""
        while not self.done:
            self.step()
        return self.best

    def notes(self) -> dict[str, str]:
        each = [fit.data.notes for fit in self.fits] + [t.notes() for t in self.trainers]
        return {name: note for notes in each for name, note in notes.items()}

    def outputs(self) -> Outputs:
        """The best step's probabilities and answers. Ends training."""
        test, held_out, first_task = [], [], 0
        for fit, scores in zip(self.fits, self._finish(), strict=True):
            part = fit.part
            each = [fit.scores(trainer, part.test) for trainer in fit.trainers]
            test.append((first_task, fit.answers(part.test, each)))
            if part.scored is not None and scores is not None:
                held_out.append((first_task, fit.answers(part.scored, [scores])))
            first_task += len(part.names)
        validated = held_out and self.selection == "validation"
        return Outputs(
            joined(test),
            joined(held_out) if validated else None,
            calibrated=True,
            step=int(self.best.get("step", self.steps_done)),
            calibrations=tuple(fit.calibration for fit in self.fits),
        )

    def model(self) -> Model:
        """The best step's model. Ends training."""
        self._finish()
        name, params = self.declaration.name, self.params.model_dump()
        weights = nest([trainer.weights() for trainer in self.trainers])
        if (problem := self.problem) is None:
            members = (Member(trainer=name, params=params),)
            return Model(Card(trainer=name, params=params, members=members), weights, self.context)
        card = Card(
            trainer=name,
            params=params,
            classes=tuple(problem.classes[i] for i in sorted_order(problem.classes)),
            trained_classes=problem.classes,
            input_shape=problem.inputs.shape[1:],
            columns=problem.columns,
            first_index=problem.first_index,
            parts=tuple(part.tasks for part in problem.parts),
            unlabelled=problem.parts[0].unlabelled,
            domain_column=problem.domain_column,
            task_known=problem.task_known,
            members=tuple(m for i, fit in enumerate(self.fits) for m in fit.members(i)),
            encoders=tuple(fit.data.encoder for fit in self.fits if fit.data.encoder),
            calibrated=True,
        )
        decisions = Model.decision_state([fit.decision for fit in self.fits])
        return Model(card, weights | decisions, self.context)

    def checkpoint(self) -> bytes | None:
        """What `resume` needs to go on from this step, if the trainer can."""
        progress = [state for t in self.trainers if (state := t.progress()) is not None]
        if not progress:
            return None
        loop = json.dumps([self.steps_done, time.perf_counter() - self._started, self.best])
        return to_bytes(
            nest(progress, "progress")
            | nest([trainer.weights() for trainer in self.trainers], "weights")
            | nest(self._best_weights, "best")
            | {"loop": np.frombuffer(loop.encode(), np.uint8)}
        )

    def resume(self, checkpoint: bytes) -> None:
        state, count = safetensors.numpy.load(checkpoint), len(self.trainers)
        self.steps_done, seconds, self.best = json.loads(state["loop"].tobytes())
        self._started -= seconds
        self._best_weights = unnest(state, count, "best")
        weights, progress = unnest(state, count, "weights"), unnest(state, count, "progress")
        for i, trainer in enumerate(self.trainers):
            trainer.load_weights(weights[i])
            trainer.load_progress(progress[i])

    def _held_out(self) -> list[Array | None]:
        return [None if fit.part.scored is None else fit.held_out_scores() for fit in self.fits]

    def _finish(self) -> list[Array | None]:
        """Go back to the best step and calibrate it. Returns each part's held-out scores."""
        for trainer, weights in zip(self.trainers, self._best_weights, strict=False):
            trainer.load_weights(weights)
        self._best_weights = []
        held_out = self._best_held_out = self._best_held_out or self._held_out()
        for fit, scores in zip(self.fits, held_out, strict=True):
            if scores is not None and not self._calibrated:
                fit.calibrate(scores, self._scorer)
            elif self.selection == "label-free" and not self._calibrated:
                from sweepd_trainers.selection import label_free

                label_free.calibrate(fit, self.defaults, self._scorer, self.metrics[0])
        self._calibrated = True
        return held_out

    def _selection_metrics(self, held_out: list[Array | None]) -> dict[str, float]:
        by_task: dict[str, dict[str, float]] = defaultdict(dict)
        for fit, scores in zip(self.fits, held_out, strict=True):
            if scores is not None:
                for name, values in self._measure(fit, scores).items():
                    by_task[name] |= {fit.part.tasks[i]: value for i, value in values.items()}
            elif self.selection == "label-free":
                by_task[self.metrics[0]][fit.part.tasks[0]] = self._label_free(fit)
        if not by_task:  # no data set, or a refit on every row
            return {}
        if not (first := by_task[self.metrics[0]]):
            label = METRICS[self.metrics[0]].label
            raise ValueError(f"no task's selecting rows have the classes that {label} needs")
        means = {mean_metric(self.selection, m): fmean(v.values()) for m, v in by_task.items() if v}
        worst = min if mean_objective(self.selection, self.metrics[0]).goal == "maximize" else max
        tasks = {f"task:{task}": value for task, value in first.items()}
        return {**means, "worst_task": worst(first.values()), **tasks}

    def _measure(self, fit: PartFit, scores: Array) -> dict[str, dict[int, float]]:
        scored = fit.part.scored
        assert scored is not None and scored.y is not None
        answers = ClassScores(scored.index, scored.task, scores, scores.argmax(axis=1))
        if self.metrics != ("accuracy",):
            fit.calibrate(scores, self._scorer)
            answers = fit.answers(scored, [scores])
        given = scored.task, scored.y, answers.predicted, answers.scores
        return {name: self._scorer.by_task(name, *given) for name in self.metrics}

    def _label_free(self, fit: PartFit) -> float:
        from sweepd_trainers.selection import label_free

        return label_free.score(fit, self.defaults, self._scorer, self.metrics[0])


def mean_objective(selection: Selection, metric: str, given: Objective | None = None) -> Objective:
    """The mean over tasks of a metric under a rule, with the metric's goal unless one is given."""
    goal = "maximize" if selection == "label-free" else METRICS[metric].goal or "maximize"
    if given is not None and "goal" in given.model_fields_set:
        goal = given.goal
    return Objective(metric=mean_metric(selection, metric), goal=goal)


def seed_globals(seed: int) -> None:
    """A reused worker would otherwise carry one trial's random state into the next."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
