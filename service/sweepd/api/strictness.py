"""Refusing the parts of a request that its route would not read."""

from collections.abc import Iterator
from typing import Any, get_args, get_origin

from fastapi import Request

from sweepd import limits
from sweepd.api.auth import PROOF_HEADER, TICKET
from sweepd.api.bodies import whole
from sweepd.api.uploads import MULTIPART
from sweepd.errors import Invalid
from sweepd.spec import parsing
from sweepd_spaces.strict import FieldError, unknown


async def refuse_unused_input(request: Request) -> None:
    route = request.scope["route"]
    bodies = (route.openapi_extra or {}).get("requestBody", {}).get("content", {})
    # An upload reads query parameters as its fields, and checks them as such.
    if not (MULTIPART in bodies and request.headers.get("content-type", "").startswith(MULTIPART)):
        _check_query(request, dict(_declared(route.dependant)))
    if not (bodies or route.body_field or request.method in ("GET", "HEAD")):
        body = await whole(request, limits.BODY_BYTES)
        if body.strip() not in (b"", b"{}", b"null"):
            raise Invalid("this route takes no body, so nothing was done; send it without one")


def _check_query(request: Request, repeatable: dict[str, bool]) -> None:
    from_link = not {"authorization", PROOF_HEADER.lower()} & set(request.headers)
    for name in request.query_params:
        values = request.query_params.getlist(name)
        if name not in repeatable and not (from_link and name == TICKET):
            fault = unknown("query parameter", name, repeatable)
        elif len(values) > 1 and not repeatable.get(name):
            fault = f"this is given {len(values)} times, and takes one value; keep one"
        else:
            continue
        raise parsing.from_fields([FieldError(name[:100], values[-1], fault)])


def _declared(dependant: Any) -> Iterator[tuple[str, bool]]:
    """Each query parameter's name, and whether it is a list."""
    for field in dependant.query_params:
        kind = field.field_info.annotation
        yield field.alias, any(get_origin(one) is list for one in (kind, *get_args(kind)))
    for inner in dependant.dependencies:
        yield from _declared(inner)
