"""What a worker is sent: to run a trial, or to make an experiment's result."""

import io
import zipfile
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sweepd.data.splits.splits import Splits
from sweepd.data.store import DatasetStore
from sweepd.errors import Conflict
from sweepd.experiments.scripts import seed_parameter
from sweepd.records import ExperimentRecord, Result, TrialRecord, now
from sweepd.results.given_labels import target_labels
from sweepd.results.ranking import Ranking
from sweepd.store import labels
from sweepd.store.database import Database
from sweepd.store.files import MODEL, OUTPUTS, ExperimentFiles
from sweepd.worker.messages import (
    LabelsJob,
    Report,
    ResultJob,
    ScriptJob,
    SharedCode,
    SharedProblem,
    TrialJob,
)
from sweepd_spaces.declaration import mean_metric

QUICK_SECONDS = 5
"""Of a trial that may be trained again for a lesser part in a choice by labels."""


def trial_job(
    record: ExperimentRecord,
    trial: TrialRecord,
    problem: SharedProblem | None,
    thresholds: tuple[float, float],
    checkpoint: bytes | None,
    repeats: int,
) -> TrialJob:
    return TrialJob(
        **_common(record, f"trial {trial.number}", trial.trainer, problem),
        trainer=trial.trainer,
        params=trial.params,
        defaults=record.resolved.candidate(trial.trainer).defaults,
        seed=trial.seed,
        objective=record.resolved.objectives[0],
        model_up_to=thresholds[0],
        outputs_up_to=thresholds[1],
        checkpoint=checkpoint,
        timed=record.budget.trial_seconds is not None,
        repeats=repeats,
    )


def script_job(record: ExperimentRecord, job: TrialJob, code: SharedCode) -> ScriptJob:
    script = record.resolved.candidates[0].script
    assert script is not None
    seed = {name: job.seed} if (name := seed_parameter(script, record.spec)) else {}
    return ScriptJob(
        **vars(replace(job, code_versions={})),
        code=code,
        command=script.command_line(job.params | seed),
        objectives=record.resolved.objectives,
    )


def result_job(
    record: ExperimentRecord,
    ranking: Ranking,
    size: int,
    problem: SharedProblem | None,
    files: ExperimentFiles,
    datasets: DatasetStore,
    database: Database,
) -> ResultJob | Report:
    """Reads the trials' files, so call it in the background. With no data set there is nothing
    for a worker to do, and the answer is its report."""
    winner = ranking.entries[0]
    assert winner.score is not None
    draft = Result(
        number=record.results + 1,
        ranked=(record.resolved.ranked_from, size),
        trial=winner.trial.number,
        model_trial=winner.model_trial.number,
        score=winner.score,
        created=now(),
    )
    if record.dataset is None or record.resolved.family == "standalone":
        return Report(ending="completed", model=_model(files, draft.model_trial), result=draft)
    from sweepd_trainers.finishing import Entry

    defaults = ranking.defaults.get(winner.trial.trainer)
    tested = [winner, *([defaults] if defaults and defaults.values else [])]
    needed = {run.number for entry in tested for run in (entry.model_trial, *entry.runs)}
    stored, entries = files.trials_with(OUTPUTS) | needed, []
    for ranked in {e.trial.number: e for e in (*ranking.entries, *tested)}.values():
        for run in dict.fromkeys([ranked.model_trial, *ranked.runs]):
            if ranked.score is None or run.state != "completed" or run.number not in stored:
                continue
            with suppress(*(() if run.number in needed else (Conflict,))):
                entry = Entry(
                    number=run.number,
                    trainer=run.trainer,
                    params=run.params,
                    seed=run.seed,
                    score=ranked.score,
                    outputs=files.read_outputs(files.of_trial(run.number, OUTPUTS)),
                    model=_model(files, run.number),
                    confirms=run.confirms,
                )
                entries.append(entry)
    splits = files.read_splits(datasets, record.dataset)
    return ResultJob(
        **_common(record, "result", winner.trial.trainer, problem),
        draft=draft,
        entries=entries,
        defaults=tested[1].model_trial.number if tested[1:] else None,
        seeds={entry.model_trial.number: [run.number for run in entry.runs] for entry in tested},
        auto=_may_average(record),
        refit=record.spec.refit,
        baselines=record.resolved.baselines,
        truth=splits.truth(),
        labels=_labels_job(record, ranking, splits, database),
    )


def _labels_job(
    record: ExperimentRecord, ranking: Ranking, splits: Splits, database: Database
) -> LabelsJob | None:
    """Labels that come after these are read give a new revision, and so a new job."""
    with database.read() as connection:
        if not (given := labels.find(connection, record.id)):
            return None
    runs = [entry.model_trial for entry in ranking.entries]
    return LabelsJob(
        labels=target_labels(splits, given),
        classes=[splits.dataset.manifest.classes[i] for i in sorted({r.label for r in given})],
        slow={run.number for run in runs if run.seconds > QUICK_SECONDS},
        defaults={name: entry.model_trial.number for name, entry in ranking.defaults.items()},
    )


def _may_average(record: ExperimentRecord) -> bool:
    """An average serves the mean over tasks, and would undo a choice for one task or for speed."""
    resolved = record.resolved
    means = {mean_metric(resolved.selection, metric) for metric in resolved.metrics}
    return bool(resolved.candidates[1:]) and all(o.metric in means for o in resolved.objectives)


def _common(
    record: ExperimentRecord, what: str, trainer: str, problem: SharedProblem | None
) -> dict[str, Any]:
    resolved, candidate = record.resolved, record.resolved.candidate(trainer)
    return {
        "experiment": record.id,
        "name": f"{record.id}-{what.replace(' ', '-')}",
        "label": f"{record.name} ({record.id}) {what}",
        "problem": problem,
        "selection": resolved.selection,
        "metrics": resolved.metrics,
        "code_versions": {trainer: candidate.code_version},
    }


def _model(files: ExperimentFiles, trial: int) -> bytes | None:
    """None if it was not kept or is damaged: it can be trained again."""
    with suppress(FileNotFoundError):
        content = files.of_trial(trial, MODEL).read_bytes()
        return content if zipfile.is_zipfile(io.BytesIO(content)) else None
    return None
