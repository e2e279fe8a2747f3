"""Each experiment's events, in order. Its learning curves are its `step` events."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from sweepd.store.database import Connection
from sweepd.store.tables import events as table

_INSERT = table.insert()


class EventRecord(NamedTuple):
    kind: Literal["experiment", "trial", "step"]
    data: dict[str, Any]
    trial: int | None = None


def state_change(state: str, reason: str | None) -> EventRecord:
    return EventRecord("experiment", {"state": state, "reason": reason})


def append(connection: Connection, experiment: str, events: Iterable[EventRecord]) -> None:
    """Call it with the experiment's row locked, so that ids are committed in order."""
    if rows := [{"experiment": experiment, **event._asdict()} for event in events]:
        connection.execute(_INSERT, rows)


def after(connection: Connection, experiment: str, last: int, limit: int) -> dict[int, EventRecord]:
    query = table.select().where(table.c.experiment == experiment, table.c.id > last)
    rows = connection.execute(query.order_by(table.c.id).limit(limit))
    return {row.id: EventRecord(row.kind, row.data, row.trial) for row in rows}


def curves(
    connection: Connection, experiment: str, trials: range | None = None
) -> dict[int, list[dict[str, float]]]:
    """Each trial's metrics by step. A step that was run again after a crash counts once."""
    query = sa.select(table.c.id, table.c.trial, table.c.data)
    query = query.where(table.c.experiment == experiment, table.c.kind == "step")
    if trials is not None:
        query = query.where(table.c.trial.between(trials.start, trials.stop - 1))
    found: dict[int, list[dict[str, float]]] = {}
    for _, trial, data in sorted(connection.execute(query), key=lambda row: row.id):
        found.setdefault(trial, [])[int(data["metrics"]["step"]) - 1 :] = [data["metrics"]]
    return found
