"""An experiment as the service runs it: the spec with every choice made."""

import math
from typing import NamedTuple

from pydantic import BaseModel

from sweepd.spec import Spec
from sweepd_spaces import DataProfile, Dimension, Objective, Value, catalog
from sweepd_spaces.declaration import Selection
from sweepd_spaces.space import Space


class Demand(NamedTuple):
    """What one trial holds, or what one node has."""

    cpu: float
    gpu: float = 0
    memory_gb: float = 0

    def __str__(self) -> str:
        amounts = zip(self, ("CPU", "GPU", "GiB of memory"), strict=True)
        return ", ".join(f"{amount:.3g} {unit}" for amount, unit in amounts if amount) or "nothing"

    def fits(self, node: "Demand") -> int:
        """How many such trials the node can run at once."""
        if self.gpu and not node.gpu:
            return 0
        gpus = node.gpu * math.floor(1 / self.gpu + 1e-9) if self.gpu else math.inf
        memory = node.memory_gb / self.memory_gb if self.memory_gb else math.inf
        return math.floor(min(node.cpu / self.cpu, gpus, memory) + 1e-9)


class Cluster(BaseModel):
    nodes: list[Demand] = []
    autoscaling: bool = False
    dashboard: str | None = None

    def slots(self, demand: Demand) -> int:
        return sum(demand.fits(node) for node in self.nodes)

    def total(self) -> Demand:
        return Demand(*(sum(node[i] for node in self.nodes) for i in range(3)))


class Observation(BaseModel):
    """A trial of another experiment, which the sampler learns from."""

    params: dict[str, Value]
    values: list[float]


class Resolved(BaseModel):
    fixed: dict[str, Value]
    space: dict[str, Dimension]
    defaults: dict[str, Value]
    first: list[dict[str, Value]]
    """What runs before the sampler's choices: the defaults, unless a constraint bars them."""
    points: int | None = None
    """How many configurations there are to run, where they can be counted."""
    selection: Selection
    objectives: list[Objective]
    steps: int
    stochastic: bool
    resources: Demand
    tasks: list[str] = []
    profile: DataProfile | None = None
    splits: str = ""
    """Where the validation and test rows come from."""
    comparison: str
    """Equal only for experiments whose scores can be compared."""
    history: list[Observation] = []

    @property
    def runs_defaults(self) -> bool:
        return self.first[:1] == [self.defaults]

    def build_space(self, spec: Spec) -> Space:
        params = catalog.find(spec.trainer).params
        return Space(params, self.fixed, self.space, spec.constraints, self.profile)
