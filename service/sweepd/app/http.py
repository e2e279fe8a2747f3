"""The FastAPI application, and the one shape of its errors."""

import errno
from collections.abc import Mapping

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

import sweepd
from sweepd.api import (
    changes,
    datasets,
    events,
    experiments,
    labels,
    models,
    results,
    scripts,
    system,
    tokens,
)
from sweepd.api.auth import Unproved, authorize
from sweepd.api.bodies import add_body_schemas
from sweepd.api.context import PREFIX
from sweepd.api.strictness import refuse_unused_input
from sweepd.errors import DiskFull, SweepdError, Unauthorized
from sweepd.server.service import Service
from sweepd.spec import parsing
from sweepd.views import Error
from sweepd.web import routes as pages
from sweepd.web.headers import BrowserHeaders
from sweepd.web.public import loader
from sweepd.web.rendering import error_page


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="sweepd",
        version=sweepd.__version__,
        summary="Hyperparameter search for multi-task learning and domain adaptation.",
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": Error}, 503: {"model": Error}},
    )
    app.state.service = service
    guards = (authorize, refuse_unused_input, changes.note_change)
    guarded = APIRouter(dependencies=[Depends(guard) for guard in guards])
    for resource in (
        system,
        datasets,
        experiments,
        results,
        models,
        labels,
        scripts,
        events,
        tokens,
        changes,
    ):
        guarded.include_router(resource.router)
    app.include_router(system.public, prefix=PREFIX)
    app.include_router(guarded, prefix=PREFIX)
    app.include_router(pages.router)
    app.add_middleware(changes.RecordChanges)
    app.add_middleware(BrowserHeaders)
    for kind in (SweepdError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _respond)
    add_body_schemas(app)
    return app


def _respond(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _error(request, error.status_code, SweepdError(error.detail), error.headers)
    if isinstance(error, RequestValidationError):
        error = parsing.invalid({**e, "loc": e["loc"][1:]} for e in error.errors())
    elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        error = DiskFull("the server's disk is full; nothing was stored")
    if not isinstance(error, SweepdError):
        error = SweepdError(f"internal error ({type(error).__name__}); see the server's output")
    challenge = {"WWW-Authenticate": "Bearer"} if isinstance(error, Unauthorized) else None
    return _error(request, error.status, error, challenge)


def _error(
    request: Request, status: int, error: SweepdError, headers: Mapping[str, str] | None
) -> Response:
    page = "text/html" in request.headers.get("accept", "")
    if page and isinstance(error, Unproved):
        return loader()
    if page and not request.url.path.startswith(PREFIX):
        return error_page(request, status, str(error))
    return JSONResponse({"detail": str(error), "problems": error.problems}, status, headers)
