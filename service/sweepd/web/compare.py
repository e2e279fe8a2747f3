"""Experiments side by side. Only those whose scores can be compared are ranked together."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse

from sweepd.api.auth import Caller
from sweepd.api.context import Served
from sweepd.errors import Invalid, NotFound
from sweepd.records import ExperimentRecord
from sweepd.results.overall import Group, groups
from sweepd.store import experiments
from sweepd.store.database import Connection
from sweepd.views import Best, Experiment
from sweepd.web.charts.figure import WAITING
from sweepd.web.charts.search import race
from sweepd.web.experiments import COMPARED, best_so_far
from sweepd.web.rendering import render

router = APIRouter()

Ids = Annotated[list[str], Query(alias="id", default_factory=list, max_length=COMPARED)]


class Entry(NamedTuple):
    rank: int | None
    """None while it has no result, or has nothing to be ranked against."""
    experiment: Experiment
    best: Best | None
    differences: dict[str, str]
    """Its spec's keys in which the group's experiments differ."""


def _records(connection: Connection, keys: list[str]) -> dict[str, ExperimentRecord]:
    """Those that exist: a saved address outlives a deletion."""
    records = {}
    for key in keys:
        with suppress(NotFound):
            records[key] = experiments.get(connection, key)
    return records


def _flat(given: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """By dotted path, as text. A dimension of the space stays whole."""
    for name, value in given.items():
        if isinstance(value, dict) and value and prefix != "space.":
            yield from _flat(value, f"{prefix}{name}.")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield prefix + name, text


def _differences(group: list[ExperimentRecord]) -> dict[str, dict[str, str]]:
    specs = {r.id: dict(_flat(r.spec.written() | {"trainer": r.trainer})) for r in group}
    paths = dict.fromkeys(path for spec in specs.values() for path in spec)
    differing = [p for p in paths if len({spec.get(p) for spec in specs.values()}) > 1]
    shown = [path for path in differing if path not in ("name", "tags")]
    return {key: {p: spec[p] for p in shown if p in spec} for key, spec in specs.items()}


def _ranks(group: Group) -> dict[str, int]:
    """In the order of `GET /best`; equal scores share a rank."""
    scores = {key: ranked.estimate or ranked.score for key, ranked in group.items() if ranked}
    ranks = {key: list(scores.values()).index(score) + 1 for key, score in scores.items()}
    return ranks if len(ranks) > 1 else {}


@router.get("/compare")
def compare_page(request: Request, service: Served, user: Caller, keys: Ids) -> Response:
    shown = {}
    with service.database.read() as connection:
        records = _records(connection, keys)
        for comparison, group in groups(connection, list(records.values())).items():
            members = [records[key] for key in group]
            ranks, own = _ranks(group), _differences(members)
            entries = [
                Entry(ranks.get(r.id), service.describe(r), best_so_far(connection, r), own[r.id])
                for r in members
            ]
            shown[comparison] = members[0].resolved.task_metric(), entries
    missing = [key for key in dict.fromkeys(keys) if key not in records]
    return render(request, "compare", user, groups=shown, missing=missing)


@router.get("/compare/chart")
def compare_chart(service: Served, keys: Ids) -> Response:
    with service.database.read() as connection:
        records = list(_records(connection, keys).values())
        if len({record.comparison for record in records}) > 1:
            raise Invalid("give experiments whose scores can be compared")
        return JSONResponse((race(connection, records) if records else WAITING)._asdict())
