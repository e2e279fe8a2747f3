"""Reading and steering the Ray cluster."""

import math
import threading
from collections.abc import Iterable

import ray

from sweepd.records import TrialResources

MOST_REQUESTED = 1000

_requesting = threading.Lock()


def nodes() -> list[TrialResources]:
    """Those that take trials."""
    alive = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [
        TrialResources(
            has.get("CPU", 0), has.get("GPU", 0), math.floor(has.get("memory", 0) / 2**27) / 8
        )
        for has in alive
        if has.get("CPU")
    ]


def request(demands: Iterable[TrialResources]) -> None:
    """Tell the autoscaler what the experiments would run if there were room. It takes integers."""
    wanted = list(demands)
    bundles = []
    for demand in set(wanted):
        together = math.floor(1 / demand.gpu + 1e-9) if demand.gpu else math.ceil(1 / demand.cpu)
        amounts = {"CPU": demand.cpu, "GPU": demand.gpu, "memory": demand.memory_gb * 2**30}
        bundle = {k: math.ceil(v * together - 1e-9) for k, v in amounts.items() if v}
        bundles += [bundle] * math.ceil(wanted.count(demand) / together)
    with _requesting:
        _ask(bundles[:MOST_REQUESTED])


def withdraw() -> None:
    """Ask the autoscaler for nothing, for good."""
    _requesting.acquire()
    _ask([])


def _ask(bundles: list[dict[str, int]]) -> None:
    from ray.autoscaler.sdk import request_resources

    request_resources(bundles=bundles)
