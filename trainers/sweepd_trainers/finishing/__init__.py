"""From a search's trials to the experiment's model. It runs on a worker, with no test label."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sweepd_spaces import Params, catalog
from sweepd_spaces.backbones import photographs
from sweepd_spaces.declaration import mean_metric
from sweepd_trainers.contract import Context
from sweepd_trainers.finishing import averaging, training
from sweepd_trainers.finishing.request import BaselineRun, Entry, Finished, FinishRequest
from sweepd_trainers.finishing.shift_note import shift_notes
from sweepd_trainers.model import Model
from sweepd_trainers.outputs import Outputs

__all__ = ["BaselineRun", "Entry", "FinishRequest", "Finished", "finish"]

log = logging.getLogger(__name__)


def finish(request: FinishRequest, context: Context) -> Finished:
    """What fails, but for the winner itself, is noted and left out."""
    notes: dict[str, str] = {}
    finished = None
    if request.refit and request.selection != "validation":
        notes["refit"] = f"none: {request.selection} selection has no validation rows to add"
    with _noted(notes, "averaging or refitting"):
        finished = _improved(request, context, notes)
    if finished is None:
        winner = request.entries[0]
        finished = Finished(winner.model, winner.outputs, [winner.number])
        if winner.model is None:
            again = training.as_it_was(winner, request, context)
            finished = Finished(_file(again.model), again.outputs, [winner.number])
    baselines = []
    for done, name in enumerate(request.baselines):
        with _noted(notes, f"baseline {name}"):
            own = training.as_part(context, "baselines", done, len(request.baselines))
            baselines.append(_baseline(name, request, own, finished.refit))
    context.progress("baselines", 1, 1)
    if request.selection == "label-free":
        with _noted(notes, "shift"):
            notes |= shift_notes(request, _baseline_params("logistic", request), context)
    defaults = None
    with _noted(notes, "refitting the defaults"):
        defaults = _defaults(request, context, finished)
    return replace(finished, baselines=baselines, notes=notes, defaults=defaults)


@contextmanager
def _noted(notes: dict[str, str], what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.exception("%s failed", what)
        notes[what] = f"failed: {type(error).__name__}: {error}"


def _file(model: Model) -> bytes | None:
    return model.to_bytes() if any(model.states) else None


def _improved(request: FinishRequest, context: Context, notes: dict[str, str]) -> Finished | None:
    """The average of several trials, or a refit, or both; None where the winner stands as it is."""
    problem, (winner, *others) = request.problem, request.entries
    if winner.outputs.held_out is None or not winner.outputs.calibrations:
        return None
    table = problem.inputs.ndim == 2
    # Training on images again would cost as much as the search gave the trial.
    usable = [e for e in others if e.outputs.calibrations and (table or e.model)]
    entries = [winner, *usable] if request.auto else [winner]
    chosen = averaging.choose(problem, [entry.outputs for entry in entries])
    refit = _refit_helps(request) if request.refit is None else request.refit
    if not refit and list(chosen) == [0]:
        return None
    runs: list[training.Trained] = []
    weights: list[float] = []
    for done, (i, weight) in enumerate(chosen.items()):
        own = training.as_part(context, "refit", done, len(chosen))
        runs += (each := training.trained(entries[i], request, own, refit))
        weights += [weight / len(each)] * len(each)
    outputs, decisions = averaging.average_outputs(request, [run.outputs for run in runs], weights)
    model = averaging.average_models([run.model for run in runs], weights, decisions)
    if len(chosen) > 1:
        shares = (f"{entries[i].number} ({entries[i].trainer}, {w:.0%})" for i, w in chosen.items())
        notes["average"] = f"of trials {', '.join(shares)}"
    return Finished(_file(model), outputs, [entries[i].number for i in chosen], refit)


def _refit_helps(request: FinishRequest) -> bool:
    """Cross-validation's models have used every row, and their average does as well as a refit."""
    problem, part = request.problem, request.problem.parts[0]
    protocol = problem.sized or request.entries[0].params.get("recipe") == "paper"
    return problem.inputs.ndim == 2 and part.target is None and part.folds is None and not protocol


def _defaults(request: FinishRequest, context: Context, finished: Finished) -> Outputs | None:
    entry = next((e for e in request.entries if e.number == request.defaults), None)
    if entry is None:
        return None
    if finished.members == [entry.number]:
        return finished.outputs
    if not (finished.refit and entry.outputs.calibrations):
        return entry.outputs
    own = training.as_part(context, "defaults", 0, 1)
    runs = [run.outputs for run in training.trained(entry, request, own, refit=True)]
    return averaging.average_outputs(request, runs, [1] * len(runs))[0]


def _baseline(name: str, request: FinishRequest, context: Context, refit: bool) -> BaselineRun:
    """With its defaults, on the rows that the final model learned from."""
    params = _baseline_params(name, request)
    scored_by = mean_metric(request.selection, request.metrics[0])
    if name == "commonest" and request.metrics[0] != "accuracy":
        # A threshold would make it answer another class. A label-free score then has other units.
        request = replace(request, metrics=["accuracy", *request.metrics])
        scored_by = "" if request.selection == "label-free" else scored_by

    def run() -> BaselineRun:
        values = params.model_dump()
        trial = training.start(name, values, 0, request, context)
        score, outputs = trial.run().get(scored_by), trial.outputs()
        if refit:
            again = training.refitted(Entry(0, name, values, 0, 0, outputs), request, context)
            outputs = averaging.average_outputs(request, [again.outputs], [1])[0]
        return BaselineRun(name, score, outputs, values)

    key = request.problem.key, request.selection, tuple(request.metrics), scored_by, refit
    return context.cache.get((*key, name, params.model_dump_json()), run)


def _baseline_params(name: str, request: FinishRequest) -> Params:
    """With the winner's backbone, if it has one: it is at hand, and the comparison is fair."""
    winner = request.entries[0]
    params = catalog.find(winner.trainer).params.model_validate(winner.params)
    backbone = params.frozen_backbone()
    if backbone is None and photographs(request.problem.profile):
        backbone = str(params.active().get("backbone") or "") or None
    declared = catalog.find(name).params
    given = {"backbone": backbone} if backbone and "backbone" in declared.model_fields else {}
    return declared.resolve(given, request.problem.profile)
