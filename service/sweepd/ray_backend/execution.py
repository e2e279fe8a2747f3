"""One trial inside a worker, from its assignment to its last report."""

import io
import os
import pkgutil
import random
import sys
import time
import traceback
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import ray
from threadpoolctl import threadpool_limits

import sweepd
from sweepd.scheduler.messages import Assignment, Report, WorkerSettings
from sweepd_spaces import catalog
from sweepd_trainers import Context
from sweepd_trainers.cache import Cache
from sweepd_trainers.problem import LearningProblem
from sweepd_trainers.trial import Diverged, TrialRun, trainer_inputs

CHECKPOINT_BYTES_A_SECOND = 20 * 2**20
"""A checkpoint follows a step once a second of work, or more for a large one, is at stake."""


def site_context(site: WorkerSettings) -> Context:
    if site.version != sweepd.__version__:
        raise RuntimeError(
            f"the worker on {ray.util.get_node_ip_address()} has sweepd {sweepd.__version__} and "
            f"the server has {site.version}; install the same version on every node"
        )
    return Context(
        device="cuda" if ray.get_gpu_ids() else "cpu",
        cache=Cache(site.cache_bytes),
        disk_cache=site.disk_cache
        or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sweepd",
        weights_folder=site.weights_folder,
    )


def execute(assignment: Assignment, context: Context) -> Iterator[Report]:
    """Never raises: the last report says how the trial ended."""
    try:
        yield from _train(assignment, replace(context, seed=assignment.seed))
    except Diverged as error:
        yield Report(ending="diverged", reason=str(error))
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        exhausted = isinstance(error, MemoryError) or "OutOfMemory" in type(error).__name__
        cause = f"{'out of memory: ' * exhausted}{type(error).__name__}: {error}"
        # Only a new process is sure to give a GPU's memory back and clear its errors.
        yield Report(ending="failed", reason=cause, retire=exhausted or context.device != "cpu")


def _train(assignment: Assignment, context: Context) -> Iterator[Report]:
    print(f"{assignment.label} on {context.device}: {assignment.params}")
    declaration = catalog.find(assignment.trainer)
    pkgutil.resolve_name(declaration.implementation)
    params = declaration.params.model_validate(assignment.params)
    _limit_threads(assignment.threads, len(sys.modules))
    problem = None
    if shared := assignment.problem:
        division: LearningProblem = context.cache.get(shared.key, lambda: ray.get(shared.division))
        problem = replace(division, inputs=ray.get(shared.inputs))
        trainer_inputs(problem, params, context)
    if assignment.timed:
        yield Report()
    _seed_globals(assignment.seed)
    trial = TrialRun(
        declaration,
        params,
        problem,
        assignment.selection,
        objective=assignment.objective,
        defaults=declaration.params.model_validate(assignment.defaults),
        context=context,
    )
    if assignment.checkpoint:
        trial.resume(assignment.checkpoint)
        print(f"resumed after step {trial.steps_done}")
    next_checkpoint = time.monotonic() + 1
    while True:
        report = Report(trial.step(), trial.best)
        print(", ".join(f"{name} {value:.5g}" for name, value in report.metrics.items()))
        if trial.done:
            break
        if time.monotonic() >= next_checkpoint:
            report.checkpoint = trial.checkpoint()
            size = len(report.checkpoint or b"")
            next_checkpoint = time.monotonic() + max(1, size / CHECKPOINT_BYTES_A_SECOND)
        yield report
    report.ending, report.notes = "completed", trial.notes()
    if -assignment.objective.signed(trial.best) < assignment.export_below:
        _export(trial, report)
    yield report


def _export(trial: TrialRun, report: Report) -> None:
    if trial.problem:
        file = io.BytesIO()
        np.save(file, trial.test_predictions().astype(np.int32))
        report.predictions = file.getvalue()
    model = trial.model()
    report.model = model.to_bytes() if model.weights else None


@lru_cache(maxsize=1)
def _limit_threads(threads: int, modules_loaded: int) -> None:
    """Finding the thread pools is slow, so it is done again only after an import."""
    threadpool_limits(threads)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)


def _seed_globals(seed: int) -> None:
    """A reused worker would otherwise carry one trial's random state into the next."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed_all(seed)
