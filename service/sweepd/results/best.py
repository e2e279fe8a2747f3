"""An experiment's answer."""

from typing import Any

from sweepd.errors import Conflict
from sweepd.records import ENDED, Estimate, ExperimentRecord, Result, TestScore
from sweepd.results import ranking
from sweepd.results.pareto import pareto
from sweepd.results.ranking import RankedTrial, Ranking, lead
from sweepd.results.verdict import verdict
from sweepd.store.database import Connection
from sweepd.views import ORACLE_WARNING, Best, Confirmation, Contender
from sweepd_spaces import catalog
from sweepd_spaces.space import edges


def decided(
    connection: Connection, experiment: ExperimentRecord, result: Result | None = None
) -> Ranking:
    """The ranking, which has a winner."""
    ranked = ranking.load(connection, experiment, result)
    if not ranked.entries:
        why = experiment.reason if experiment.state in ENDED else "no trial has completed yet"
        raise Conflict(f"experiment {experiment.id} has no best trial: {why}")
    return ranked


def best(
    connection: Connection, experiment: ExperimentRecord, result: Result | None = None
) -> Best:
    """By default the latest result, or the best so far if there is none."""
    ranked, resolved = decided(connection, experiment, result), experiment.resolved
    (winner, *others), result = ranked.entries, ranked.result
    candidate = resolved.candidate(winner.trial.trainer)
    defaults = ranked.defaults.get(candidate.trainer)
    peers = [other for other in others if other.standing[0] == winner.standing[0]]
    runner_up = peers[0] if peers else None
    ties = [peer.trial.number for peer in peers if peer.standing == winner.standing]
    inside = None
    if experiment.spec.space is not None and candidate.outside(winner.trial.params):
        inside = next((e for e in others if not candidate.outside(e.trial.params)), None)
    if result and result.labels:  # the search's scores no longer say which came next, or as near
        second = result.members[1:2]
        runner_up = next((e for e in others if e.model_trial.number in second), None)
        ties, inside = [], None
    confirmation = None
    if winner.runs:
        confirmation = Confirmation(
            **dict(Estimate.of(winner.values, resolved.metric())),
            trials=[run.number for run in winner.runs],
            failed_seeds=winner.failed_seeds,
            versus_runner_up=lead(winner, runner_up),
            versus_defaults=lead(winner, defaults),
        )
    stop = result.ranked[1] if result else None
    each_best = {entry.trial.trainer: entry for entry in reversed(ranked.entries)}
    device_note = candidate.device_note
    if not any(each.resources.gpu for each in resolved.candidates):  # the winner may want none
        device_note = next(
            filter(None, (c.device_note for c in (candidate, *resolved.candidates))), None
        )
    assert winner.score is not None
    return Best(
        experiment=experiment.id,
        trainer=candidate.trainer,
        final=experiment.state in ENDED,
        result=result.number if result else None,
        trial=winner.trial.number,
        params=winner.trial.params,
        selection=resolved.selection,
        objective=resolved.objectives[0],
        metric=resolved.metric(),
        score=result.score if result else winner.score,
        verdict=verdict(experiment, ranked, ties, inside),
        warning=ORACLE_WARNING if resolved.selection == "oracle" else None,
        splits=resolved.splits,
        model_trial=winner.model_trial.number,
        seed=winner.model_trial.seed,
        metrics=winner.model_trial.metrics,
        notes=winner.model_trial.notes
        | ({"device": device_note} if device_note else {})
        | (result.notes if result else {}),
        test=result.test if result else None,
        baselines=result.baselines if result else [],
        labels=result.labels if result else 0,
        estimate=result.estimate if result else None,
        test_without_labels=result.test_without_labels if result else None,
        members=result.members if result else [],
        refit=bool(result and result.refit),
        defaults=defaults and _contender(defaults, result.defaults_test if result else None),
        runner_up=runner_up and _contender(runner_up),
        best_inside=inside and _contender(inside),
        by_trainer=[_contender(e) for e in ranked.entries if each_best[e.trial.trainer] is e],
        confirmation=confirmation,
        ties=ties,
        at_edge=edges(candidate.space, winner.trial.params),
        pareto=pareto(connection, experiment, stop) if len(resolved.objectives) > 1 else None,
    )


def _contender(entry: RankedTrial, test: TestScore | None = None) -> Contender:
    trial = entry.trial
    return Contender(
        trial=trial.number, trainer=trial.trainer, params=trial.params, score=entry.score, test=test
    )


def best_spec(connection: Connection, experiment: ExperimentRecord) -> dict[str, Any]:
    """A spec that trains the best configuration again."""
    ranked = decided(connection, experiment)
    run, result = ranked.entries[0].model_trial, ranked.result
    script = experiment.resolved.candidates[0].script
    declared = None if script else catalog.trainers().get(run.trainer)
    noted = declared.params.noted if declared else ()
    written = experiment.spec.written()
    kept = {k: v for k, v in written.items() if k in ("data", "objectives", "resources")}
    if experiment.resolved.tasks:
        kept["selection"] = experiment.resolved.selection
    if result and not result.labels and (result.refit or "refit" in written):
        kept["refit"] = result.refit
    return {
        "name": f"{experiment.name[:190]}-best",
        "trainer": f"{script.name}@{script.version}" if script else run.trainer,
        **kept,
        "params": run.params | {name: run.notes[name] for name in noted if name in run.notes},
        "space": {},
        "search": {"seed": run.seed},
        "budget": {"trials": 1},
    }
