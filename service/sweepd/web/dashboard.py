"""Ray's dashboard at /ray/, read-only, for any token or session.

Its page is sandboxed into an origin of its own, where a session's proof cannot be read. What it
gets instead is a key that opens nothing but these routes.
"""

import re
from importlib.util import find_spec
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, StreamingResponse

from sweepd.api.auth import TICKET, Bearer, Caller, Signed, authenticate, credential_of
from sweepd.api.context import Served
from sweepd.errors import Forbidden, NotFound, SweepdError, Unauthorized
from sweepd.server.service import Service
from sweepd.web.headers import POLICY

router = APIRouter(prefix="/ray")

_SANDBOX = "sandbox allow-scripts allow-downloads allow-popups allow-popups-to-escape-sandbox"
_PAGE = {"Content-Security-Policy": "; ".join((*POLICY, "font-src 'self' data:", _SANDBOX))}
# To the sandboxed page we are another origin. With `*`, a browser sends no cookie along.
_DATA = {
    "Access-Control-Allow-Origin": "*",
    "Cross-Origin-Resource-Policy": "cross-origin",
    "Content-Security-Policy": "default-src 'none'; sandbox",
}
_PREFLIGHT = _DATA | {
    "Access-Control-Allow-Methods": "GET",
    "Access-Control-Allow-Headers": "Authorization",
    "Access-Control-Max-Age": "7200",
}
_ASSET = re.compile(r"(js|css|media)/[\w.-]+\.(js|css|svg|woff2?)")


def _build() -> Path:
    """Ray's own pages. A cluster's nodes all have the server's version of them."""
    found = find_spec("ray")
    assert found and found.origin
    return Path(found.origin).parent / "dashboard" / "client" / "build"


@router.get("/")
def dashboard(service: Served, _: Caller, credential: Signed) -> Response:
    service.dashboard.upstream()
    key = service.sessions.grant("dashboard", credential)
    script = f'<script src="./static/sweepd.js" data-key="{key}"></script>'
    page = (_build() / "index.html").read_text()
    page = re.sub(r'<link rel="shortcut icon"[^>]*>', '<link rel="icon" href="data:,">', page)
    return HTMLResponse(page.replace("<title>", f"{script}<title>", 1), headers=_PAGE)


@router.get("/static/{name:path}")
def asset(name: str) -> Response:
    if name == "sweepd.js":
        return FileResponse(Path(__file__).with_name("static") / "ray.js", headers=_DATA)
    if not (_ASSET.fullmatch(name) and (file := _build() / "static" / name).is_file()):
        raise NotFound("there is no such file")
    return FileResponse(file, headers=_DATA | {"Cache-Control": "public, max-age=31536000"})


@router.options("/{path:path}")
async def preflight() -> Response:
    return Response(None, 204, _PREFLIGHT)


@router.api_route("/{path:path}", methods=["POST", "PUT", "PATCH", "DELETE"])
async def change() -> None:
    raise Forbidden("Ray's dashboard is read-only here")


@router.get("/{path:path}")
async def data(path: str, request: Request, service: Served, bearer: Bearer) -> Response:
    try:
        keyed = bearer and service.sessions.redeem("dashboard", bearer.credentials)
        credential = keyed or await credential_of(request, service, bearer)
        await run_in_threadpool(authenticate, service, credential)
        return await _answer(service, path, request)
    except SweepdError as error:
        if isinstance(error, Unauthorized) and not bearer:
            raise
        return JSONResponse({"detail": str(error), "problems": []}, error.status, _DATA)


async def _answer(service: Service, path: str, request: Request) -> Response:
    if path == "api/authentication_mode":  # or the page would ask for Ray's token
        return JSONResponse({"authentication_mode": "disabled"}, headers=_DATA)
    query = [pair for pair in request.query_params.multi_items() if pair[0] != TICKET]
    reply = await service.dashboard.get(path, query)
    media = "application/json" if reply.is_json else "text/plain"
    return StreamingResponse(reply.content, reply.status, _DATA, media)
