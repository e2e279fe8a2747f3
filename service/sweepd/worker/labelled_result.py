"""Making a result again, by the target labels that the user gave."""

from typing import Any

from sweepd.records import AccuracyEstimate, TestScore
from sweepd.worker.messages import LabelsJob, Report, ResultJob
from sweepd_trainers import Context
from sweepd_trainers.evaluation import evaluate
from sweepd_trainers.finishing import Finished, FinishRequest
from sweepd_trainers.finishing.with_labels import BASELINE, finish_with_labels
from sweepd_trainers.outputs import Outputs


def relabelled(
    job: ResultJob, request: FinishRequest, finished: Finished, report: Report, context: Context
) -> Report:
    """`finished` and `report` are what the experiment gives without them."""
    assert job.labels is not None and report.result is not None
    given: LabelsJob = job.labels
    found = finish_with_labels(request, finished, given.labels, given.slow, context)
    chosen, (accuracy, low, high) = found.members[0][0], found.accuracy

    def test(outputs: Outputs | None) -> TestScore | None:
        scores = outputs and evaluate(outputs, job.truth)
        return TestScore(**scores) if scores else None

    outputs = {entry.number: entry.outputs for entry in job.entries}
    trials = [entry.number for entry, _ in found.members if entry.number != BASELINE]
    notes = {name: note for name, note in report.result.notes.items() if name != "average"}
    if found.members[1:]:
        notes["average"] = "of " + ", ".join(
            f"the {entry.trainer} baseline ({weight:.0%})"
            if entry.number == BASELINE
            else f"trial {entry.number} ({entry.trainer}, {weight:.0%})"
            for entry, weight in found.members
        )
    made: dict[str, Any] = {
        "trial": chosen.number if chosen.confirms is None else chosen.confirms,
        "model_trial": chosen.number,
        "score": chosen.score,
        "test": test(found.held_out),
        "test_without_labels": report.result.test,
        "defaults_test": test(outputs.get(given.defaults.get(chosen.trainer, BASELINE))),
        "members": trials if trials[1:] else [],
        "refit": False,
        "notes": notes,
        "labels": len(given.labels.index),
        "labelled_classes": given.classes,
        "corrected": request.refit is not False,
        "estimate": AccuracyEstimate(accuracy=accuracy, low=low, high=high),
    }
    result = report.result.model_copy(update=made)
    return Report(
        ending="completed", model=found.model, outputs=found.outputs.to_bytes(), result=result
    )
