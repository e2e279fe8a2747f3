"""Who may use the server: its owner, and holders of named tokens."""

import hashlib
import hmac
import logging
import re
import secrets
from typing import NamedTuple

from sweepd.config.home import write_whole
from sweepd.config.settings import Settings
from sweepd.errors import Conflict, Forbidden, Unauthorized
from sweepd.records import now
from sweepd.store import tokens
from sweepd.store.database import Database
from sweepd.views import Access, NewToken, Token, TokenRequest

OWNER = "owner"
_WHOLE_TOKEN = re.compile(rb"swd_[\w-]{43}|(?!swd_)[!-~]{8,}")
"""One of ours, or one that the operator wrote. What is left of a cut one could be guessed."""

log = logging.getLogger(__name__)


class User(NamedTuple):
    name: str
    access: Access

    def may_change(self, submitted_by: str | None) -> bool:
        return self.access == "write" and self.name in (OWNER, submitted_by)

    def check_may_change(self, thing: str, submitted_by: str | None) -> None:
        if not self.may_change(submitted_by):
            whose = "the owner" if submitted_by in (None, OWNER) else f"{submitted_by} or the owner"
            raise Forbidden(f"only {whose} can change or delete {thing}; you are {self.name}")


def digest(token: str) -> str:
    """Tokens are long and random, so a fast hash is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


def new_secret() -> str:
    return f"swd_{secrets.token_urlsafe(32)}"


def owner_token(settings: Settings) -> str:
    if settings.token:
        return settings.token
    file = settings.paths.token
    if file.exists():
        if _WHOLE_TOKEN.fullmatch(stored := file.read_bytes().strip()):
            return stored.decode()
        log.warning("%s was damaged, and now holds a new token for the owner", file)
    write_whole(file, (token := new_secret()).encode())
    return token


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
        name = request.name or f"token-{secrets.token_hex(4)}"
        token, secret = Token(**dict(request) | {"name": name}, created=now()), new_secret()
        with self._database.write() as connection:
            tokens.insert(connection, token, digest(secret))
        return NewToken(**dict(token), token=secret)
