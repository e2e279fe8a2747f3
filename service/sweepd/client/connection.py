"""Finding the server and its token, and turning its replies into models or errors."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlsplit

from pydantic import BaseModel, ValidationError

from sweepd.client.transport import ConnectionFailed, Response, Transport
from sweepd.config.home import DEFAULT_HOME, DEFAULT_PORT, Home
from sweepd.errors import Invalid, SweepdError, Unauthorized, Unavailable
from sweepd.views import Error

M = TypeVar("M", bound=BaseModel)
Received = Callable[[int, int | None], object]
"""Called with the bytes received so far, and their total if it is known."""

DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT}"
RETRIES = 3
_ERRORS = {kind.status: kind for kind in SweepdError.__subclasses__()}
_ERRORS |= {502: Unavailable, 504: Unavailable}


def own_server(home: Home) -> str | None:
    """The URL of the server that runs on `home`. A killed one leaves its address, but no lock."""
    try:
        url = home.address.read_text()
        with home.lock.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return None
    except BlockingIOError:
        return url
    except OSError:
        return None


def route(*segments: object) -> str:
    """A path in which users' text can be nothing but one segment."""
    if any(not str(segment).strip(".") for segment in segments):
        raise Invalid("an id or a name cannot be empty or only dots")
    return "".join(f"/{quote(str(segment), safe='', errors='replace')}" for segment in segments)


class Connection:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        home: str | os.PathLike[str] | None = None,
        patience: float = 120,
    ) -> None:
        """What is left out comes from `SWEEPD_URL`, `SWEEPD_TOKEN` and `SWEEPD_HOME`.

        `wait` and `events` ride out a server that is away for up to `patience` seconds.
        """
        folder = Path(home or os.environ.get("SWEEPD_HOME") or DEFAULT_HOME)
        self.home, self.patience = Home(folder.expanduser().absolute()), patience
        self._url = _checked(given) if (given := url or os.environ.get("SWEEPD_URL")) else None
        self._token = token or os.environ.get("SWEEPD_TOKEN") or None
        self._last, self._answered = DEFAULT_URL, False
        self._transport = Transport()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    @property
    def url(self) -> str:
        return self._locate()[0]

    def _locate(self) -> tuple[str, str | None]:
        """Looked up for each request, since a server may come back on another port."""
        own = own_server(self.home)
        url = self._last = self._url or own or self._last
        if (
            self._token
            or own is None
            or own not in (url, url.replace("//localhost:", "//127.0.0.1:", 1))
        ):
            return url, self._token
        with suppress(OSError):
            return own, self.home.token.read_text(errors="replace")
        return own, None

    def _read(self, model: type[M], path: str, method: str = "GET", **request: Any) -> M:
        response = self._request(method, path, **request)
        try:
            return model.model_validate_json(response.content)
        except ValidationError:
            raise SweepdError(
                f"the reply from {redacted(self._last)} is not one of this version of sweepd"
            ) from None

    def _request(self, method: str, path: str, **request: Any) -> Response:
        """A request that is harmless to repeat is sent again if the connection fails."""
        harmless = method == "GET" or "Idempotency-Key" in request.get("headers", {})
        for attempt in range(RETRIES * harmless):
            with suppress(ConnectionFailed):
                return self._send(method, path, **request)
            time.sleep(0.1 * attempt)
        try:
            return self._send(method, path, **request)
        except ConnectionFailed as error:
            raise self._unreachable(error) from None

    def _download(
        self, path: str, progress: Received | None = None, **request: Any
    ) -> Iterator[bytes]:
        try:
            response, done = self._request("GET", path, stream=True, **request), 0
            for chunk in response.chunks or ():
                yield chunk
                if progress:
                    progress(done := done + len(chunk), response.size)
        except ConnectionFailed as error:
            raise self._unreachable(error) from None

    def _send(
        self,
        method: str,
        path: str,
        params: dict[str, Any] | None = None,
        headers: dict[str, Any] | None = None,
        **content: Any,
    ) -> Response:
        url, token = self._locate()
        given = {name: value for name, value in (params or {}).items() if value is not None}
        headers = dict(headers or {})
        if token := (token or "").strip():
            if not (token.isascii() and token.isprintable()):
                source = "the token" if self._token else self.home.token
                raise Unauthorized(f"{source} holds a character that no token has; copy it again")
            headers["Authorization"] = f"Bearer {token}"
        response = self._transport.send(method, f"{url}/api/v1{path}", given, headers, **content)
        if 200 <= response.status < 300:
            self._answered = True
            return response
        if response.status == Unauthorized.status and self._is_damaged(url):
            raise Unauthorized(
                f"{self.home.token} does not hold the server's token; set SWEEPD_TOKEN, or restart "
                "the server, which replaces a damaged file"
            )
        if response.status == Unauthorized.status and not token:
            if self._answered:  # the home's server is back, and has yet to write its address
                raise Unavailable(f"the server at {redacted(url)} is not ready, or not this home's")
            raise Unauthorized(f"{redacted(url)} needs a token; set SWEEPD_TOKEN")
        raise _error(response, url)

    def _is_damaged(self, url: str) -> bool:
        """Whether a refusal means that the home's token is not its own server's."""
        return not (self._token or self._answered) and url == own_server(self.home)

    def _unreachable(self, error: ConnectionFailed) -> Unavailable:
        if error.connected:
            return Unavailable(f"the connection to {redacted(self._last)} was lost ({error})")
        fix = "check the URL" if self._url else "start one with `sweepd serve`, or set SWEEPD_URL"
        return Unavailable(f"no server answers at {redacted(self._last)} ({error}); {fix}")


def _checked(url: str) -> str:
    with suppress(ValueError):
        parsed = urlsplit(url.strip())
        whole = parsed.geturl().isprintable() and " " not in parsed.geturl() and parsed.port != 0
        if parsed.scheme in ("http", "https") and parsed.hostname and whole:
            bare = parsed._replace(query="", fragment="").geturl()
            return bare.rstrip("/").removesuffix("/api/v1")
    raise Invalid("the server's URL must look like http://HOST:PORT or https://HOST")


def redacted(url: str) -> str:
    parsed = urlsplit(url)
    return parsed._replace(netloc=parsed.netloc.rpartition("@")[2]).geturl()


def _error(response: Response, url: str) -> SweepdError:
    kind = _ERRORS.get(response.status, SweepdError)
    try:
        error = Error.model_validate_json(response.content)
    except ValidationError:
        return kind(f"{redacted(url)} answered {response.status} {response.reason}")
    return kind(error.detail, [problem.model_dump() for problem in error.problems])
