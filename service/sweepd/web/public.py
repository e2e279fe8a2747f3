"""Signing in and out, and what a browser gets before it has shown its session's proof."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

from sweepd.api.auth import Bearer, Signed, authenticate, cookie_name, credential_of
from sweepd.api.context import Served
from sweepd.errors import Unauthorized
from sweepd.server.access import digest
from sweepd.server.sessions import SESSION_SECONDS
from sweepd.web import assets
from sweepd.web.rendering import render

router = APIRouter()


def loader() -> Response:
    """Stands in for any page, and holds nothing but the script that asks again with the proof."""
    return HTMLResponse(
        '<!doctype html><meta charset="utf-8"><meta name="color-scheme" content="light dark">'
        f'<script src="{assets.folder()}/open.js"></script>'
    )


@router.get("/sign-in")
def sign_in_page(request: Request) -> Response:
    return render(request, "sign_in", None)


@router.get("/docs")
def api_docs(request: Request) -> Response:
    return render(request, "docs", None)


@router.post("/session")
def sign_in(request: Request, service: Served, bearer: Bearer) -> Response:
    """The token or key comes in a header, which a page of another origin cannot send."""
    if bearer is None:
        raise Unauthorized("give a token")
    sessions, name = service.sessions, cookie_name(request)
    keyed = sessions.redeem("sign-in", bearer.credentials)
    token_digest = keyed.token_digest if keyed else digest(bearer.credentials)
    service.authenticator.identify(token_digest)
    sessions.end(request.cookies.get(name, ""))
    cookie, proof = sessions.begin(token_digest)
    response = JSONResponse({"proof": proof})
    # Behind a proxy, only the browser's word tells whether it came over TLS.
    secure = request.url.is_secure or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(name, cookie, SESSION_SECONDS, secure=secure, httponly=True, samesite="lax")
    return response


@router.post("/session/tickets", dependencies=[Depends(authenticate)])
def new_ticket(
    path: Annotated[str, Query(max_length=500)], service: Served, credential: Signed
) -> dict[str, str]:
    return {"ticket": service.sessions.grant("ticket", credential, path)}


@router.delete("/session", status_code=204, dependencies=[Depends(credential_of)])
def sign_out(request: Request, service: Served, response: Response) -> None:
    service.sessions.end(request.cookies.get(cookie_name(request), ""))
    response.delete_cookie(cookie_name(request))
