"""Who changed what: recorded for every route that changes something, and read back."""

import json
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sweepd.api.auth import Caller, changes_something, subject_of
from sweepd.api.context import Filter, Limit, Offset, Served, reading
from sweepd.errors import SweepdError
from sweepd.records import now
from sweepd.server.access import OWNER
from sweepd.store import changes
from sweepd.views import Change, Page

router = APIRouter(tags=["server"])

DETAIL_CHARACTERS = 1000


@router.get("/changes")
def list_changes(
    service: Served,
    caller: Caller,
    subject: Annotated[Filter, Query(description="An experiment's id, or a name.")] = None,
    kind: Filter = None,
    user: Filter = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Page[Change]:
    """Every change and deletion, the newest first. Only the owner sees those of tokens."""
    service.changes.record()
    hidden = None if caller.name == OWNER else "token"
    with service.database.read() as connection:
        return changes.page(
            connection, limit, offset, hidden, subject=subject, kind=kind, user=user
        )


def note_change(request: Request, service: Served, user: Caller) -> None:
    """Leaves the change that a request would make for `RecordChanges`."""
    if not changes_something(request):
        return
    collection, key = subject_of(request)
    kind, details = collection.removesuffix("s"), {}
    if kind == "experiment" and key:  # once it is deleted, its id would say little
        with suppress(SweepdError), reading(service, key) as (_, record):
            details, repeat = {"name": record.name}, request.headers.get("idempotency-key")
            if (
                repeat
                and repeat == record.extension_key
                and request.scope["route"].name == "extend"
            ):
                return
    action = request.scope["route"].name.removesuffix(f"_{kind}")
    request.state.change = Change(
        time=now(), user=user.name, action=action, kind=kind, subject=key or "", details=details
    )


class RecordChanges:
    """Holds back the reply to a change until it is recorded."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        state, held = scope.setdefault("state", {}), list[Message]()

        async def recording(message: Message) -> None:
            if "change" not in state:
                return await send(message)
            held.append(message)
            if message["type"] == "http.response.body" and not message.get("more_body"):
                # 200 from a route that makes things means that the request was a repeat.
                if held[0]["status"] == (scope["route"].status_code or 200):
                    made = _completed(state["change"], state.get("document"), held)
                    await run_in_threadpool(scope["app"].state.service.changes.record, made)
                for part in held:
                    await send(part)
            return None

        await self._app(scope, receive, recording)


def _completed(change: Change, document: Any, reply: list[Message]) -> Change:
    """With what was asked for, if that is short, and the thing that was made, if one was."""
    subject, details = change.subject, dict(change.details)
    if isinstance(document, dict) and document and len(json.dumps(document)) <= DETAIL_CHARACTERS:
        details["request"] = document
    if reply[0]["status"] == 201:
        made = json.loads(b"".join(part.get("body", b"") for part in reply))
        subject = made.get("id") or made.get("name") or subject
        details |= {"name": made["name"]} if made.get("name", subject) != subject else {}
        details |= {"from": change.subject} if change.subject not in ("", subject) else {}
    return change.model_copy(update={"time": now(), "subject": str(subject), "details": details})
