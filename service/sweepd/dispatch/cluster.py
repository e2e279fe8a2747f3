"""Reading and steering the Ray cluster."""

import math
from collections.abc import Iterable

import ray

from sweepd.plan import Demand

MOST_REQUESTED = 1000


def nodes() -> list[Demand]:
    alive = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [
        Demand(has.get("CPU", 0), has.get("GPU", 0), math.floor(has.get("memory", 0) / 2**27) / 8)
        for has in alive
    ]


def request(demands: Iterable[Demand]) -> None:
    """Tell the autoscaler what the experiments would run if there were room. It takes integers."""
    from ray.autoscaler.sdk import request_resources

    wanted = list(demands)
    bundles = []
    for demand in set(wanted):
        together = math.floor(1 / demand.gpu + 1e-9) if demand.gpu else math.ceil(1 / demand.cpu)
        amounts = {"CPU": demand.cpu, "GPU": demand.gpu, "memory": demand.memory_gb * 2**30}
        bundle = {k: math.ceil(v * together - 1e-9) for k, v in amounts.items() if v}
        bundles += [bundle] * math.ceil(wanted.count(demand) / together)
    request_resources(bundles=bundles[:MOST_REQUESTED])


def embedded_ray_died() -> bool:
    node = ray._private.worker._global_node
    return node is not None and any(
        name in ("gcs_server", "raylet") for name, _ in node.dead_processes()
    )
