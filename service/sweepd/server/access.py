"""Who may use the server: its owner, and holders of named tokens."""

import hashlib
import hmac
import secrets
from typing import NamedTuple

from sweepd.config.home import write_whole
from sweepd.config.settings import Settings
from sweepd.errors import Conflict, Unauthorized
from sweepd.records import now
from sweepd.store import tokens
from sweepd.store.database import Database
from sweepd.views import Access, NewToken, Token, TokenRequest

OWNER = "owner"


class User(NamedTuple):
    name: str
    access: Access


def digest(token: str) -> str:
    """Tokens are long and random, so a fast hash is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


def new_secret() -> str:
    return f"swd_{secrets.token_urlsafe(32)}"


def owner_token(settings: Settings) -> str:
    if settings.token:
        return settings.token
    file = settings.paths.token
    if not (file.exists() and file.read_text().strip()):
        write_whole(file, new_secret().encode())
    return file.read_text().strip()


class Authenticator:
    def __init__(self, database: Database, owner: str) -> None:
        self._database = database
        self._owner = digest(owner)

    def identify(self, token_digest: str) -> User:
        if hmac.compare_digest(token_digest, self._owner):
            return User(OWNER, "write")
        with self._database.read() as connection:
            if token := tokens.in_force(connection, token_digest):
                return User(token.name, token.access)
        raise Unauthorized("the token is not valid, or has been revoked")

    def issue(self, request: TokenRequest) -> NewToken:
        if request.name == OWNER:
            raise Conflict(f"{OWNER!r} names the server's own token; choose another name")
        token, secret = Token(**dict(request), created=now()), new_secret()
        with self._database.write() as connection:
            tokens.insert(connection, token, digest(secret))
        return NewToken(**dict(token), token=secret)
