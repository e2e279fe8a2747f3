"""Telling who sent a request, and whether they may."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from sweepd.api.context import Served
from sweepd.errors import Forbidden, Unauthorized
from sweepd.server.access import OWNER, User, digest
from sweepd.server.service import Service
from sweepd.server.sessions import sessions_of

READS = ("dry_run", "predict")
"""The routes that are posted to but change nothing."""

PROOF_HEADER = "X-Sweepd-Proof"

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def sign_in_url(service: Service, base_url: str) -> str:
    """An address that signs a browser in as the owner, for a day or until the server stops.
    Its key is in the fragment, which reaches no access log."""
    return f"{base_url.rstrip('/')}/sign-in#{sessions_of(service).key}"


def cookie_name(request: Request) -> str:
    """Named after the port that the browser sees, so that servers on one host do not clash."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"sweepd-{port}" if port.isascii() and port.isdigit() else "sweepd"


def _token_digest(request: Request, service: Service, bearer: Bearer) -> str:
    if bearer:
        return digest(bearer.credentials)
    session = sessions_of(service).find(request.cookies.get(cookie_name(request), ""))
    if session is None:
        raise Unauthorized("send the header `Authorization: Bearer TOKEN`")
    proof = request.headers.get(PROOF_HEADER, "")
    if request.method not in ("GET", "HEAD") and not session.proved_by(proof):
        raise Unauthorized("this request did not come from a signed-in page; sign in again")
    return session.token_digest


def authenticate(request: Request, service: Served, bearer: Bearer) -> User:
    user = service.authenticator.identify(_token_digest(request, service, bearer))
    reads = request.method in ("GET", "HEAD") or request.scope["route"].name in READS
    if user.access != "write" and not reads:
        raise Forbidden(f"the token {user.name!r} is read-only")
    return user


Caller = Annotated[User, Depends(authenticate)]


def owner_only(user: Caller) -> None:
    if user.name != OWNER:
        raise Forbidden("only the owner's token can do this")
