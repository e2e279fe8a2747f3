"""Browser sessions, each of which stands for one token, and the short-lived secrets around them.

A browser sends a host's cookies to every port of it, so the cookie alone opens nothing. A request
also needs the session's proof, which the pages keep in their origin's storage and send as a header.
"""

import hmac
import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from sweepd.config.home import write_whole
from sweepd.server.access import digest

Purpose = Literal["sign-in", "ticket", "dashboard"]
"""A ticket stands in for the proof where a browser sends no header, as in a download."""

SESSION_SECONDS = 30 * 86400
GRANT_SECONDS: dict[Purpose, int] = {"sign-in": 86400, "ticket": 60, "dashboard": 86400}
MOST_A_TOKEN = 100

log = logging.getLogger(__name__)


class Credential(NamedTuple):
    token_digest: str
    session: str | None = None
    """The digest of the cookie, if it came from a browser."""


class Session(NamedTuple):
    token_digest: str
    proof_digest: str
    expires: float

    def proved_by(self, proof: str) -> bool:
        return hmac.compare_digest(digest(proof), self.proof_digest)


class Grant(NamedTuple):
    """What a secret that serves one purpose stands for."""

    purpose: Purpose
    credential: Credential
    path: str
    expires: float


T = TypeVar("T", Session, Grant)
_STORED = TypeAdapter(dict[str, Session])


class Sessions:
    """Kept in a file by the digests of their cookies, so that a restart signs nobody out."""

    def __init__(self, file: Path) -> None:
        self._file, self._lock = file, threading.Lock()
        self._grants: dict[str, Grant] = {}
        self._open: dict[str, Session] = {}
        try:
            self._open = _STORED.validate_json(file.read_bytes())
        except FileNotFoundError:
            pass
        except (OSError, ValidationError):
            log.warning("%s is damaged, so browsers have to sign in again", file)

    def begin(self, token_digest: str) -> tuple[str, str]:
        """The new session's cookie and proof."""
        cookie, proof = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        session = Session(token_digest, digest(proof), time.time() + SESSION_SECONDS)
        with self._lock:
            every = self._open | {digest(cookie): session}
            self._open = _pruned(every, lambda other: other.token_digest == token_digest)
            self._save()
        return cookie, proof

    def find(self, cookie: str) -> Session | None:
        session = self._open.get(digest(cookie))
        return session if session and session.expires > time.time() else None

    def end(self, cookie: str) -> None:
        with self._lock:
            if self._open.pop(digest(cookie), None):
                self._save()

    def grant(self, purpose: Purpose, credential: Credential, path: str = "") -> str:
        """A new secret. It ends with its session or the server's run, if not sooner."""
        secret = secrets.token_urlsafe(24)
        grant = Grant(purpose, credential, path, time.time() + GRANT_SECONDS[purpose])

        def alike(other: Grant) -> bool:
            same_token = other.credential.token_digest == credential.token_digest
            return same_token and other.purpose == purpose

        with self._lock:
            self._grants = _pruned(self._grants | {digest(secret): grant}, alike)
        return secret

    def redeem(self, purpose: Purpose, secret: str, path: str = "") -> Credential | None:
        """Only the dashboard's secret works more than once."""
        with self._lock:
            grant = self._grants.get(digest(secret))
            if grant is None or (grant.purpose, grant.path) != (purpose, path):
                return None
            if purpose != "dashboard":
                del self._grants[digest(secret)]
        signed_out = grant.credential.session and grant.credential.session not in self._open
        return None if signed_out or grant.expires <= time.time() else grant.credential

    def _save(self) -> None:
        try:
            write_whole(self._file, _STORED.dump_json(self._open))
        except OSError as error:
            # On a full disk people must still be able to sign in and delete something.
            log.warning("browser sessions will not outlive a restart: %s", error)
            with suppress(OSError):
                self._file.unlink()


def _pruned(kept: dict[str, T], counted: Callable[[T], bool]) -> dict[str, T]:
    """Less the expired, and the oldest of those `counted` if they are too many."""
    now, oldest = time.time(), [key for key in kept if counted(kept[key])][:-MOST_A_TOKEN]
    return {key: item for key, item in kept.items() if item.expires > now and key not in oldest}
