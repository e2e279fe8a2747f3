"""From a search's trials to the experiment's model. It runs on a worker, with no test label."""

import logging

from sweepd_spaces import catalog
from sweepd_spaces.declaration import mean_metric
from sweepd_trainers.contract import Context
from sweepd_trainers.finishing.request import BaselineRun, Entry, Finished, FinishRequest
from sweepd_trainers.trial import TrialRun

__all__ = ["BaselineRun", "Entry", "FinishRequest", "Finished", "finish"]

log = logging.getLogger(__name__)


def finish(request: FinishRequest, context: Context) -> Finished:
    from dataclasses import replace

    winner, notes, baselines = request.entries[0], {}, []
    model, outputs = winner.model, winner.outputs
    if model is None:
        declaration = catalog.find(winner.trainer)
        trial = TrialRun(
            declaration,
            declaration.params.model_validate(winner.params),
            request.problem,
            request.selection,
            metrics=request.metrics,
            context=replace(context, seed=winner.seed),
        )
        trial.run()
        outputs, made = trial.outputs(), trial.model()
        model = made.to_bytes() if made.weights else None
    for name in request.baselines:
        try:
            baselines.append(_baseline(name, request, context))
        except Exception as error:
            log.exception("the baseline %s failed", name)
            notes[f"baseline {name}"] = f"failed: {type(error).__name__}: {error}"
    return Finished(model, outputs, [winner.number], False, baselines, notes)


def _baseline(name: str, request: FinishRequest, context: Context) -> BaselineRun:
    declaration, problem = catalog.find(name), request.problem
    params = declaration.params.resolve({}, problem.profile)

    def run() -> BaselineRun:
        trial = TrialRun(
            declaration,
            params,
            problem,
            request.selection,
            metrics=request.metrics,
            context=context,
        )
        score = trial.run().get(mean_metric(request.selection, request.metrics[0]))
        return BaselineRun(name, score, trial.outputs())

    key = problem.key, "baseline", name, request.selection, tuple(request.metrics)
    return context.cache.get(key, run)
