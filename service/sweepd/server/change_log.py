"""Recording changes, even those made while the database has no room for them."""

import logging
import threading

from sweepd.errors import SweepdError
from sweepd.store import changes
from sweepd.store.database import Database
from sweepd.views import Change

log = logging.getLogger(__name__)


class ChangeLog:
    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._unwritten: list[Change] = []

    def record(self, *made: Change) -> None:
        """What cannot be written now goes to the server's output, and is tried again next time."""
        with self._lock:
            self._unwritten += made
            try:
                if self._unwritten:
                    with self._database.write() as connection:
                        changes.append(connection, self._unwritten)
                    self._unwritten = []
            except SweepdError as error:
                for change in made:
                    log.warning("not recorded yet (%s): %s", error, change.model_dump_json())
