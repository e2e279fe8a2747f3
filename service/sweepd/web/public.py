"""What a browser gets before it has signed in."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from sweepd.api.auth import Bearer, cookie_name
from sweepd.api.context import Served
from sweepd.errors import Unauthorized
from sweepd.server.access import digest
from sweepd.server.sessions import SESSION_SECONDS, sessions_of
from sweepd.web.rendering import render

router = APIRouter()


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
    sessions, name = sessions_of(service), cookie_name(request)
    token = service.token if sessions.is_key(bearer.credentials) else bearer.credentials
    service.authenticator.identify(digest(token))
    sessions.end(request.cookies.get(name, ""))
    cookie, proof = sessions.begin(digest(token))
    response = JSONResponse({"proof": proof})
    # Behind a proxy, only the browser's word tells whether it came over TLS.
    secure = request.url.is_secure or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(name, cookie, SESSION_SECONDS, secure=secure, httponly=True, samesite="lax")
    return response


@router.delete("/session", status_code=204)
def sign_out(request: Request, service: Served, response: Response) -> None:
    sessions_of(service).end(request.cookies.get(cookie_name(request), ""))
    response.delete_cookie(cookie_name(request))
