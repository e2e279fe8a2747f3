"""Named tokens, which only the owner manages."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path

from sweepd.api.auth import owner_only
from sweepd.api.bodies import Document, described
from sweepd.api.context import Served
from sweepd.spec.parsing import validate
from sweepd.store import tokens
from sweepd.views import TOKEN_NAME, Caps, NewToken, Page, Token, TokenRequest

router = APIRouter(prefix="/tokens", tags=["tokens"], dependencies=[Depends(owner_only)])

Name = Annotated[str, Path(pattern=TOKEN_NAME)]


@router.post("", status_code=201, openapi_extra=described(TokenRequest, {"access": "read"}))
def create_token(request: Document, service: Served) -> NewToken:
    """The reply is the only place where the token itself appears."""
    return service.authenticator.issue(validate(TokenRequest, request))


@router.get("")
def list_tokens(service: Served) -> Page[Token]:
    with service.database.read() as connection:
        items = tokens.every(connection)
    return Page(items=items, total=len(items))


@router.patch("/{name}", openapi_extra=described(Caps, {"max_share": 0.5}))
def cap_token(name: Name, caps: Document, service: Served) -> Token:
    """Change the caps that are given, for the token's present experiments too. Null lifts one."""
    token = service.authenticator.cap(name, validate(Caps, caps))
    service.supervisor.nudge()
    return token


@router.post("/{name}/renew")
def renew_token(name: Name, service: Served) -> NewToken:
    """End its secret and give a new one, revoked or not. Its work stays its own."""
    return service.authenticator.renew(name)


@router.delete("/{name}", status_code=204)
def revoke_token(name: Name, service: Served) -> None:
    with service.database.write() as connection:
        tokens.revoke(connection, name)
