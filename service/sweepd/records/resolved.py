"""An experiment as the service runs it: the spec with every choice made."""

from pydantic import BaseModel

from sweepd.records.cluster import TrialResources
from sweepd.spec import Spec
from sweepd_spaces import DataProfile, Dimension, Objective, Value, catalog
from sweepd_spaces.declaration import Selection
from sweepd_spaces.space import Space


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
    resources: TrialResources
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
