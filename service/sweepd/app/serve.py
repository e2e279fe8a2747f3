"""Running the API, the dispatcher and Ray together."""

import ctypes
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from sweepd.config.home import private_files, write_whole
from sweepd.config.settings import Settings
from sweepd.errors import Conflict
from sweepd.scheduler.processes import importing
from sweepd.server.supervisor import Supervisor

if TYPE_CHECKING:
    from sweepd.server.service import Service

M_ARENA_MAX = -8


@dataclass(frozen=True)
class Server:
    url: str
    service: "Service"
    dashboard: str | None


@contextmanager
def running(settings: Settings, ray: bool = True) -> Iterator[Server]:
    """A server that is ready for work. Leaving the block ends every process that it started.

    Without `ray` it is a brief, unadvertised one for reading and uploading: it runs no trial, and
    starts Ray only if a request needs it.
    """
    with suppress(AttributeError):  # only glibc has it
        # With a heap for each request thread, memory creeps up as each meets its largest request.
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
    with ExitStack() as stack:
        stack.enter_context(private_files())
        settings.paths.create()
        stack.enter_context(_own_home(settings))
        listener = stack.enter_context(_listen(settings))
        if settings.database_url:
            from sweepd.store.claim import claimed

            stack.enter_context(claimed(settings.database_url, settings.paths))
        elif settings.paths.identity.exists():
            raise Conflict(
                f"the experiments of {settings.home} are in PostgreSQL; set SWEEPD_DATABASE_URL"
            )
        supervisor = Supervisor(settings, trials=ray)
        stack.callback(supervisor.stop)
        if ray:
            supervisor.start()
        # Imported only now, while Ray starts in the other process.
        with importing():
            import uvicorn

            from sweepd.app.http import create_app
            from sweepd.server.service import Service
            from sweepd.store.full_disk import spare_room

        with spare_room(settings.paths):
            service = Service(settings, supervisor)
        stack.callback(service.database.close)
        supervisor.open_for_work()
        config = uvicorn.Config(
            create_app(service),
            log_level="warning",
            lifespan="off",
            timeout_graceful_shutdown=1,
            # Longer than clients and proxies keep a connection, or a request can meet its closing.
            timeout_keep_alive=620,
        )
        api = uvicorn.Server(config)
        thread = threading.Thread(target=api.run, args=([listener],), daemon=True)
        thread.start()
        stack.callback(thread.join, 5)
        stack.callback(setattr, api, "should_exit", True)
        url, dashboard = _url(settings.host, listener.getsockname()[1]), None
        if ray:
            dashboard = supervisor.wait_for_cluster().dashboard
            write_whole(settings.paths.address, url.encode())
            stack.callback(settings.paths.address.unlink, missing_ok=True)
        yield Server(url, service, dashboard)


@contextmanager
def _own_home(settings: Settings) -> Iterator[None]:
    try:
        lock = FileLock(settings.paths.lock, timeout=3).acquire()
    except Timeout:
        raise Conflict(
            f"another sweepd is running on {settings.home}; use that one, or set SWEEPD_HOME to "
            "another folder"
        ) from None
    with lock:
        settings.paths.address.unlink(missing_ok=True)
        yield


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=512)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise Conflict(
            f"cannot listen on {settings.host} port {settings.port}: {cause}; choose another --port"
        ) from None
    # Connections inherit this. Without it, each reply on a kept connection waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
