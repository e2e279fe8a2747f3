"""Who may use the server: its owner, and holders of named tokens."""

import hashlib
import hmac
import logging
import re
import secrets
from typing import NamedTuple

from sweepd.config.home import write_whole
from sweepd.config.settings import Settings
from sweepd.errors import Conflict, Forbidden, Invalid, Unauthorized
from sweepd.records import now
from sweepd.store import experiments, tokens
from sweepd.store.database import Database
from sweepd.views import UNCAPPED, Access, Caps, NewToken, Token, TokenRequest

OWNER = "owner"
_WHOLE_TOKEN = re.compile(rb"swd_[\w-]{43}|(?!swd_)[!-~]{8,}")
"""One of ours, or one that the operator wrote. What is left of a cut one could be guessed."""

log = logging.getLogger(__name__)


class User(NamedTuple):
    name: str
    access: Access
    caps: Caps = UNCAPPED

    def may_change(self, submitted_by: str | None) -> bool:
        return self.access != "read" and self.name in (OWNER, submitted_by)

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
                caps = Caps(max_priority=token.max_priority, max_share=token.max_share)
                return User(token.name, token.access, caps)
        raise Unauthorized("the token is not valid, or has been revoked")

    def issue(self, request: TokenRequest) -> NewToken:
        if request.name == OWNER:
            raise Conflict(f"{OWNER!r} names the server's own token; choose another name")
        name = request.name or f"token-{secrets.token_hex(4)}"
        token, secret = Token(**dict(request) | {"name": name}, created=now()), new_secret()
        with self._database.write() as connection:
            tokens.insert(connection, token, digest(secret))
        return NewToken(**dict(token), token=secret)

    def renew(self, name: str) -> NewToken:
        """Things belong to a token's name, so a lost or leaked secret is replaced under it."""
        secret = new_secret()
        with self._database.write() as connection:
            token = tokens.update(connection, name, digest=digest(secret), revoked=None)
        return NewToken(**dict(token), token=secret)

    def cap(self, name: str, caps: Caps) -> Token:
        """Those that `caps` leaves out stay as they are."""
        if not (given := caps.model_dump(exclude_unset=True)):
            raise Invalid("give max_priority, max_share or both; null lifts a cap")
        with self._database.write() as connection:
            token = tokens.update(connection, name, **given)
            experiments.cap(connection, name, **given)
        return token
