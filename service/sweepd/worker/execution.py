"""One job inside a worker, from its start to its last report."""

import os
import pkgutil
import re
import sys
import time
import traceback
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from threadpoolctl import threadpool_limits

import sweepd
from sweepd.worker.messages import (
    CHECKPOINT_BYTES_A_SECOND,
    Job,
    Report,
    ResultJob,
    ScriptJob,
    TrialJob,
    WorkerSettings,
)
from sweepd.worker.scripts.trial import run_script
from sweepd_spaces import catalog, code_version
from sweepd_trainers import Context
from sweepd_trainers.cache import Cache
from sweepd_trainers.contract import Reuse
from sweepd_trainers.problem import LearningProblem
from sweepd_trainers.trial import Diverged, TrialRun, seed_globals, trainer_inputs

_GPU_FULL = re.compile("OutOfMemory|CUDA (error: )?out of memory|_STATUS_ALLOC_FAILED")
_verified: set[tuple[str, str | None]] = set()


def worker_context(settings: WorkerSettings, node: str, device: str) -> Context:
    if settings.version != sweepd.__version__:
        raise RuntimeError(
            f"the worker on {node} has sweepd {sweepd.__version__} and the server has "
            f"{settings.version}; install the same version on every node"
        )
    return Context(
        device=device,
        cache=Cache(settings.cache_bytes),
        disk_cache=settings.disk_cache
        or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sweepd",
        weights_folder=settings.weights_folder,
    )


def execute(job: Job, context: Context) -> Generator[Report, None, None]:
    """Never raises: the last report says how the job ended."""
    try:
        # Once imported, a worker's code stays as it was, whatever becomes of its files.
        for trainer, version in job.code_versions.items() - _verified:
            code_version.check(catalog.find(trainer), version)
            pkgutil.resolve_name(catalog.find(trainer).implementation)
            _verified.add((trainer, version))
        if isinstance(job, ScriptJob):
            yield from run_script(job, context)
        elif isinstance(job, TrialJob):
            yield from _train(job, replace(context, seed=job.seed))
        elif isinstance(job, ResultJob):
            from sweepd.worker.finalize import finalize

            _limit_threads(job.threads, len(sys.modules))
            yield finalize(job, context)
    except Diverged as error:
        yield Report(ending="diverged", reason=str(error))
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        exhausted = isinstance(error, MemoryError) or _GPU_FULL.search(repr(error)) is not None
        cause = f"{'out of memory: ' * exhausted}{type(error).__name__}: {error}"
        # Only a new process is sure to give a GPU's memory back and clear its errors.
        on_gpu = context.device != "cpu"
        yield Report(
            ending="failed",
            reason=cause,
            retire=exhausted or on_gpu,
            out_of_gpu_memory=on_gpu and not isinstance(error, MemoryError) and exhausted,
        )


def _train(job: TrialJob, context: Context) -> Iterator[Report]:
    print(f"{job.label} on {context.device}: {job.params}")
    _limit_threads(job.threads, len(sys.modules))
    problem = job.problem.fetch(context.cache) if job.problem else None
    if problem:
        # Half of the cache is left to the rows, and to other experiments.
        fits = sum(1 if part.folds is None else int(part.folds.max()) + 1 for part in problem.parts)
        context = replace(context, reuse=Reuse(job.repeats, context.cache.limit // (2 * fits)))
        trainer_inputs(
            problem, catalog.find(job.trainer).params.model_validate(job.params), context
        )
    if job.timed:
        yield Report()
    trial = _start(job, problem, context)
    if job.checkpoint is not None:
        try:
            trial.resume(job.checkpoint)
            print(f"resumed after step {trial.steps_done}")
        except Exception as error:
            print(f"starting again, since the checkpoint is damaged: {error}")
            trial = _start(job, problem, context)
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
    cost = -job.objective.signed(trial.best)
    if problem and cost <= job.outputs_up_to:
        report.outputs = trial.outputs().to_bytes()
    if cost <= job.model_up_to and (model := trial.model()).weights:
        report.model = model.to_bytes()
    yield report


def _start(job: TrialJob, problem: LearningProblem | None, context: Context) -> TrialRun:
    declaration = catalog.find(job.trainer)
    seed_globals(job.seed)
    return TrialRun(
        declaration,
        declaration.params.model_validate(job.params),
        problem,
        job.selection,
        objective=job.objective,
        metrics=job.metrics,
        defaults=declaration.params.model_validate(job.defaults),
        context=context,
    )


@lru_cache(maxsize=1)
def _limit_threads(threads: int, modules_loaded: int) -> None:
    """Finding the thread pools is slow, so it is done again only after an import."""
    threadpool_limits(threads)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)
