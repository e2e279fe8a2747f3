"""Waiting for the predictor with no thread held, and only while the client still does."""

import asyncio
from typing import TypeVar

from fastapi import Request

from sweepd.errors import Invalid
from sweepd.server.model_queue import Job

T = TypeVar("T")


async def result_of(job: Job[T], request: Request) -> T:
    """The request's body must have been read."""
    with request.app.state.service.models.queue.waiting_for(job) as future:
        result, gone = asyncio.wrap_future(future), asyncio.create_task(_hang_up(request))
        try:
            await asyncio.wait((result, gone), return_when=asyncio.FIRST_COMPLETED)
            if not result.done():
                raise Invalid("the request was abandoned")
            return result.result()
        finally:
            gone.cancel()
            result.cancel()


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
