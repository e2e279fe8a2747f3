"""Server-sent events."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent

from sweepd.api.context import Id, Served, reading
from sweepd.errors import SweepdError
from sweepd.records import ENDED, UNFINISHED
from sweepd.server.service import Service
from sweepd.store import events

router = APIRouter(tags=["experiments"])

BATCH = 500
POLL_SECONDS = 0.2


def _exists(id: Id, service: Served) -> None:
    """A dependency, since a stream that has begun can no longer answer 404."""
    with reading(service, id):
        pass


@router.get(
    "/experiments/{id}/events", response_class=EventSourceResponse, dependencies=[Depends(_exists)]
)
async def stream_events(
    id: Id,
    service: Served,
    after: Annotated[int, Query(ge=0, lt=2**62, description="The last id already seen.")] = 0,
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**62)] = None,
) -> AsyncIterator[ServerSentEvent]:
    """`experiment`, `trial` and `step` events from the start, or from after `Last-Event-ID`.
    The stream closes once the experiment has ended."""
    last = after if last_event_id is None else last_event_id
    while True:
        try:
            found, ended = await run_in_threadpool(_read, service, id, last)
        except SweepdError:
            return
        for last, event in found.items():
            yield ServerSentEvent(data=event.data, event=event.kind, id=str(last))
        if len(found) < BATCH:
            if ended:
                return
            await asyncio.sleep(POLL_SECONDS)


def _read(service: Service, key: str, last: int) -> tuple[dict[int, events.EventRecord], bool]:
    with reading(service, key) as (connection, record):
        ended = record.state in ENDED and not any(map(record.counts.get, UNFINISHED))
        return events.after(connection, key, last, BATCH), ended
