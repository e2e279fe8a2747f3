"""The list of experiments, one experiment, and one trial."""

import json
from contextlib import suppress
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import JSONResponse

from sweepd.api.auth import Caller
from sweepd.api.context import Filter, Id, Served, reading
from sweepd.api.models import get_embedding
from sweepd.api.results import Number
from sweepd.errors import Conflict, NotFound
from sweepd.records import ExperimentRecord, ExperimentState, TrialState
from sweepd.results.best import best
from sweepd.server.labelling.target import refusal
from sweepd.store import experiments, trials
from sweepd.store.database import Connection
from sweepd.store.files import MODEL, OUTPUTS
from sweepd.views import Best, Trial
from sweepd.web import charts, trial_table
from sweepd.web.rendering import render

router = APIRouter()

LISTED = COMPARED = 50
PageNumber = Annotated[int, Query(ge=1, le=10**6)]


def best_so_far(connection: Connection, record: ExperimentRecord) -> Best | None:
    with suppress(Conflict):
        return best(connection, record)
    return None


@router.get("/")
def experiment_list(
    request: Request,
    service: Served,
    user: Caller,
    state: ExperimentState | None = None,
    dataset: Filter = None,
    trainer: Filter = None,
    tag: Filter = None,
    name: Filter = None,
    submitted_by: Filter = None,
    page: PageNumber = 1,
) -> Response:
    states = [state] if state else []
    equal = {"dataset": dataset, "trainer": trainer, "submitted_by": submitted_by}
    wanted: dict[str, Any] = {column: text for column, text in equal.items() if text}
    wanted |= {"tags": [tag] if tag else [], "name_holds": name}
    with service.database.read() as connection:
        found = experiments.find(connection, states, LISTED, (page - 1) * LISTED, **wanted)
        total = experiments.count(connection, states, **wanted)
    return render(
        request,
        "experiments",
        user,
        rows=[service.describe(record) for record in found],
        states=get_args(ExperimentState),
        state=state,
        filters={"name": name, "tag": tag, **equal},
        most_compared=COMPARED,
        paging=(page, LISTED, total),
    )


@router.get("/experiments/{id}")
def experiment_page(
    request: Request,
    id: Id,
    service: Served,
    user: Caller,
    sort: Filter = None,
    reverse: bool = False,
    state: TrialState | None = None,
    trainer: Filter = None,
    page: PageNumber = 1,
) -> Response:
    with reading(service, id) as (connection, record):
        answer = best_so_far(connection, record)
        table = trial_table.build(connection, record, sort, reverse, state, trainer, page)
    model, predictions = (bool(answer) and service.models.has(id, k) for k in (MODEL, OUTPUTS))
    return render(
        request,
        "experiment",
        user,
        e=service.describe(record),
        spec=json.dumps(record.spec.written(), indent=2, ensure_ascii=False),
        best=answer,
        test_metric=record.resolved.task_metric(),
        table=table,
        charts=charts.offered(record),
        has_model=model,
        takes_labels=refusal(record) is None,
        has_predictions=predictions,
        has_probabilities=predictions and _stores_probabilities(record),
    )


def _stores_probabilities(record: ExperimentRecord) -> bool:
    """Experiments from before trials kept their code's version kept only their answers too."""
    return record.resolved.candidates[0].code_version is not None


async def _embedded(id: Id, name: str, request: Request, service: Served) -> None:
    """Waits as the API does, so that the chart finds its points made and holds no thread long."""
    if name == "embedding":
        with suppress(Conflict):  # the chart says why there is no picture
            await get_embedding(id, request, service)


@router.get("/experiments/{id}/charts/{name}", dependencies=[Depends(_embedded)])
def chart(id: Id, name: str, service: Served, trainer: Filter = None) -> Response:
    with reading(service, id) as (connection, record):
        if name not in (offered := charts.offered(record)):
            raise NotFound(f"experiment {id} has no such chart")
        answer = best_so_far(connection, record)
        drawn: Any = offered[name].draw(charts.Survey(service, connection, record, answer, trainer))
    # What is slow is left until the transaction has ended.
    return JSONResponse((drawn() if callable(drawn) else drawn)._asdict())


@router.get("/experiments/{id}/trials/{number}")
def trial_page(request: Request, id: Id, number: Number, service: Served, user: Caller) -> Response:
    with reading(service, id) as (connection, record):
        log = trials.log(connection, id, number)
        trial = trials.numbered(connection, id, [number])[number]
        answer = best_so_far(connection, record)
    return render(
        request,
        "trial",
        user,
        e=service.describe(record),
        trial=trial,
        links=Trial.model_validate(trial).dashboard_paths(),
        log=log,
        best=answer,
        metrics=[record.resolved.metric(name) for name in trial.metrics],
    )
