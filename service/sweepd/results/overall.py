"""Which experiments can be ranked against each other, and the best of them."""

from collections import defaultdict
from collections.abc import Sequence

from sweepd.errors import NotFound
from sweepd.records import ExperimentRecord, Result
from sweepd.results.best import best
from sweepd.store import experiments, results
from sweepd.store.database import Connection
from sweepd.views import Overall, Ranked
from sweepd_spaces.metrics import METRICS

ESTIMATED = METRICS["accuracy"].model_copy(
    update={"name": "estimated_accuracy", "label": "estimated accuracy"}
)
Group = dict[str, Ranked | None]
"""By experiment, best first. Those that have no result yet come last."""


def groups(connection: Connection, records: Sequence[ExperimentRecord]) -> dict[str, Group]:
    """In the order of their first records.

    The search's score says nothing of a model that was chosen and corrected by target labels.
    Such experiments rank apart, by the low end of their estimated accuracy, so that a few lucky
    labels do not win. With another objective, which labels do not estimate, each stands alone.
    """
    labelled = results.labelled(connection)
    members: dict[str, list[ExperimentRecord]] = defaultdict(list)
    for record in records:
        key = record.comparison
        if record.id in labelled:
            key += "-labelled" if record.resolved.metrics[0] == "accuracy" else f"-{record.id}"
        members[key].append(record)

    def cost(record: ExperimentRecord) -> float:
        if (result := labelled.get(record.id)) and result.estimate:
            return -result.estimate.low
        if not record.results or record.score is None:
            return float("inf")
        objective = record.resolved.objectives[0]
        return -objective.signed({objective.metric: record.score})

    return {
        key: {
            record.id: _ranked(record, labelled.get(record.id))
            for record in sorted(group, key=lambda record: (cost(record), record.created))
        }
        for key, group in members.items()
    }


def overall(
    connection: Connection, dataset: str | None, trainer: str | None, like: str | None
) -> Overall:
    """The best of the experiments with a result that compare with `like`. By default that is the
    latest one not chosen by an oracle, or the latest of its kind that was given target labels."""
    found = experiments.find(connection, dataset=dataset, trainer=trainer, with_result=True)
    records = {e.id: e for e in sorted(found, key=lambda e: e.resolved.selection == "oracle")}
    every = groups(connection, list(records.values()))
    ranked = {key: [each for each in group.values() if each] for key, group in every.items()}
    if like:
        (key,) = groups(connection, [experiments.get(connection, like)])
    else:
        kinds = {key: records[group[0].experiment].comparison for key, group in ranked.items()}
        alike = [key for key, kind in kinds.items() if kind == next(iter(kinds.values()))]
        key = max(alike, key=lambda key: bool(ranked[key][0].labels), default="")
    if key not in ranked:
        raise NotFound("no completed experiment matches")
    compared = ranked.pop(key)
    return Overall(
        **dict(best(connection, records[compared[0].experiment])),
        ranking=compared,
        not_compared=[group[0] for group in ranked.values()],
    )


def _ranked(experiment: ExperimentRecord, labelled: Result | None) -> Ranked | None:
    if not experiment.results or experiment.score is None:
        return None
    estimate = labelled.estimate if labelled else None
    return Ranked(
        experiment=experiment.id,
        name=experiment.name,
        trainer=experiment.trainer,
        selection=experiment.resolved.selection,
        metric=ESTIMATED if estimate else experiment.resolved.metric(),
        score=estimate.accuracy if estimate else experiment.score,
        labels=labelled.labels if labelled else 0,
        estimate=estimate,
        data=experiment.spec.written().get("data"),
    )
