"""Server-sent events."""

import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent

from sweepd.api.auth import Signed, authenticate
from sweepd.api.context import Id, Served, reading
from sweepd.errors import SweepdError

router = APIRouter(tags=["experiments"])

RECHECK_SECONDS = 2
"""A stream ends this soon after its token does."""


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
    credential: Signed,
    after: Annotated[int, Query(ge=0, lt=2**62, description="The last id already seen.")] = 0,
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**62)] = None,
) -> AsyncIterator[ServerSentEvent]:
    """`experiment`, `trial` and `step` events from the start, or from after `Last-Event-ID`.
    The stream closes once the experiment has ended."""
    last, checked = after if last_event_id is None else last_event_id, time.monotonic()
    async for number, event in service.events.follow(id, last):
        if time.monotonic() > checked + RECHECK_SECONDS:
            try:
                await run_in_threadpool(authenticate, service, credential)
            except SweepdError:
                return
            checked = time.monotonic()
        yield ServerSentEvent(data=event.data, event=event.kind, id=str(number))
