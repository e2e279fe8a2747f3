"""Users' own programs, stored as trainers."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from sweepd import limits
from sweepd.api.auth import Caller
from sweepd.api.bodies import whole
from sweepd.api.context import Served
from sweepd.errors import Forbidden
from sweepd.records.script import Script
from sweepd.server.access import OWNER
from sweepd.store.scripts import NOT_ALLOWED
from sweepd.views import Page

router = APIRouter(prefix="/scripts", tags=["scripts"])

_ZIP = {"application/zip": {"schema": {"type": "string", "format": "binary"}}}


@router.post(
    "", status_code=201, openapi_extra={"requestBody": {"required": True, "content": _ZIP}}
)
async def add_script(
    request: Request,
    service: Served,
    user: Caller,
    name: str,
    command: Annotated[str | None, Query(max_length=2000, description="How to run it.")] = None,
    package: Annotated[list[str] | None, Query(max_length=100, description="For pip.")] = None,
    seed_parameter: Annotated[str | None, Query(description="Gets each trial's seed.")] = None,
) -> Script:
    """Store a zip of a program's files as the trainer `name`, or as a new version of it. It needs
    a server started with `--allow-code`, and the owner's token or one with the access `code`."""
    scripts = service.scripts
    if not scripts.allowed:
        raise Forbidden(NOT_ALLOWED)
    if user.name != OWNER and user.access != "code":
        raise Forbidden(f"the token {user.name!r} may not add code; it needs the access `code`")
    if "@" not in name and scripts.holds(name):
        user.check_may_change(repr(name), scripts.submitter(name))
    content = await whole(request, limits.SCRIPT_BYTES)
    given = name, content, user.name, command, package, seed_parameter
    return await run_in_threadpool(scripts.add, *given)


@router.get("")
def list_scripts(service: Served) -> Page[Script]:
    """The latest version of each."""
    items = service.scripts.latest()
    return Page(items=items, total=len(items))


@router.get("/{name}")
def list_versions(name: str, service: Served) -> Page[Script]:
    """The latest is last. A spec names an earlier one as `NAME@VERSION`."""
    items = service.scripts.versions(name)
    return Page(items=items, total=len(items))


@router.delete("/{name}", status_code=204)
def delete_script(name: str, service: Served) -> None:
    """Every version. Experiments keep their own copy."""
    service.scripts.delete(name)
