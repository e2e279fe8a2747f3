"""Sending one request. Importing httpx would be a fifth of a short command's time, so a plain GET
to this machine goes by the standard library."""

import ipaddress
import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import SplitResult, urlencode, urlsplit

if TYPE_CHECKING:
    import httpx

CONNECT_SECONDS, READ_SECONDS = 10, 3600
"""Reading a large upload or running a large model takes the server minutes."""


class ConnectionFailed(Exception):
    def __init__(self, cause: Exception, connected: bool) -> None:
        super().__init__(str(cause) or type(cause).__name__)
        self.connected = connected


class Response(NamedTuple):
    status: int
    reason: str
    content: bytes
    chunks: Iterator[bytes] | None = None
    """In place of `content`, for a successful request that asked for a stream."""
    size: int | None = None
    """Of the chunks together, where the server states it."""

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    def json(self) -> Any:
        return json.loads(self.content)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Transport:
    def __init__(self) -> None:
        self._clients: dict[bool, httpx.Client] = {}

    def close(self) -> None:
        while self._clients:
            self._clients.popitem()[1].close()

    def send(
        self,
        method: str,
        url: str,
        params: dict[str, Any],
        headers: dict[str, Any],
        stream: bool = False,
        **content: Any,
    ) -> Response:
        parts = urlsplit(url)
        local = is_loopback(parts.hostname or "")
        plain = local and parts.scheme == "http" and not parts.username and url.isascii()
        if plain and method == "GET" and not stream and not self._clients:
            return _get(parts, params, headers)
        client = self._client(local, parts.scheme)
        request = client.build_request(method, url, params=params, headers=headers, **content)
        with _translated():
            response = client.send(request, stream=stream)
            if stream and response.is_success:
                size = int(response.headers.get("content-length", 0)) or None
                return Response(response.status_code, "", b"", _chunks(response), size)
            return Response(response.status_code, response.reason_phrase, response.read())

    def _client(self, local: bool, scheme: str) -> "httpx.Client":
        import httpx

        if local not in self._clients:
            # No proxy can reach our loopback, and loading certificates takes long.
            self._clients[local] = httpx.Client(
                timeout=httpx.Timeout(READ_SECONDS, connect=CONNECT_SECONDS),
                trust_env=not local,
                verify=scheme == "https" or not local,
            )
        return self._clients[local]


def _get(url: SplitResult, params: dict[str, Any], headers: dict[str, Any]) -> Response:
    connected = False
    with closing(HTTPConnection(url.netloc, timeout=READ_SECONDS)) as connection:
        try:
            connection.connect()
            connected = True
            query = f"?{urlencode(params, doseq=True, errors='replace')}" if params else ""
            connection.request("GET", url.path + query, headers=headers)
            response = connection.getresponse()
            return Response(response.status, response.reason, response.read())
        except (OSError, HTTPException) as error:
            raise ConnectionFailed(error, connected) from None


def _chunks(response: "httpx.Response") -> Iterator[bytes]:
    with closing(response), _translated():
        yield from response.iter_bytes()


@contextmanager
def _translated() -> Iterator[None]:
    import httpx

    try:
        yield
    except httpx.TransportError as error:
        connected = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
        raise ConnectionFailed(error, connected) from None
