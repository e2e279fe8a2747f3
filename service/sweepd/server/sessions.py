"""Browser sessions, each of which stands for one token.

A browser sends a host's cookies to every port of it, so the cookie alone only reads. A change also
needs the session's proof, which the pages keep in their origin's storage and send as a header.
"""

import hmac
import logging
import secrets
import threading
import time
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pydantic import TypeAdapter, ValidationError

from sweepd.config.home import write_whole
from sweepd.server.access import digest
from sweepd.server.service import Service

SESSION_SECONDS = 30 * 86400
KEY_SECONDS = 86400
SESSIONS_A_TOKEN = 100

log = logging.getLogger(__name__)


class Session(NamedTuple):
    token_digest: str
    proof_digest: str
    expires: float

    def proved_by(self, proof: str) -> bool:
        return hmac.compare_digest(digest(proof), self.proof_digest)


_STORED = TypeAdapter(dict[str, Session])


class Sessions:
    """Kept in a file by the digests of their cookies, so that a restart signs nobody out."""

    def __init__(self, file: Path) -> None:
        self._file, self._lock = file, threading.Lock()
        self.key, self._key_expires = secrets.token_urlsafe(24), time.time() + KEY_SECONDS
        try:
            self._open = _STORED.validate_json(file.read_bytes())
        except (FileNotFoundError, ValidationError):
            self._open = {}

    def is_key(self, secret: str) -> bool:
        """Whether it is the key in the address that this run of the server printed."""
        fresh = time.time() < self._key_expires
        return fresh and hmac.compare_digest(digest(secret), digest(self.key))

    def begin(self, token_digest: str) -> tuple[str, str]:
        """The new session's cookie and proof."""
        cookie, proof, now = secrets.token_urlsafe(32), secrets.token_urlsafe(32), time.time()
        with self._lock:
            self._open[digest(cookie)] = Session(token_digest, digest(proof), now + SESSION_SECONDS)
            own = [k for k, session in self._open.items() if session.token_digest == token_digest]
            oldest = own[:-SESSIONS_A_TOKEN]
            self._open = {
                k: s for k, s in self._open.items() if s.expires > now and k not in oldest
            }
            self._save()
        return cookie, proof

    def find(self, cookie: str) -> Session | None:
        session = self._open.get(digest(cookie))
        return session if session and session.expires > time.time() else None

    def end(self, cookie: str) -> None:
        with self._lock:
            if self._open.pop(digest(cookie), None):
                self._save()

    def _save(self) -> None:
        try:
            write_whole(self._file, _STORED.dump_json(self._open))
        except OSError as error:
            # On a full disk people must still be able to sign in and delete something.
            log.warning("browser sessions will not outlive a restart: %s", error)
            self._file.unlink(missing_ok=True)


_of_service: WeakKeyDictionary[Service, Sessions] = WeakKeyDictionary()


def sessions_of(service: Service) -> Sessions:
    if service not in _of_service:
        _of_service.setdefault(service, Sessions(service.settings.home / "sessions.json"))
    return _of_service[service]
