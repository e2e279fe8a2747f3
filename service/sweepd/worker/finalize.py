"""Making a result: the final model and the baselines first, and only then the test."""

from sweepd.records import Baseline, Estimate, TestScore
from sweepd.worker.messages import Report, ResultJob
from sweepd_spaces.metrics import METRICS
from sweepd_trainers import Context
from sweepd_trainers.evaluation import evaluate
from sweepd_trainers.finishing import FinishRequest, finish
from sweepd_trainers.outputs import Outputs


def finalize(job: ResultJob, context: Context) -> Report:
    assert job.problem is not None
    request = FinishRequest(
        problem=job.problem.fetch(context.cache),
        selection=job.selection,
        metrics=job.metrics,
        entries=job.entries,
        auto=job.auto,
        refit=job.refit,
        baselines=job.baselines,
        defaults=job.defaults,
    )
    finished = finish(request, context)
    outputs = {entry.number: entry.outputs for entry in job.entries}

    def accuracy(tested: Outputs) -> float:
        return (evaluate(tested, job.truth, intervals=False) or {})["accuracy"]

    def test(tested: Outputs, run: int | None = None) -> TestScore | None:
        if (scores := evaluate(tested, job.truth, intervals=run is not None)) is None:
            return None
        # A seed that gave no outputs diverged or failed.
        seeds = [
            accuracy(outputs[seed]) if seed in outputs else 0.0
            for seed in (job.seeds[run] if run is not None else ())
        ]
        over_seeds = Estimate.of(seeds, METRICS["accuracy"]) if seeds else None
        return TestScore(**scores, over_seeds=over_seeds)

    final = of_defaults = test(finished.outputs, job.draft.model_trial)
    if finished.defaults is not finished.outputs:
        of_defaults = test(finished.defaults, job.defaults) if finished.defaults else None
    made = {
        "test": final,
        "defaults_test": of_defaults,
        "baselines": [
            Baseline(trainer=run.trainer, score=run.score, test=test(run.outputs))
            for run in finished.baselines
        ],
        "members": finished.members if finished.members[1:] else [],
        "refit": finished.refit,
        "notes": finished.notes,
    }
    report = Report(
        ending="completed",
        model=finished.model,
        outputs=finished.outputs.to_bytes(),
        result=job.draft.model_copy(update=made),
    )
    if job.labels is None:
        return report
    from sweepd.worker.labelled_result import relabelled

    return relabelled(job, request, finished, report, context)
