"""What a trial holds, and what the cluster has."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

from pydantic import BaseModel, field_serializer

WORKER_GB = 1.25
"""What a worker may come to hold with its cache, whatever its trials reserve."""


class TrialResources(NamedTuple):
    """What one trial holds, or what one node has."""

    cpu: float
    gpu: float = 0
    memory_gb: float = 0
    gpu_type: str = ""
    """Ray's name for it, such as H100. A trial with none takes any."""

    @classmethod
    def of(cls, amounts: Iterable[float]) -> Self:
        cpu, gpu, memory_gb = amounts
        return cls(cpu, gpu, memory_gb)

    @property
    def amounts(self) -> tuple[float, float, float]:
        return self.cpu, self.gpu, self.memory_gb

    def by_name(self) -> dict[str, float]:
        return dict(zip(self._fields, self.amounts, strict=False))

    def __str__(self) -> str:
        units = "CPU", f"{self.gpu_type} GPU".strip(), "GiB of memory"
        amounts = zip(self.amounts, units, strict=True)
        return ", ".join(f"{amount:.3g} {unit}" for amount, unit in amounts if amount) or "nothing"

    def fits(self, node: "TrialResources") -> int:
        """How many such trials the node can run at once."""
        if self.gpu_type not in ("", node.gpu_type):
            return 0
        gpus = node.gpu / self.gpu if self.gpu else math.inf
        if 0 < self.gpu < 1:  # a share lies on one card
            gpus = node.gpu * math.floor(1 / self.gpu + 1e-9)
        memory = node.memory_gb / self.memory_gb if self.memory_gb else math.inf
        return math.floor(min(node.cpu / self.cpu, gpus, memory, _workers(node)) + 1e-9)


def _workers(node: TrialResources) -> int:
    """One a core, and more only where the memory holds them."""
    return max(math.ceil(node.cpu), math.floor(node.memory_gb / WORKER_GB))


class Gpu(BaseModel):
    node: str
    index: int
    type: str = ""
    name: str = ""
    memory_gb: float = 0
    problem: str | None = None
    """Why it is not used, with the fix."""

    def suits(self, gpu_type: str) -> bool:
        return self.problem is None and gpu_type in ("", self.type)

    def explained(self) -> str:
        return f"GPU {self.index} of {self.node} is not used: {self.problem}"


class Cluster(BaseModel):
    nodes: list[TrialResources] = []
    """With the GPUs that can be used."""
    gpus: list[Gpu] = []
    """All that Ray counts."""
    autoscaling: bool = False
    dashboard: str | None = None

    @field_serializer("nodes")
    def _amounts(self, nodes: list[TrialResources]) -> list[tuple[float, float, float]]:
        return [node.amounts for node in nodes]

    def slots(self, resources: TrialResources) -> int:
        return sum(resources.fits(node) for node in self.nodes)

    def workers(self) -> int:
        """The most trials at once, however little each holds."""
        return sum(map(_workers, self.nodes))

    def total(self) -> TrialResources:
        return TrialResources.of(sum(node.amounts[i] for node in self.nodes) for i in range(3))
