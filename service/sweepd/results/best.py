"""An experiment's answer, and the best across experiments."""

from collections import defaultdict
from typing import Any

from sweepd.errors import Conflict, NotFound
from sweepd.records import ENDED, ExperimentRecord, TestScore
from sweepd.results.pareto import pareto
from sweepd.results.ranking import Candidate, Choice, choose, estimate, is_accuracy, lead
from sweepd.results.verdict import verdict
from sweepd.store import experiments
from sweepd.store.database import Connection
from sweepd.views import ORACLE_WARNING, Best, Confirmation, Contender, Overall, Ranked
from sweepd_spaces.space import edges


def decided(connection: Connection, experiment: ExperimentRecord) -> Choice:
    """The choice, which has a winner."""
    choice = choose(connection, experiment)
    if not choice.ranking:
        why = experiment.reason if experiment.state in ENDED else "no trial has completed yet"
        raise Conflict(f"experiment {experiment.id} has no best trial: {why}")
    return choice


def best(connection: Connection, experiment: ExperimentRecord) -> Best:
    choice, resolved = decided(connection, experiment), experiment.resolved
    winner, *others = choice.ranking
    peers = [other for other in others if bool(other.runs) == bool(winner.runs)]
    runner_up = peers[0] if peers else None
    ties = [peer.trial.number for peer in peers if peer.score == winner.score]
    confirmation = None
    if winner.runs:
        confirmation = Confirmation(
            **dict(estimate(winner.values, is_accuracy(experiment))),
            trials=[run.number for run in winner.runs],
            failed_seeds=winner.failed_seeds,
            versus_runner_up=lead(winner, runner_up),
            versus_defaults=lead(winner, choice.defaults),
        )
    assert winner.score is not None
    return Best(
        experiment=experiment.id,
        trainer=experiment.trainer,
        final=experiment.state in ENDED,
        trial=winner.trial.number,
        params=winner.trial.params,
        selection=resolved.selection,
        objective=resolved.objectives[0],
        score=winner.score,
        verdict=verdict(experiment, choice, ties),
        warning=ORACLE_WARNING if resolved.selection == "oracle" else None,
        splits=resolved.splits,
        model_trial=winner.model_trial.number,
        seed=winner.model_trial.seed,
        metrics=winner.model_trial.metrics,
        notes=winner.model_trial.notes,
        test=experiment.tests.best,
        defaults=_contender(choice.defaults, experiment.tests.defaults),
        runner_up=_contender(runner_up, None),
        confirmation=confirmation,
        ties=ties,
        at_edge=edges(resolved.space, winner.trial.params),
        pareto=pareto(connection, experiment) if len(resolved.objectives) > 1 else None,
    )


def _contender(candidate: Candidate | None, test: TestScore | None) -> Contender | None:
    if candidate is None:
        return None
    trial = candidate.trial
    return Contender(trial=trial.number, params=trial.params, score=candidate.score, test=test)


def best_spec(connection: Connection, experiment: ExperimentRecord) -> dict[str, Any]:
    """A spec that trains the best model again."""
    run = decided(connection, experiment).ranking[0].model_trial
    kept = {
        k: v
        for k, v in experiment.spec.written().items()
        if k in ("data", "objectives", "resources")
    }
    if experiment.dataset:
        kept["selection"] = experiment.resolved.selection
    return {
        "name": f"{experiment.name[:190]}-best",
        "trainer": experiment.trainer,
        **kept,
        "params": run.params,
        "space": {},
        "search": {"seed": run.seed},
        "budget": {"trials": 1},
    }


def overall(
    connection: Connection, dataset: str | None, trainer: str | None, like: str | None
) -> Overall:
    """The best of the completed experiments that compare with `like`: by default the latest one
    that was not chosen by an oracle."""
    found = experiments.find(connection, ["completed"], dataset=dataset, trainer=trainer)
    groups: dict[str, list[ExperimentRecord]] = defaultdict(list)
    for experiment in sorted(found, key=lambda e: e.resolved.selection == "oracle"):
        groups[experiment.resolved.comparison].append(experiment)
    key = experiments.get(connection, like).resolved.comparison if like else next(iter(groups), "")
    if key not in groups:
        raise NotFound("no completed experiment matches")
    for group in groups.values():
        objective = group[0].resolved.objectives[0]
        group.sort(key=lambda e: (-objective.signed({objective.metric: e.score or 0}), e.created))
    ranking = groups.pop(key)
    return Overall(
        **dict(best(connection, ranking[0])),
        ranking=[_ranked(experiment) for experiment in ranking],
        not_compared=[_ranked(group[0]) for group in groups.values()],
    )


def _ranked(experiment: ExperimentRecord) -> Ranked:
    assert experiment.score is not None
    return Ranked(
        experiment=experiment.id,
        name=experiment.name,
        trainer=experiment.trainer,
        selection=experiment.resolved.selection,
        score=experiment.score,
        data=experiment.spec.written().get("data"),
    )
