"""Queries on experiments."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_jsonable_python

from sweepd.errors import Conflict, NotFound
from sweepd.records import ExperimentRecord, ExperimentState
from sweepd.store.database import Connection
from sweepd.store.tables import experiments as table

_UPDATE = table.update().where(table.c.id == sa.bindparam("key"))
_UPDATE_UNCHANGED = _UPDATE.where(table.c.revision == sa.bindparam("seen"))


def _columns(values: dict[str, Any]) -> dict[str, Any]:
    return {
        name: to_jsonable_python(value) if isinstance(table.c[name].type, sa.JSON) else value
        for name, value in values.items()
    }


def insert(connection: Connection, record: ExperimentRecord) -> None:
    try:
        connection.execute(
            table.insert(), _columns({**dict(record), "spec": record.spec.written()})
        )
    except sa.exc.IntegrityError:
        raise Conflict("a request with this idempotency key is under way; send it again") from None


def update(connection: Connection, key: str, seen: int | None = None, **values: Any) -> bool:
    """False if the experiment is gone, or is no longer at the revision `seen`."""
    if seen is None:
        return connection.execute(_UPDATE, {"key": key, **_columns(values)}).rowcount == 1
    parameters = {"key": key, "seen": seen, **_columns(values)}
    return connection.execute(_UPDATE_UNCHANGED, parameters).rowcount == 1


def delete(connection: Connection, key: str) -> None:
    connection.execute(table.delete().where(table.c.id == key))


def get(connection: Connection, key: str, lock: bool = False) -> ExperimentRecord:
    query = table.select().where(table.c.id == key)
    if key.isalnum() and (
        row := connection.execute(query.with_for_update() if lock else query).first()
    ):
        return ExperimentRecord.model_validate(row._asdict())
    raise NotFound(f"there is no experiment {key[:100]!r}")


def cap(connection: Connection, user: str, **caps: float | None) -> None:
    """Set them on all that a user has submitted, since what has ended can be extended."""
    query = table.update().where(table.c.submitted_by == user)
    connection.execute(query.values(revision=table.c.revision + 1, **caps))


def _filtered(
    connection: Connection,
    query: sa.Select[Any],
    states: Collection[ExperimentState],
    tags: Collection[str] = (),
    name_holds: str | None = None,
    **equal: Any,
) -> Any:
    query = query.where(*(table.c[name] == v for name, v in equal.items() if v is not None))
    sqlite = connection.dialect.name == "sqlite"
    for tag in tags:
        elements = sa.func.json_each if sqlite else sa.func.json_array_elements_text
        each = elements(table.c.spec["tags"]).table_valued("value")
        query = query.where(sa.select(each.c.value).where(each.c.value == tag).exists())
    if name_holds:
        query = query.where(table.c.name.icontains(name_holds, autoescape=True))
    return query.where(table.c.state.in_(states)) if states else query


def find(
    connection: Connection,
    states: Collection[ExperimentState] = (),
    limit: int | None = None,
    offset: int = 0,
    with_result: bool = False,
    **equal: Any,
) -> list[ExperimentRecord]:
    """The newest first. `equal` holds column values to match, where None matches any; `tags`,
    all of which it must have; and `name_holds`, a part of its name in any case."""
    query = _filtered(connection, table.select(), states, **equal)
    query = query.order_by(table.c.created.desc(), table.c.id)
    query = query.where(table.c.results > 0) if with_result else query
    rows = connection.execute(query.limit(limit).offset(offset))
    return [ExperimentRecord.model_validate(row._asdict()) for row in rows]


def count(connection: Connection, states: Collection[ExperimentState] = (), **equal: Any) -> int:
    query = sa.select(sa.func.count()).select_from(table)
    return connection.execute(_filtered(connection, query, states, **equal)).scalar_one()


def revisions(
    connection: Connection, states: Collection[ExperimentState], also: Collection[str]
) -> dict[str, int]:
    """Of the experiments in `states` and those named, the oldest first."""
    wanted = table.c.state.in_(states) | table.c.id.in_(also)
    query = sa.select(table.c.id, table.c.revision).where(wanted).order_by(table.c.created)
    return {row.id: row.revision for row in connection.execute(query)}


def untidy(connection: Connection) -> list[str]:
    """Experiments that were paused or cancelled while no scheduler was there to see it."""
    query = sa.select(table.c.id, table.c.state, table.c.counts)
    rows = connection.execute(query.where(table.c.state.in_(("paused", "cancelled"))))
    return [
        row.id
        for row in rows
        if row.counts.get("running") or (row.state == "cancelled" and row.counts.get("queued"))
    ]


def tallies(connection: Connection) -> list[tuple[str, dict[str, int]]]:
    """Each experiment's state and its trials by state."""
    return [
        (row.state, row.counts)
        for row in connection.execute(sa.select(table.c.state, table.c.counts))
    ]
