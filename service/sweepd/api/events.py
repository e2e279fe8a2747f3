"""Server-sent events."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query
from fastapi.sse import EventSourceResponse, ServerSentEvent

from sweepd.api.context import Id, Served, reading

router = APIRouter(tags=["experiments"])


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
    async for number, event in service.events.follow(
        id, after if last_event_id is None else last_event_id
    ):
        yield ServerSentEvent(data=event.data, event=event.kind, id=str(number))
