"""Trials, and the best of them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import PlainTextResponse

from sweepd.api.context import (
    TABLES,
    Filter,
    Id,
    Limit,
    Offset,
    Served,
    TableFormat,
    attachment,
    download,
    reading,
)
from sweepd.errors import Invalid, NotFound
from sweepd.records import TrialState
from sweepd.results import best, exports, overall, ranking
from sweepd.store import events, results, trials
from sweepd.views import Best, Curve, Export, Overall, Page, Trial

router = APIRouter(tags=["results"])

Number = Annotated[int, Path(ge=0, lt=2**31, description="The trial's number.")]


@router.get("/experiments/{id}/trials")
def list_trials(
    id: Id,
    service: Served,
    limit: Limit = 1000,
    offset: Offset = 0,
    state: TrialState | None = None,
    order: Annotated[
        Literal["number", "score"],
        Query(description="`score` lists the search's completed trials, best first."),
    ] = "number",
) -> Page[Trial]:
    if order == "score" and state not in (None, "completed"):
        raise Invalid("only completed trials can be ordered by score")
    with reading(service, id) as (connection, record):
        if order == "score":
            found = ranking.page(connection, record, limit, offset)
            total = trials.count_leaders(connection, id)
        else:
            found = trials.page(connection, id, limit, offset, state)
            total = record.counts.get(state, 0) if state else sum(record.counts.values())
    return Page(items=[Trial.model_validate(trial) for trial in found], total=total)


@router.get("/experiments/{id}/trials/{number}")
def get_trial(id: Id, number: Number, service: Served) -> Trial:
    with reading(service, id) as (connection, _):
        if found := trials.numbered(connection, id, [number]):
            return Trial.model_validate(found[number])
    raise NotFound(f"experiment {id} has no trial {number}")


@router.get("/experiments/{id}/trials/{number}/log", response_class=PlainTextResponse)
def get_log(id: Id, number: Number, service: Served) -> str:
    """What the trial printed, with its traceback if it failed."""
    with reading(service, id) as (connection, _):
        return trials.log(connection, id, number)


@router.get("/experiments/{id}/curves")
def list_curves(id: Id, service: Served, limit: Limit = 1000, offset: Offset = 0) -> Page[Curve]:
    """The metrics at each step, for `limit` trials from the number `offset`. Trainers that take
    one step have none."""
    with reading(service, id) as (connection, _):
        curves = events.curves(connection, id, range(offset, min(offset + limit, 2**31)))
    items = [Curve(trial=number, steps=steps) for number, steps in sorted(curves.items())]
    return Page(items=items, total=len(items))


@router.get("/experiments/{id}/export", response_model=Export, responses=TABLES)
def export_trials(id: Id, service: Served, format: TableFormat = "csv") -> Response:
    """Every trial, with the best one marked."""
    with reading(service, id) as (connection, record):
        every, ranked = trials.page(connection, id), ranking.load(connection, record).entries
    winner = ranked[0].trial.number if ranked else None
    if format != "json":
        return download(f"{id}-trials", *exports.trials_table(record, every, winner), format)
    shown = [Trial.model_validate(trial) for trial in every]
    export = Export(experiment=service.describe(record), best=winner, trials=shown)
    return Response(
        export.model_dump_json(), 200, attachment(f"{id}-trials.json"), "application/json"
    )


@router.get("/experiments/{id}/best")
def get_best(id: Id, service: Served) -> Best:
    """The latest result, or else the best so far. 409 until a trial has completed."""
    with reading(service, id) as (connection, record):
        return best.best(connection, record)


@router.get("/experiments/{id}/results")
def list_results(id: Id, service: Served, limit: Limit = 100, offset: Offset = 0) -> Page[Best]:
    """Every result that the experiment has made, the first one first."""
    with reading(service, id) as (connection, record):
        numbers = range(1, record.results + 1)[offset : offset + limit]
        items = [best.best(connection, record, results.get(connection, id, n)) for n in numbers]
    return Page(items=items, total=record.results)


@router.get("/experiments/{id}/best/spec")
def get_best_spec(id: Id, service: Served) -> dict[str, Any]:
    """A spec that trains the best model again."""
    with reading(service, id) as (connection, record):
        return best.best_spec(connection, record)


@router.get("/best")
def get_overall_best(
    service: Served, dataset: Filter = None, trainer: Filter = None, like: Filter = None
) -> Overall:
    """The best of the completed experiments whose scores can be compared with the experiment
    `like`: by default the latest one that was not chosen by an oracle. Those that were given
    target labels come before their peers, and rank apart by their estimated accuracy."""
    with service.database.read() as connection:
        return overall.overall(connection, dataset, trainer, like)
