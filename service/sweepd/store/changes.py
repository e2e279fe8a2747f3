"""The record of who changed what. Its rows outlive the things that they are about."""

from collections.abc import Sequence

import sqlalchemy as sa

from sweepd.store.access_tables import changes as table
from sweepd.store.database import Connection
from sweepd.views import Change, Page


def append(connection: Connection, changes: Sequence[Change]) -> None:
    connection.execute(table.insert(), [change.model_dump() for change in changes])


def page(
    connection: Connection, limit: int, offset: int, hidden_kind: str | None, **equal: str | None
) -> Page[Change]:
    """The newest first. `equal` holds column values to match; None matches any."""
    wanted = [table.c[name] == value for name, value in equal.items() if value is not None]
    wanted += [table.c.kind != hidden_kind] if hidden_kind else []
    query = table.select().where(*wanted).order_by(table.c.id.desc()).limit(limit).offset(offset)
    total = connection.execute(sa.select(sa.func.count()).select_from(table).where(*wanted))
    items = [Change.model_validate(row._asdict()) for row in connection.execute(query)]
    return Page(items=items, total=total.scalar_one())
