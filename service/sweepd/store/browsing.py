"""Queries that choose a few of an experiment's trials, however many it has."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from sweepd.records import TrialRecord, TrialState
from sweepd.store import trials
from sweepd.store.database import Connection
from sweepd.store.tables import trials as table
from sweepd.store.trials import _FINISHED_SEARCH


class Order(NamedTuple):
    column: Literal["number", "state", "trainer", "cost", "steps", "seconds", "params", "metrics"]
    key: str | None = None
    """Within `params` or `metrics`."""
    numeric: bool = True


def sorted_page(
    connection: Connection,
    experiment: str,
    order: Order,
    descending: bool,
    state: TrialState | None,
    limit: int,
    offset: int,
    ranked: Sequence[int] = (),
    trainer: str | None = None,
) -> list[TrialRecord]:
    """Scores of trials that did not finish the search are not alike, so by those they come last.
    By cost, the `ranked` trials come before the rest, in that order."""
    value: Any = table.c[order.column]
    if order.key:
        value = value[order.key].as_float() if order.numeric else value[order.key].as_string()
    keys = [(value.desc() if descending else value.asc()).nulls_last(), table.c.number]
    if order.column == "cost":
        keys.insert(1, table.c.tiebreak.desc() if descending else table.c.tiebreak.asc())
        if ranked:
            places = {number: place for place, number in enumerate(ranked)}
            place = sa.case(places, value=table.c.number, else_=len(ranked))
            keys.insert(0, place.desc() if descending else place.asc())
    if order.column in ("cost", "metrics"):
        keys.insert(0, sa.case((_FINISHED_SEARCH, 0), (table.c.state == "completed", 1), else_=2))
    query = sa.select(table.c.number).where(table.c.experiment == experiment)
    only = {"state": state, "trainer": trainer}
    query = query.where(*(table.c[name] == wanted for name, wanted in only.items() if wanted))
    numbers = connection.scalars(query.order_by(*keys).limit(limit).offset(offset)).all()
    found = trials.numbered(connection, experiment, numbers)
    return [found[number] for number in numbers]


def tally(connection: Connection, experiment: str) -> dict[str, dict[TrialState, int]]:
    """Each trainer's trials, by state."""
    kinds = table.c.trainer, table.c.state
    query = sa.select(*kinds, sa.func.count()).where(table.c.experiment == experiment)
    counts: dict[str, dict[TrialState, int]] = {}
    for trainer, state, count in connection.execute(query.group_by(*kinds)):
        counts.setdefault(trainer, {})[state] = count
    return counts


def record_setters(connection: Connection, experiment: str, limit: int) -> list[TrialRecord]:
    """The completed trials of the search that beat every one before them, in order. Of more than
    `limit`, an even choice that keeps the last."""
    query = sa.select(table.c.number).where(table.c.experiment == experiment, _FINISHED_SEARCH)
    numbers: list[int] = []
    for number in connection.scalars(query.order_by(table.c.cost, table.c.number)).all():
        if not numbers or number < numbers[-1]:
            numbers.append(number)
    found = trials.numbered(connection, experiment, numbers[:: len(numbers) // limit + 1])
    return [found[number] for number in sorted(found)]
