"""What users may ask of Ray's dashboard, and asking it for them with Ray's token.

That token runs code on every node, and some of the dashboard's GET routes start profilers, so only
the routes listed here are passed on.
"""

import re
from collections.abc import AsyncIterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from sweepd.errors import Forbidden, Unavailable
from sweepd.scheduler.ipc import Dashboard
from sweepd.server.supervisor import Supervisor

if TYPE_CHECKING:
    import httpx

_LISTING = ("detail", "limit", "filter_keys", "filter_predicates", "filter_values", "timeout")
_LOG_FILE = ("node_id", "filename", "actor_id", "task_id", "pid", "attempt_number", "suffix")
ROUTES: dict[str, Sequence[str]] = {
    r"nodes(/[0-9a-f]+)?": ("view",),
    r"logical/actors(/[0-9a-f]+)?": ("ids",),
    r"events": ("job_id", "view"),
    r"timezone|usage_stats_enabled|api/(version|gcs_healthz|profiling_enabled)": (),
    r"api/cluster_status": ("format",),
    r"api/v0/(cluster_metadata|runtime_env_redaction)": (),
    r"api/v0/(actors|nodes|placement_groups|tasks|workers)": _LISTING,
    r"api/v0/(actors|tasks)/summarize": (*_LISTING, "summary_by"),
    r"api/v0/logs": ("node_id", "node_ip", "glob", "timeout"),
    r"api/v0/logs/file": (*_LOG_FILE, "lines", "filter_ansi_code", "timeout"),
}
"""Each path, with the query parameters that it may have."""
TIMEOUT_SECONDS = 60


class Reply(NamedTuple):
    status: int
    is_json: bool
    content: AsyncIterator[bytes]


def check_allowed(path: str, query: Sequence[tuple[str, str]]) -> None:
    allowed = next((names for route, names in ROUTES.items() if re.fullmatch(route, path)), None)
    if allowed is None:
        raise Forbidden("sweepd shows only the nodes, actors, tasks and logs of Ray's dashboard")
    for name, value in query:
        if name not in allowed:
            raise Forbidden(f"sweepd does not pass {name[:100]!r} on to Ray's dashboard")
        file = PurePosixPath(value)
        if name in ("filename", "glob") and (file.is_absolute() or ".." in file.parts):
            raise Forbidden(f"{name} has to lie inside Ray's folder of logs")


class DashboardProxy:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor

    def upstream(self) -> Dashboard:
        if (dashboard := self._supervisor.dashboard) is None:
            off = "Ray runs without its dashboard, or serves it only on its own machine"
            raise Unavailable(self._supervisor.trouble or off)
        return dashboard

    async def get(self, path: str, query: Sequence[tuple[str, str]]) -> Reply:
        import httpx

        check_allowed(path, query)
        dashboard = self.upstream()
        # Ray masks the values of environment variables only for what it takes to be a browser.
        headers = {"User-Agent": "Mozilla/5.0 (sweepd)"}
        if dashboard.token:
            headers["Authorization"] = f"Bearer {dashboard.token}"
        url = f"{dashboard.url}/{path}"
        request = self._http.build_request("GET", url, params=tuple(query), headers=headers)
        try:
            response = await self._http.send(request, stream=True)
        except httpx.TransportError as error:
            raise Unavailable(f"Ray's dashboard does not answer ({error!r})") from None
        if response.status_code in (401, 403):
            await response.aclose()
            raise Unavailable("Ray's dashboard refused the server's token")
        is_json = response.headers.get("content-type", "").startswith("application/json")
        return Reply(response.status_code, is_json, _content(response, dashboard.token))

    @cached_property
    def _http(self) -> "httpx.AsyncClient":
        import httpx

        return httpx.AsyncClient(trust_env=False, verify=False, timeout=TIMEOUT_SECONDS)


async def _content(response: "httpx.Response", token: str | None) -> AsyncIterator[bytes]:
    try:
        async for chunk in masked(response.aiter_bytes(), (token or "").encode()):
            yield chunk
    finally:
        await response.aclose()


async def masked(chunks: AsyncIterator[bytes], secret: bytes) -> AsyncIterator[bytes]:
    """A process that prints its environment puts the token in a log, across two chunks or not."""
    held = b""
    async for chunk in chunks:
        text = (held + chunk).replace(secret, b"*" * len(secret))
        sure = max(0, len(text) - len(secret))
        held = text[sure:]
        yield text[:sure]
    yield held
