"""Telling who sent a request, and whether they may."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from sweepd.api.context import PREFIX, Served, reading
from sweepd.errors import Forbidden, Unauthorized
from sweepd.server.access import OWNER, User, digest
from sweepd.server.service import Service
from sweepd.server.sessions import Credential

READS = ("dry_run", "predict", "new_sign_in_key")
"""The routes that are posted to but change nothing."""
COPIES = ("fork",)
"""The routes that make something new, and leave alone the thing that their path names."""

PROOF_HEADER = "X-Sweepd-Proof"
TICKET = "ticket"

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


class Unproved(Unauthorized):
    """A session's cookie came alone, as it does when a browser follows a link."""


def cookie_name(request: Request) -> str:
    """Named after the port that the browser sees, so that servers on one host do not clash."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"sweepd-{port}" if port.isascii() and port.isdigit() else "sweepd"


async def credential_of(request: Request, service: Served, bearer: Bearer) -> Credential:
    if bearer:
        return Credential(digest(bearer.credentials))
    cookie = request.cookies.get(cookie_name(request), "")
    if (session := service.sessions.find(cookie)) is None:
        raise Unauthorized("send the header `Authorization: Bearer TOKEN`")
    credential = Credential(session.token_digest, digest(cookie))
    refusal = "this request did not come from a signed-in page; sign in again"
    if PROOF_HEADER in request.headers or request.method != "GET":
        if not session.proved_by(request.headers.get(PROOF_HEADER, "")):
            raise Unauthorized(refusal)
    else:
        ticket = request.query_params.get(TICKET, "")
        if service.sessions.redeem("ticket", ticket, request.scope["path"]) != credential:
            raise Unproved(refusal)
    return credential


Signed = Annotated[Credential, Depends(credential_of)]


def authenticate(service: Served, credential: Signed) -> User:
    return service.authenticator.identify(credential.token_digest)


Caller = Annotated[User, Depends(authenticate)]


def changes_something(request: Request) -> bool:
    return request.method not in ("GET", "HEAD") and request.scope["route"].name not in READS


def subject_of(request: Request) -> tuple[str, str | None]:
    """The collection that the path names, such as `experiments`, and the thing in it if any."""
    collection = request.scope["route"].path.removeprefix(PREFIX).split("/")[1]
    return collection, next(iter(request.path_params.values()), None)


def _experiments_submitter(service: Service, key: str) -> str:
    with reading(service, key) as (_, record):
        return record.submitted_by


SUBMITTERS: dict[str, Callable[[Service, str], str | None]] = {
    "experiments": _experiments_submitter,
    "scripts": lambda service, name: service.scripts.submitter(name),
    "datasets": lambda service, name: service.datasets.submitter(name),
}
"""Who submitted a thing of each collection. In any other, only the owner changes a thing."""


def authorize(request: Request, service: Served, user: Caller) -> None:
    """Guards every route, so that a new one which changes a thing cannot forget to ask whose."""
    if not changes_something(request) or user.name == OWNER:
        return
    if user.access == "read":
        raise Forbidden(f"the token {user.name!r} is read-only")
    collection, key = subject_of(request)
    if key is not None and request.scope["route"].name not in COPIES:
        submitter = SUBMITTERS.get(collection)
        user.check_may_change(repr(key[:100]), submitter(service, key) if submitter else None)


def owner_only(user: Caller) -> None:
    if user.name != OWNER:
        raise Forbidden("only the owner's token can do this")
