"""Training a finished trial again: as it was, or on the validation rows too."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sweepd_spaces import Objective, Value, catalog
from sweepd_trainers.contract import Context
from sweepd_trainers.finishing.request import Entry, FinishRequest
from sweepd_trainers.model import Model
from sweepd_trainers.outputs import Outputs
from sweepd_trainers.problem import LearningProblem, Part, RowSet
from sweepd_trainers.trial import TrialRun, seed_globals


@dataclass(frozen=True)
class Trained:
    model: Model
    outputs: Outputs


def start(
    trainer: str,
    params: Mapping[str, Value],
    seed: int,
    request: FinishRequest,
    context: Context,
    objective: Objective | None = None,
) -> TrialRun:
    declaration = catalog.find(trainer)
    seed_globals(seed)
    return TrialRun(
        declaration,
        declaration.params.model_validate(params),
        request.problem,
        request.selection,
        objective=objective,
        metrics=request.metrics,
        context=replace(context, seed=seed),
    )


def as_part(context: Context, phase: str, done: int, parts: int) -> Context:
    """For one of several fits, which count alike in the progress of `phase`."""

    def progress(name: str, units: int, total: int) -> None:
        if name == "refit":
            name, units, total = phase, 100 * done + 100 * units // total, 100 * parts
        context.progress(name, units, total)

    progress("refit", 0, 1)
    return replace(context, progress=progress)


def as_it_was(entry: Entry, request: FinishRequest, context: Context) -> Trained:
    if entry.model is not None:
        return Trained(Model.load(io.BytesIO(entry.model), context), entry.outputs)
    trial = _to_its_step(entry, request, context)
    return Trained(trial.model(), trial.outputs())


def refitted(entry: Entry, request: FinishRequest, context: Context) -> Trained:
    """With no row left to hold out, it keeps the step, calibration and evidence that it had."""
    trial = _to_its_step(entry, replace(request, problem=_whole(request.problem)), context)
    for fit, calibration in zip(trial.fits, entry.outputs.calibrations, strict=True):
        fit.calibration = calibration
    return Trained(trial.model(), replace(trial.outputs(), held_out=entry.outputs.held_out))


def trained(
    entry: Entry, request: FinishRequest, context: Context, refit: bool
) -> Sequence[Trained]:
    """The models that stand for a trial, in equal parts."""
    if not refit:
        return [as_it_was(entry, request, context)]
    again = refitted(entry, request, context)
    if catalog.find(entry.trainer).params.model_validate(entry.params).steps() == 1:
        return [again]
    # Nothing checks the new run's step, so the run that was checked stays beside it.
    return [again, as_it_was(entry, request, context)]


def _to_its_step(entry: Entry, request: FinishRequest, context: Context) -> TrialRun:
    step = entry.outputs.step
    last = Objective(metric="step") if step else None
    trial = start(entry.trainer, entry.params, entry.seed, request, context, last)
    while not trial.done and trial.steps_done != step:
        context.progress("refit", trial.steps_done, step or trial.steps_done + 1)
        trial.step()
    return trial


def _whole(problem: LearningProblem) -> LearningProblem:
    return replace(problem, key=f"{problem.key}/whole", parts=tuple(map(_joined, problem.parts)))


def _joined(part: Part) -> Part:
    train, scored = part.train, part.scored
    assert scored is not None and scored.y is not None and train.y is not None
    added = scored.take((scored.y >= 0) & ~np.isin(scored.index, train.index))
    sides = (train.index, added.index), (train.task, added.task), (train.y, added.y)
    source = part.source
    if source is not None or (part.target is not None and np.isin(added.index, part.target).any()):
        source = np.zeros(len(train.index), int) if source is None else source
        source = np.concatenate([source, np.full(len(added.index), source.max() + 1)])
    rows = RowSet(*map(np.concatenate, sides))  # type: ignore[arg-type]
    return replace(part, train=rows, scored=None, folds=None, source=source)
