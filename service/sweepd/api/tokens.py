"""Named tokens, which only the owner manages."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path

from sweepd.api.auth import owner_only
from sweepd.api.bodies import Document, described
from sweepd.api.context import Served
from sweepd.spec.parsing import validate
from sweepd.store import tokens
from sweepd.views import TOKEN_NAME, NewToken, Page, Token, TokenRequest

router = APIRouter(prefix="/tokens", tags=["tokens"], dependencies=[Depends(owner_only)])


@router.post("", status_code=201, openapi_extra=described(TokenRequest, {"access": "read"}))
def create_token(request: Document, service: Served) -> NewToken:
    """The reply is the only place where the token itself appears."""
    return service.authenticator.issue(validate(TokenRequest, request))


@router.get("")
def list_tokens(service: Served) -> Page[Token]:
    with service.database.read() as connection:
        items = tokens.every(connection)
    return Page(items=items, total=len(items))


@router.delete("/{name}", status_code=204)
def revoke_token(name: Annotated[str, Path(pattern=TOKEN_NAME)], service: Served) -> None:
    with service.database.write() as connection:
        tokens.revoke(connection, name)
