"""The one place that starts Ray.

Left to itself, Ray listens on every interface and asks cloud metadata addresses where it runs.
"""

import os
import site
import socket
import sys
from functools import partialmethod
from pathlib import Path
from typing import Any

from sweepd.home import write_whole
from sweepd.settings import Settings

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # A head that `ray start` made posts once even with statistics off.
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "TUNE_DISABLE_AUTO_INIT": "1",
}


def quiet_environment(folder: Path, loopback: bool = True) -> dict[str, str]:
    """The variables under which Ray calls nobody, with `folder` as its `HOME`."""
    # Ray makes its metadata requests only when this file is missing from HOME.
    write_whole(folder / "ray_bootstrap_config.yaml", b"provider: {type: local}\n")
    environment = QUIET | {
        "HOME": str(folder),
        # What would otherwise move with HOME: model caches and the user's own packages.
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
        "PYTHONUSERBASE": site.getuserbase(),
    }
    # Despite its name, this is what keeps Ray on loopback on Linux too.
    return environment | ({"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"} if loopback else {})


def start_ray(settings: Settings, scratch: Path) -> str | None:
    """Start an embedded Ray, or join the operator's. Returns the dashboard's address."""
    if "ray" in sys.modules:
        raise RuntimeError("Ray was imported before its environment was made safe")
    if settings.ray_address:
        os.environ.update(QUIET)
    else:
        os.environ.update(quiet_environment(settings.paths.ray))
    import ray

    if settings.ray_address:
        context = ray.init(settings.ray_address, log_to_driver=False)
    else:
        # `init` has no option for this port, and with a second Ray on the machine the fixed one
        # would leave the dashboard without logs.
        params: Any = ray._private.parameter.RayParams
        params.__init__ = partialmethod(params.__init__, dashboard_agent_listen_port=0)
        context = ray.init(
            "local",
            num_cpus=settings.cpus,
            num_gpus=settings.gpus,
            include_dashboard=settings.dashboard,
            dashboard_host="127.0.0.1",
            dashboard_port=_free_port(settings.dashboard_port),
            log_to_driver=False,
            _temp_dir=str(scratch),
        )
    return f"http://{context.dashboard_url}" if context.dashboard_url else None


def _free_port(wanted: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", wanted)) as probe:
            return probe.getsockname()[1]
    except OSError:
        return _free_port(0)
