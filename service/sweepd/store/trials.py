"""Queries on trials."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from sweepd import limits
from sweepd.errors import NotFound
from sweepd.records import UNFINISHED, TrialRecord, TrialState
from sweepd.store.database import Connection
from sweepd.store.tables import experiments
from sweepd.store.tables import trials as table

_FIELDS = [field.name for field in fields(TrialRecord)]
_SELECT = sa.select(*(table.c[name] for name in _FIELDS))
_ONE = (table.c.experiment == sa.bindparam("owner")) & (table.c.number == sa.bindparam("key"))
_FINISHED_SEARCH = (table.c.state == "completed") & table.c.confirms.is_(None)


@cache
def _upsert(dialect: str) -> sa.Executable:
    """Saving twice does no harm, which matters when a commit's answer is lost."""
    insert = postgresql.insert(table) if dialect == "postgresql" else sqlite.insert(table)
    whole = table.c.log + insert.excluded.log
    excess = sa.func.length(whole) - limits.LOG_CHARACTERS
    changes: dict[str, Any] = {name: insert.excluded[name] for name in _FIELDS}
    changes["log"] = sa.case((excess > 0, sa.func.substr(whole, excess + 1)), else_=whole)
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)


def save(
    connection: Connection, experiment: str, trials: Iterable[TrialRecord], logs: Mapping[int, str]
) -> None:
    """Insert or update the trials, and add `logs` to the end of their output."""
    rows = [
        {name: getattr(trial, name) for name in _FIELDS}
        | {"experiment": experiment, "log": logs.get(trial.number, "")}
        for trial in trials
    ]
    if rows:
        connection.execute(_upsert(connection.dialect.name), rows)


def settle(
    connection: Connection, experiment: str, state: TrialState, reason: str | None = None
) -> dict[TrialState, int]:
    """Move the unfinished trials to `state`, and count all by state."""
    own = table.c.experiment == experiment
    unfinished = table.update().where(own, table.c.state.in_(UNFINISHED))
    connection.execute(unfinished.values(state=state, reason=reason))
    query = sa.select(table.c.state, sa.func.count()).where(own).group_by(table.c.state)
    return {row[0]: row[1] for row in connection.execute(query)}


def log(connection: Connection, experiment: str, number: int) -> str:
    query = sa.select(table.c.log).where(_ONE)
    text = connection.execute(query, {"owner": experiment, "key": number}).scalar()
    if text is None:
        raise NotFound(f"experiment {experiment} has no trial {number}")
    return text


def _of(connection: Connection, experiment: str, query: Any) -> list[TrialRecord]:
    rows: Any = connection.execute(query.where(table.c.experiment == experiment))
    return [TrialRecord(*row) for row in rows]


def page(
    connection: Connection,
    experiment: str,
    limit: int | None = None,
    offset: int = 0,
    state: TrialState | None = None,
) -> list[TrialRecord]:
    """In the order of their numbers, which run from 0 without a gap."""
    query = _SELECT.order_by(table.c.number).limit(limit)
    if state:
        return _of(connection, experiment, query.where(table.c.state == state).offset(offset))
    return _of(connection, experiment, query.where(table.c.number >= offset))


def numbered(
    connection: Connection, experiment: str, numbers: Collection[int]
) -> dict[int, TrialRecord]:
    found = _of(connection, experiment, _SELECT.where(table.c.number.in_(numbers)))
    return {trial.number: trial for trial in found}


def leaders(
    connection: Connection,
    experiment: str,
    limit: int | None,
    offset: int = 0,
    among: range | None = None,
    without: Collection[int] = (),
) -> list[TrialRecord]:
    """The completed trials of the search, in the order of `TrialRecord.rank`."""
    query = _SELECT.where(_FINISHED_SEARCH).order_by(table.c.cost, table.c.tiebreak, table.c.number)
    if among is not None:
        # The sum keeps SQLite from choosing the index of numbers, and then sorting them all.
        query = query.where((table.c.number + 0).between(among.start, among.stop - 1))
    if without:
        query = query.where(table.c.number.not_in(without))
    return _of(connection, experiment, query.limit(limit).offset(offset))


def defaults(connection: Connection, experiment: str) -> list[TrialRecord]:
    return _of(connection, experiment, _SELECT.where(table.c.role == "defaults"))


def count_leaders(connection: Connection, experiment: str) -> int:
    query = sa.select(sa.func.count()).where(table.c.experiment == experiment, _FINISHED_SEARCH)
    return connection.execute(query).scalar_one()


def confirmations(connection: Connection, experiment: str) -> list[TrialRecord]:
    runs = _of(connection, experiment, _SELECT.where(table.c.confirms >= 0))
    return sorted(runs, key=lambda run: run.number)


def running_workers(connection: Connection) -> list[dict[str, Any]]:
    """Where each running trial of any experiment is, and what it uses there."""
    busy = sa.select(experiments.c.id).where(experiments.c.state.in_(("running", "paused")))
    query = sa.select(table.c.worker).where(
        table.c.experiment.in_(busy), table.c.state == "running"
    )
    return [worker for worker in connection.scalars(query) if worker]
