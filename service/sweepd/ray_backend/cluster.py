"""Telling Ray's autoscaler what is wanted."""

import math
import threading
from collections.abc import Iterable

from sweepd.ray_backend.gpus import TYPE
from sweepd.records import TrialResources

MOST_REQUESTED = 1000

_requesting = threading.Lock()


def bundle(resources: TrialResources) -> dict[str, float]:
    """In Ray's terms."""
    amounts = {"CPU": resources.cpu, "GPU": resources.gpu, "memory": resources.memory_gb * 2**30}
    return amounts | ({TYPE + resources.gpu_type: 0.001} if resources.gpu_type else {})


def request(slots: Iterable[TrialResources]) -> None:
    """Tell the autoscaler what the experiments would run if there were room. It takes integers."""
    wanted = list(slots)
    bundles = []
    for slot in set(wanted):
        together = max(1, math.floor(1 / slot.gpu + 1e-9)) if slot.gpu else math.ceil(1 / slot.cpu)
        whole = {k: math.ceil(v * together - 1e-9) for k, v in bundle(slot).items() if v}
        bundles += [whole] * math.ceil(wanted.count(slot) / together)
    with _requesting:
        _ask(bundles[:MOST_REQUESTED])


def withdraw() -> None:
    """Ask the autoscaler for nothing, for good."""
    _requesting.acquire()
    _ask([])


def _ask(bundles: list[dict[str, int]]) -> None:
    from ray.autoscaler.sdk import request_resources

    request_resources(bundles=bundles)
