"""One home and one server to a PostgreSQL database.

Rows refer to data sets and models in the home, and the dispatcher numbers trials on its own, so a
second home or a second server would corrupt them.
"""

import logging
import secrets
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa

from sweepd.config.home import Home, write_whole
from sweepd.errors import Conflict
from sweepd.store.database import Connection, Database, explained
from sweepd.store.tables import home as table

LOCK = int.from_bytes(b"sweepd")
_IN_USE = "another sweepd is running on this database; stop it, or use another database"
_TAKE = (
    # Without these, a server whose machine vanished would keep the lock for hours.
    "SET tcp_keepalives_idle = 15",
    "SET tcp_keepalives_interval = 5",
    "SET tcp_keepalives_count = 3",
    "SET lock_timeout = '3s'",
    f"SELECT pg_advisory_lock({LOCK})",
)

log = logging.getLogger(__name__)


@contextmanager
def claimed(location: str, home: Home) -> Iterator[None]:
    """Migrates the database too. Raises `Conflict` if it is another home's or server's."""
    database, released = Database(location), threading.Event()
    keeper = threading.Thread(target=_keep, args=(database, _lock(database), released), daemon=True)
    keeper.start()
    try:
        database.migrate()
        _pair(database, home)
        yield
    finally:
        released.set()
        keeper.join(5)
        database.close()


def _lock(database: Database) -> Connection:
    with explained():
        connection = database.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        try:
            for statement in _TAKE:
                connection.exec_driver_sql(statement)
        except sa.exc.OperationalError as error:
            connection.invalidate()
            if getattr(error.orig, "sqlstate", None) == "55P03":
                raise Conflict(_IN_USE) from None
            raise
    return connection


def _keep(database: Database, connection: Connection, released: threading.Event) -> None:
    """A restart of the database drops the lock. If another server gets it first, this one stops."""
    while not released.wait(1):
        with suppress(sa.exc.SQLAlchemyError):
            connection.exec_driver_sql("SELECT 1")
            continue
        try:
            connection = _lock(database)
        except Conflict:
            log.error("stopping: %s", _IN_USE)
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
            return
        except Exception as error:
            log.debug("%s", error)
    with suppress(sa.exc.SQLAlchemyError):
        connection.invalidate()


def _pair(database: Database, home: Home) -> None:
    file = home.identity
    ours = file.read_text().strip() if file.exists() else secrets.token_hex(8)
    with database.write() as connection:
        if (theirs := connection.scalar(table.select())) is None:
            write_whole(file, ours.encode())
            connection.execute(table.insert(), {"id": ours})
        elif theirs != ours:
            raise Conflict(
                "this database belongs to another sweepd home, which holds its data sets and "
                "models; use that home, or another database. If that home is lost for good, "
                f"write {theirs} into {file}"
            )
