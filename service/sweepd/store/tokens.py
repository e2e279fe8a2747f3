"""Queries on named tokens, of which only a digest is stored."""

from typing import Any

import sqlalchemy as sa

from sweepd.errors import Conflict, NotFound
from sweepd.records import now
from sweepd.store.access_tables import tokens as table
from sweepd.store.database import Connection
from sweepd.views import Token


def insert(connection: Connection, token: Token, digest: str) -> None:
    try:
        connection.execute(table.insert(), {**dict(token), "digest": digest})
    except sa.exc.IntegrityError:
        raise Conflict(f"the token name {token.name!r} is taken; choose another") from None


def update(connection: Connection, name: str, **values: Any) -> Token:
    query = table.update().where(table.c.name == name).values(values).returning(table)
    if (row := connection.execute(query).first()) is None:
        raise NotFound(f"there is no token {name!r}")
    return Token.model_validate(row._asdict())


def revoke(connection: Connection, name: str) -> None:
    query = table.update().where(table.c.name == name, table.c.revoked.is_(None))
    if not connection.execute(query.values(revoked=now())).rowcount:
        raise NotFound(f"there is no token {name!r} in force")


def every(connection: Connection) -> list[Token]:
    rows = connection.execute(table.select().order_by(table.c.created))
    return [Token.model_validate(row._asdict()) for row in rows]


def in_force(connection: Connection, digest: str) -> Token | None:
    query = table.select().where(table.c.digest == digest, table.c.revoked.is_(None))
    row = connection.execute(query).first()
    return Token.model_validate(row._asdict()) if row else None
