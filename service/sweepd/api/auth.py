"""Telling who sent a request, and whether they may."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from sweepd.access import OWNER, User, digest
from sweepd.api.context import Served
from sweepd.errors import Forbidden, Unauthorized

READS = ("dry_run", "predict")
"""The routes that are posted to but change nothing."""

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def authenticate(request: Request, service: Served, bearer: _Bearer) -> User:
    if bearer is None:
        raise Unauthorized("send the header `Authorization: Bearer TOKEN`")
    user = service.gate.identify(digest(bearer.credentials))
    reads = request.method in ("GET", "HEAD") or request.scope["route"].name in READS
    if user.access != "write" and not reads:
        raise Forbidden(f"the token {user.name!r} is read-only")
    return user


Caller = Annotated[User, Depends(authenticate)]


def owner_only(user: Caller) -> None:
    if user.name != OWNER:
        raise Forbidden("only the owner's token can do this")
