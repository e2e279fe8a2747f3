"""Following experiments' events. One poll of the database serves every stream."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from sweepd.errors import SweepdError
from sweepd.records import ENDED, UNFINISHED
from sweepd.store import activity, events, experiments
from sweepd.store.database import Database

BATCH = 500
POLL_SECONDS = 0.2

Batch = tuple[dict[int, events.EventRecord], bool]
"""Events by id, and whether the experiment has ended."""


@dataclass
class _Watch:
    streams: int = 0
    version: object = None
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    reads: dict[int, asyncio.Task[Batch]] = field(default_factory=dict)
    """Under way, by the last id seen, so that streams at one place share a read."""

    def wake(self, version: object) -> None:
        self.changed.set()
        self.version, self.changed, self.reads = version, asyncio.Event(), {}


class EventFeed:
    """For one event loop."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._watches: dict[str, _Watch] = {}
        self._poller: asyncio.Task[None] | None = None

    async def follow(self, key: str, last: int) -> AsyncIterator[tuple[int, events.EventRecord]]:
        """The events after the id `last`, until the experiment ends or cannot be read."""
        watch = self._watches.setdefault(key, _Watch())
        watch.streams += 1
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            while True:
                changed, reads = watch.changed, watch.reads
                if last not in reads:
                    reads[last] = asyncio.create_task(asyncio.to_thread(self._read, key, last))
                try:
                    found, ended = await asyncio.shield(reads[last])
                finally:
                    reads.pop(last, None)
                for last, event in found.items():
                    yield last, event
                if len(found) < BATCH:
                    if ended:
                        return
                    await changed.wait()
        finally:
            watch.streams -= 1
            if not watch.streams:
                del self._watches[key]

    async def _poll(self) -> None:
        while self._watches:
            versions = await asyncio.to_thread(self._versions, list(self._watches))
            for key, watch in self._watches.items():
                if key not in versions or versions[key] != watch.version:
                    watch.wake(versions.get(key))
            await asyncio.sleep(POLL_SECONDS)

    def _versions(self, keys: list[str]) -> dict[str, object]:
        try:
            with self._database.read() as connection:
                return activity.versions(connection, keys)
        except SweepdError:
            return {}

    def _read(self, key: str, last: int) -> Batch:
        try:
            with self._database.read() as connection:
                record = experiments.get(connection, key)
                ended = record.state in ENDED and not any(map(record.counts.get, UNFINISHED))
                return events.after(connection, key, last, BATCH), ended
        except SweepdError:
            return {}, True
