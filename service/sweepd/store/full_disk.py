"""Making room on a full disk, where even a deletion has to be written."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import sqlalchemy as sa

from sweepd.config.home import Home
from sweepd.errors import DiskFull
from sweepd.store import tables
from sweepd.store.database import Database

T = TypeVar("T")

RESERVE_BYTES = 2 * 2**20
"""Less than the scheduler waits for, so that giving it up starts no trial."""
_spending = threading.RLock()


@contextmanager
def spare_room(home: Home) -> Iterator[None]:
    """Meanwhile a full disk gets the home's reserve. Afterwards, as much as fits is set aside."""
    with _spending:
        if shutil.disk_usage(home.root).free < RESERVE_BYTES:
            home.reserve.unlink(missing_ok=True)
        try:
            yield
        finally:
            with suppress(OSError), home.reserve.open("ab", buffering=0) as file:
                file.write(bytes(max(0, RESERVE_BYTES - file.tell())))


def with_room(home: Home, database: Database, *ways: Callable[[], T]) -> T:
    """Tries the first way; on a full disk, each of them in turn with the reserve given up."""
    with suppress(DiskFull):
        return ways[0]()
    with spare_room(home):
        home.reserve.unlink(missing_ok=True)  # a quota can be spent though the disk has room
        database.empty_log()
        try:
            for way in ways[:-1]:
                with suppress(DiskFull):
                    return way()
            return ways[-1]()
        finally:
            database.empty_log()


def delete_gradually(database: Database, experiment: str) -> None:
    """Its trials and events, in transactions as small as the room demands."""
    for table, key in (tables.trials, "number"), (tables.events, "id"):
        own, most, deleted = table.c.experiment == experiment, 1024, 1
        while deleted:
            database.empty_log()
            some = sa.select(table.c[key]).where(own).limit(most)
            try:
                with database.write() as connection:
                    query = table.delete().where(own, table.c[key].in_(some))
                    deleted = connection.execute(query).rowcount
            except DiskFull:
                if not (most := most // 4):
                    raise
                deleted = 1
