"""Request bodies, read only after the caller is known and only up to their limits."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from starlette.requests import ClientDisconnect

from sweepd import limits
from sweepd.errors import Invalid, TooLarge
from sweepd.spec import Extension, Spec, parsing
from sweepd.views import Caps, Rows, TokenRequest
from sweepd.views.labels import NewLabels

_MODELS: tuple[type[BaseModel], ...] = (Spec, Extension, Rows, NewLabels, TokenRequest, Caps)
_REFERENCE = "#/components/schemas/{model}"


async def chunks(request: Request, limit: int) -> AsyncIterator[bytes]:
    refusal = TooLarge(f"the request is larger than the limit of {limit / 2**20:g} MiB")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    try:
        async for chunk in request.stream():
            if (limit := limit - len(chunk)) < 0:
                raise refusal
            yield chunk
    except ClientDisconnect:
        raise Invalid("the request was cut short") from None


async def whole(request: Request, limit: int) -> bytes:
    return b"".join([chunk async for chunk in chunks(request, limit)])


async def _document(request: Request) -> Any:
    body = await whole(request, limits.BODY_BYTES)
    request.state.document = await run_in_threadpool(parsing.parse, body)  # for the change's record
    return request.state.document


Document = Annotated[Any, Depends(_document)]
"""JSON or YAML, whatever the content type says."""


def described(model: type[BaseModel] | None, example: Any, **others: Any) -> dict[str, Any]:
    """The OpenAPI description of a body that we read ourselves. `others` adds media types."""
    schema = {"$ref": _REFERENCE.format(model=model.__name__)} if model else {"type": "object"}
    content = {"application/json": {"schema": schema, "example": example}, **others}
    return {"requestBody": {"required": True, "content": content}}


def add_body_schemas(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        schema = generate()
        _, ours = models_json_schema([(m, "validation") for m in _MODELS], ref_template=_REFERENCE)
        schema["components"]["schemas"] |= ours["$defs"]
        return schema

    app.openapi = openapi  # type: ignore[method-assign]
