"""Experiments side by side. Only those whose scores can be compared are ranked together."""

from collections import defaultdict
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse

from sweepd.api.auth import Caller
from sweepd.api.context import Served
from sweepd.errors import Invalid
from sweepd.records import ExperimentRecord
from sweepd.results.best import overall
from sweepd.store import experiments
from sweepd.store.database import Connection
from sweepd.views import Best, Experiment
from sweepd.web.charts.search import race
from sweepd.web.experiments import best_so_far
from sweepd.web.rendering import render
from sweepd.web.wording import Measure

router = APIRouter()

MOST = 50
Ids = Annotated[list[str], Query(alias="id", default_factory=list, max_length=MOST)]


class Entry(NamedTuple):
    rank: int | None
    """None while it has not completed, or has nothing to be ranked against."""
    experiment: Experiment
    best: Best | None


def _groups(connection: Connection, keys: list[str]) -> list[list[ExperimentRecord]]:
    groups: dict[str, list[ExperimentRecord]] = defaultdict(list)
    for key in dict.fromkeys(keys):
        record = experiments.get(connection, key)
        groups[record.resolved.comparison].append(record)
    return list(groups.values())


def _ranks(connection: Connection, group: list[ExperimentRecord]) -> dict[str, int]:
    """In the order of `GET /best`; equal scores share a rank."""
    completed = [record.id for record in group if record.results]
    if len(completed) < 2:
        return {}
    ranking = overall(connection, None, None, completed[0]).ranking
    scores = {entry.experiment: entry.score for entry in ranking if entry.experiment in completed}
    return {key: list(scores.values()).index(score) + 1 for key, score in scores.items()}


@router.get("/compare")
def compare_page(request: Request, service: Served, user: Caller, keys: Ids) -> Response:
    groups = []
    with service.database.read() as connection:
        for group in _groups(connection, keys):
            ranks = _ranks(connection, group)
            entries = [
                Entry(ranks.get(r.id), service.describe(r), best_so_far(connection, r))
                for r in sorted(group, key=lambda r: ranks.get(r.id, MOST + 1))
            ]
            groups.append((Measure.of(group[0]), entries))
    return render(request, "compare", user, groups=groups)


@router.get("/compare/chart")
def compare_chart(service: Served, keys: Ids) -> Response:
    with service.database.read() as connection:
        if len(groups := _groups(connection, keys)) != 1:
            raise Invalid("give experiments whose scores can be compared")
        return JSONResponse(race(connection, groups[0])._asdict())
