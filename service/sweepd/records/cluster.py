"""What a trial holds, and what the cluster has."""

import math
from typing import NamedTuple

from pydantic import BaseModel

WORKER_GB = 1.25
"""What a worker may come to hold with its cache, whatever its trials reserve."""


class TrialResources(NamedTuple):
    """What one trial holds, or what one node has."""

    cpu: float
    gpu: float = 0
    memory_gb: float = 0

    def __str__(self) -> str:
        amounts = zip(self, ("CPU", "GPU", "GiB of memory"), strict=True)
        return ", ".join(f"{amount:.3g} {unit}" for amount, unit in amounts if amount) or "nothing"

    def fits(self, node: "TrialResources") -> int:
        """How many such trials the node can run at once."""
        if self.gpu and not node.gpu:
            return 0
        gpus = node.gpu * math.floor(1 / self.gpu + 1e-9) if self.gpu else math.inf
        memory = node.memory_gb / self.memory_gb if self.memory_gb else math.inf
        return math.floor(min(node.cpu / self.cpu, gpus, memory, _workers(node)) + 1e-9)


def _workers(node: TrialResources) -> int:
    """One a core, and more only where the memory holds them."""
    return max(math.ceil(node.cpu), math.floor(node.memory_gb / WORKER_GB))


class Cluster(BaseModel):
    nodes: list[TrialResources] = []
    autoscaling: bool = False
    dashboard: str | None = None

    def slots(self, resources: TrialResources) -> int:
        return sum(resources.fits(node) for node in self.nodes)

    def workers(self) -> int:
        """The most trials at once, however little each holds."""
        return sum(map(_workers, self.nodes))

    def total(self) -> TrialResources:
        return TrialResources(*(sum(node[i] for node in self.nodes) for i in range(3)))
