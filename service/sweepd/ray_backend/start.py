"""The one place that starts Ray.

Left to itself, Ray listens on every interface and asks cloud metadata addresses where it runs.
"""

import os
import site
import socket
import sys
import threading
import time
from functools import partialmethod
from importlib import import_module
from pathlib import Path
from typing import Any

from sweepd.config.home import write_whole
from sweepd.config.settings import Settings
from sweepd.errors import Invalid
from sweepd.ray_backend import nodes

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # A head that `ray start` made posts once even with statistics off.
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "TUNE_DISABLE_AUTO_INIT": "1",
    # Under `uv run`, Ray would send the working folder to every node, and start workers by uv.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
WARM_WORKERS = 4
"""Started with the embedded Ray, so that the first trials find them."""
RAYLET_SECONDS = 5
"""After this, waiting for the raylet is left to Ray."""
QUICK_START = {
    # Or the workers that Ray has ready are ended as soon as trials reserve the cores for them.
    "RAY_num_workers_soft_limit": str(WARM_WORKERS),
    "RAY_preload_python_modules": "sweepd.ray_backend.preload",
    # A raylet that is up before its own object store would wait a whole second for it.
    "RAY_raylet_client_connect_timeout_milliseconds": "20",
    "RAY_raylet_client_num_connect_attempts": "500",
}
NO_AGENT = (
    "--dashboard_agent_command=/bin/sh -c cat",
    "--dashboard_agent_listen_port=-1",
    "--metrics-agent-port=-1",
    "--metrics_export_port=-1",
)
"""A raylet must have an agent, which it ends by closing its input. -1 is Ray's port for none."""
NO_ENVIRONMENTS = ("--runtime_env_agent_command=/bin/sh -c cat", "--runtime_env_agent_port=-1")
"""That agent only installs scripts' packages, and no worker starts until it has."""
MEANWHILE = ("pandas", "sweepd.scheduler.loop")
"""What the dispatcher needs next, and does not import Ray."""
BOUNDS = {
    # Ray keeps a series for each task name for ever, and each trial has a name of its own.
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_max_num_task_in_gcs": "2000",
    "RAY_task_events_max_dropped_task_attempts_tracked_per_job_in_gcs": "2000",
    "RAY_maximum_gcs_destroyed_actor_cached_count": "1000",
    "RAY_ROTATION_MAX_BYTES": str(20 * 2**20),
    "RAY_ROTATION_BACKUP_COUNT": "1",
}
"""On the history that Ray keeps, whose own bounds are gigabytes. The operator's values win."""


def quiet_environment(folder: Path, loopback: bool = True) -> dict[str, str]:
    """The variables under which Ray calls nobody, with `folder` as its `HOME`."""
    # Ray makes its metadata requests only when this file is missing from HOME.
    write_whole(folder / "ray_bootstrap_config.yaml", b"provider: {type: local}\n")
    environment = QUIET | {
        **{name: os.environ.get(name, bound) for name, bound in BOUNDS.items()},
        "HOME": str(folder),
        # What would otherwise move with HOME: model caches and the user's own packages.
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
        "PYTHONUSERBASE": site.getuserbase(),
    }
    # Despite its name, this is what keeps Ray on loopback on Linux too.
    return environment | ({"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"} if loopback else {})


def start_quiet_node(ip: str, home: Path, scratch: Path, **options: Any) -> Any:
    """A cluster's node. It listens on loopback alone if `ip` is there."""
    token = nodes.token_environment()
    _adopt(token | quiet_environment(home, loopback=nodes.is_loopback(ip)))
    return nodes.start_node(ip, _ray_temp(scratch), **options)


def start_ray(settings: Settings, scratch: Path) -> tuple[Any, str | None]:
    """Start an embedded Ray, or join the operator's. Returns our node and the dashboard."""
    if settings.ray_address:
        node = _join(settings.ray_address, settings.paths.ray, scratch)
        return node, nodes.heads_dashboard(node)
    _adopt(quiet_environment(settings.paths.ray))
    os.environ.update(QUICK_START | os.environ)
    import ray

    # Most of Ray's start is spent waiting for its other processes.
    meanwhile = threading.Thread(target=lambda: list(map(import_module, MEANWHILE)), daemon=True)
    meanwhile.start()
    _start_only_what_is_used(settings)
    _notice_the_raylet_at_once()
    context = ray.init(
        "local",
        num_cpus=settings.cpus,
        num_gpus=settings.gpus,
        include_dashboard=settings.dashboard,
        dashboard_host="127.0.0.1",
        dashboard_port=_free_port(settings.dashboard_port),
        object_store_memory=nodes.object_store_bytes(),
        log_to_driver=False,
        _temp_dir=str(_ray_temp(scratch)),
    )
    meanwhile.join()  # two threads in one cycle of imports can see half-made modules
    dashboard = f"http://{context.dashboard_url}" if context.dashboard_url else None
    return ray._private.worker._global_node, dashboard


def _start_only_what_is_used(settings: Settings) -> None:
    """Ray has no options for these, and each process that it starts imports it anew."""
    from ray._private import node, parameter, services, utils

    if not (dashboard := settings.dashboard):
        node.Node.start_api_server = lambda *_, **__: None
        utils.get_dashboard_dependency_error = lambda: ImportError("the dashboard is off")
    start = services.start_ray_process

    def start_changed(command: list[str], kind: str, **options: Any) -> Any:
        if kind == "raylet":  # of a flag that is given twice, it takes the last
            cores = min(settings.cpus or os.cpu_count() or 1, WARM_WORKERS)
            command = [*command, f"--num_prestart_python_workers={cores}"]
            command += () if dashboard else NO_AGENT
            command += () if settings.allow_code else NO_ENVIRONMENTS
        return start(command, kind, **options)

    services.start_ray_process = start_changed
    # The monitor serves the autoscaler and the dashboard.
    options = nodes.NODE_OPTIONS | {"no_monitor": not dashboard}
    parameter.RayParams.__init__ = partialmethod(parameter.RayParams.__init__, **options)


def _notice_the_raylet_at_once() -> None:
    """Ray looks for its new node only once a second."""
    from ray._private import services
    from ray._raylet import GcsClient

    get_node = services.get_node

    def get_node_when_there(address: str, node_id: str) -> Any:
        services.get_node, gcs = get_node, GcsClient(address)
        deadline = time.monotonic() + RAYLET_SECONDS
        while not gcs.get_all_node_info() and time.monotonic() < deadline:
            time.sleep(0.01)
        return get_node(address, node_id)

    services.get_node = get_node_when_there


def _join(address: str, home: Path, scratch: Path) -> Any:
    """A driver needs a node on its own machine, so start one that takes no trials."""
    ip = nodes.route_to(address)
    node = start_quiet_node(ip, home, scratch, head=address, num_cpus=0, num_gpus=0)
    import ray

    # Ray puts the driver's folder on every worker's import path.
    os.chdir("/")
    ray.init(node.gcs_address, log_to_driver=False, _temp_dir=node.temp_dir)
    for other in (n["NodeManagerAddress"] for n in ray.nodes() if n["Alive"]):
        if nodes.is_loopback(ip) and not nodes.is_loopback(other):
            nodes.leave(node)
            raise Invalid(
                f"the node at {other} cannot reach a server that joins through {address}; give "
                "the head's address as the other nodes know it"
            )
    return node


def _adopt(environment: dict[str, str]) -> None:
    if "ray" in sys.modules:
        raise RuntimeError("Ray was imported before its environment was made safe")
    os.environ.update(environment)
    nodes.raise_open_file_limit()


def _ray_temp(scratch: Path) -> Path:
    """Ray opens its own folder to every user, so it gets one inside ours."""
    return scratch / "ray"


def _free_port(wanted: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", wanted)) as probe:
            return probe.getsockname()[1]
    except OSError:
        return _free_port(0)
