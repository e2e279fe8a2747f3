"""Connections, transactions and migrations, for SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from sweepd.errors import Conflict, DiskFull, Invalid, Unavailable

Connection = sa.Connection


class Database:
    def __init__(self, location: str | Path) -> None:
        """`location` is a SQLite file or a PostgreSQL URL."""
        self._writing: AbstractContextManager[Any] = nullcontext()
        if isinstance(location, Path):
            url = sa.URL.create("sqlite", database=str(location))
            self.engine = sa.create_engine(url, connect_args={"timeout": 30}, max_overflow=-1)
            sa.event.listen(self.engine, "connect", _prepare_sqlite)
            self._writing = threading.Lock()
        else:
            self.engine = sa.create_engine(
                _postgres_url(location),
                # Without the last two, a database whose machine vanished would hang a query.
                connect_args={
                    "connect_timeout": 5,
                    "keepalives_idle": 15,
                    "tcp_user_timeout": 30_000,
                },
                pool_pre_ping=True,
                max_overflow=40,
            )

    def migrate(self, revision: str = "head") -> None:
        from alembic import command, config, util

        settings = config.Config()
        folder = str(Path(__file__).with_name("migrations"))
        settings.set_main_option("script_location", folder.replace("%", "%%"))
        with self.write() as connection:
            settings.attributes["connection"] = connection
            try:
                command.upgrade(settings, revision)
            except util.CommandError as error:
                raise Conflict(f"the database is from a newer sweepd; upgrade ({error})") from None

    def read(self) -> AbstractContextManager[Connection]:
        """One transaction that sees one moment."""
        return self._transaction("BEGIN", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._writing, self._transaction("BEGIN IMMEDIATE", None) as connection:
            yield connection

    def empty_log(self) -> None:
        """Give the room of SQLite's write-ahead log back to the disk, if that can be done."""
        if self.engine.name == "sqlite":
            with self._writing, suppress(sa.exc.OperationalError), self.engine.connect() as own:
                own.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, sqlite: str, postgres: str | None) -> Iterator[Connection]:
        with explained(), self.engine.begin() as connection:
            if opening := sqlite if self.engine.name == "sqlite" else postgres:
                connection.exec_driver_sql(opening)
            yield connection


@contextmanager
def explained() -> Iterator[None]:
    """Turn the faults that are the database's, not ours, into errors for users."""
    try:
        yield
    except (sa.exc.OperationalError, sa.exc.InterfaceError) as error:
        cause = str(error.orig).partition("\n")[0]
        if "disk is full" in cause or "No space left" in cause:
            raise DiskFull("the disk is full; free some space") from error
        raise Unavailable(f"the database is unavailable: {cause}") from error


def _prepare_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None
    # Each connection has its own cache of pages, which the operating system caches anyway.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "cache_size=-512"):
        connection.execute(f"PRAGMA {pragma}")


def _postgres_url(text: str) -> sa.URL:
    scheme, _, rest = text.partition("://")
    if scheme.partition("+")[0] not in ("postgres", "postgresql"):
        raise Invalid("the database URL must start with postgresql://; leave it out for SQLite")
    try:
        import psycopg  # noqa: F401
    except ImportError:
        raise Invalid(
            "PostgreSQL needs its driver: install sweepd with the `postgres` extra"
        ) from None
    if rest.partition("?")[0].count("@") > 1:  # the rest of the password would be named as a host
        raise Invalid("write each @ in the database's user name or password as %40")
    try:
        return sa.make_url(f"postgresql+psycopg://{rest}")
    except (ValueError, sa.exc.ArgumentError):
        raise Invalid("write the database URL as postgresql://USER:PASSWORD@HOST/NAME") from None
