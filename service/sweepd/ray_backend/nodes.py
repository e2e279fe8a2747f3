"""A node of a cluster: one that an operator starts, or the server's own.

`ray start` cannot join a cluster on loopback, so these are made with Ray's `Node`.
"""

import ipaddress
import os
import resource
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from sweepd.errors import Invalid, Unauthorized, Unavailable

NODE_OPTIONS: dict[str, Any] = {
    # With a second Ray on the machine, the fixed port would leave the dashboard without logs.
    "dashboard_agent_listen_port": 0,
    # It only copies output to drivers, and ours does not want it.
    "include_log_monitor": False,
}
OPEN_FILES = 65_536
LEAST_STORE_BYTES = 2**30
"""With less shared memory, as in a container's default 64 MB, a larger store on disk is better."""
HEAD_PATIENCE = 30
"""Seconds of silence after which a head counts as gone."""


def locate(address: str) -> tuple[str, int]:
    """The IP address and port of HOST:PORT."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16) or "/" in host:
        raise Invalid(f"give the Ray head as HOST:PORT, such as head:6379, not {address!r}")
    try:
        return socket.gethostbyname(host), int(port)
    except OSError as error:
        raise Unavailable(f"cannot find the host {host!r}: {error.strerror}") from None


def route_to(address: str) -> str:
    """This machine's IP address as the head sees it. Raises `Unavailable` if it is not there."""
    try:
        with socket.create_connection(locate(address), timeout=5) as connection:
            return connection.getsockname()[0]
    except OSError as error:
        raise Unavailable(f"no Ray head answers at {address}: {error.strerror or error}") from None


def is_loopback(ip: str) -> bool:
    return ipaddress.ip_address(ip).is_loopback


def token_environment() -> dict[str, str]:
    """Where Ray finds the cluster's token once `HOME` has moved."""
    if os.environ.get("RAY_AUTH_TOKEN") or os.environ.get("RAY_AUTH_MODE") == "disabled":
        return {}
    path = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray" / "auth_token")
    if not path.is_file():
        raise Invalid(
            "the Ray cluster's token is missing; put the same long random text in RAY_AUTH_TOKEN, "
            "or in the file at RAY_AUTH_TOKEN_PATH, for the server and every node"
        )
    return {"RAY_AUTH_TOKEN_PATH": str(path.absolute())}


def token() -> str | None:
    """The cluster's, once Ray has started."""
    from ray._private.authentication.http_token_authentication import (
        get_auth_headers_if_auth_enabled,
    )

    header = next(iter(get_auth_headers_if_auth_enabled({}).values()), None)
    return header and header.removeprefix("Bearer ")


def heads_dashboard(node: Any) -> str | None:
    """Its URL, unless it is off or listens only on the loopback of another machine."""
    if not node.webui_url:
        return None
    url = f"http://{node.webui_url.removeprefix('http://')}"
    host, head = urlsplit(url).hostname or "", node.gcs_address.rpartition(":")[0]
    local = host == "localhost" or host.startswith("127.") or host == "::1"
    return None if local and head != node.node_ip_address else url


def raise_open_file_limit() -> None:
    """Ray's processes hold a connection to every worker, and ask for at least 65,536 files."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (OPEN_FILES, 10_240):  # macOS allows fewer than its hard limit says
        most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        with suppress(ValueError, OSError):
            if soft != resource.RLIM_INFINITY and soft < most:
                resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
            return


def object_store_bytes() -> int | None:
    """None leaves it to Ray, which moves a store to disk if it chose more than /dev/shm holds."""
    from ray._private import utils

    if sys.platform != "linux":
        return None
    room = int(0.9 * utils.get_shared_memory_bytes())
    chosen = utils.resolve_object_store_memory(utils.estimate_available_memory())
    return room if LEAST_STORE_BYTES <= room < chosen else None


def start_node(ip: str, temp: Path, head: str | None = None, **options: Any) -> Any:
    """A head, or a node that joins `head`. The environment must have been made quiet."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams
    from ray.exceptions import AuthenticationError

    params = RayParams(
        node_ip_address=ip,
        gcs_address=head and "{}:{}".format(*locate(head)),
        temp_dir=str(temp),
        object_store_memory=object_store_bytes(),
        **NODE_OPTIONS,
        **options,
    )
    try:
        return Node(params, head=head is None, shutdown_at_exit=False)
    except AuthenticationError:
        raise Unauthorized(
            f"the Ray head at {head} refused the token; give the server and every node the same "
            "RAY_AUTH_TOKEN"
        ) from None


def wait_until_lost(node: Any) -> str:
    """Returns the cause. A head that restarts is a new cluster, which knows no earlier node."""
    import ray
    from ray.exceptions import AuthenticationError, RpcError

    heard = time.monotonic()
    while not any(name in ("gcs_server", "raylet") for name, _ in node.dead_processes()):
        time.sleep(0.1 if node.head else 0.5)
        # No worker can start without its sockets and its folder of logs.
        if not all(map(os.path.exists, (node.raylet_socket_name, node.get_logs_dir_path()))):
            return "Ray's temporary folder was removed"
        if node.head:
            continue
        try:
            if node.get_gcs_client().check_alive([ray.NodeID.from_hex(node.node_id)], 5) != [True]:
                return "the Ray head gave this node up"
            heard = time.monotonic()
        except AuthenticationError:
            return "the Ray head restarted"
        except (RpcError, TimeoutError):
            if time.monotonic() - heard > HEAD_PATIENCE:
                return "the Ray head is gone"
    return "Ray died"


def leave(node: Any) -> None:
    """Tell the head, which otherwise holds the node's resources until its health checks fail."""
    for raylet in node.all_processes.get("raylet", ()):
        raylet.process.terminate()
        with suppress(Exception):
            raylet.process.wait(3)
