"""An experiment as the service runs it: the spec with every choice made."""

from typing import TYPE_CHECKING, Self

from pydantic import BaseModel

from sweepd.records.cluster import TrialResources
from sweepd.records.script import Script
from sweepd.spec import Spec
from sweepd_spaces import DataProfile, Dimension, Objective, Value
from sweepd_spaces.declaration import Family, Selection, mean_metric
from sweepd_spaces.metrics import LABEL_FREE, METRICS, SECONDS, Metric
from sweepd_spaces.space import Space, contains

if TYPE_CHECKING:
    from sweepd.data.splits.splits import Sizes


class Observation(BaseModel):
    """A trial of another experiment, which the sampler learns from."""

    params: dict[str, Value]
    values: list[float]


class RowCounts(BaseModel):
    """Distinct rows, over all tasks or pairs. In cross-validation, those that select also train."""

    train: int
    select: int
    test: int
    folds: int
    select_classes: dict[str, int]

    @classmethod
    def of(cls, sizes: "Sizes") -> Self:
        by_class = {str(label): rows for label, rows in sizes.select_classes.items()}
        return cls(**vars(sizes) | {"select_classes": by_class})


class Candidate(BaseModel):
    """One trainer that an experiment searches, with a study of its own."""

    trainer: str
    code_version: str | None = None
    script: Script | None = None
    fixed: dict[str, Value]
    space: dict[str, Dimension]
    defaults: dict[str, Value]
    first: list[dict[str, Value]]
    """What runs before the sampler's choices: the defaults, unless a constraint bars them."""
    points: int | None = None
    """How many configurations there are to run, where they can be counted."""
    steps: int
    stochastic: bool
    resources: TrialResources
    device_note: str | None = None
    """Why it holds no GPU, if it could have used one."""
    history: list[Observation] = []

    @property
    def runs_defaults(self) -> bool:
        return self.defaults in self.first

    def check_code(self) -> None:
        """Raises `FieldError` if its trainer is gone, or is a plug-in that has changed."""
        from sweepd_spaces import catalog, code_version

        if self.script is None:
            code_version.check(catalog.find(self.trainer), self.code_version)

    def running_version(self) -> str:
        from sweepd_spaces import catalog, code_version

        return self.script.version if self.script else code_version.of(catalog.find(self.trainer))

    def outside(self, params: dict[str, Value]) -> dict[str, Value]:
        """The values that lie outside their range."""
        return {
            name: value
            for name, value in params.items()
            if name in self.space and not contains(self.space[name], value)
        }


class Resolved(BaseModel):
    candidates: list[Candidate]
    """Earlier ones run first, and so win ties."""
    family: Family
    selection: Selection
    objectives: list[Objective]
    metrics: list[str] = ["accuracy"]
    """Those that trials compute from their predictions. Tasks are scored by the first."""
    reported: list[str] = []
    """The metrics that the trainer reports by itself, of which nothing else is known."""
    baselines: list[str] = []
    tasks: list[str] = []
    positive: bool | int | float | str | None = None
    """Of two classes, the one that F1 is of."""
    profile: DataProfile | None = None
    splits: str = ""
    """Where the validation and test rows come from."""
    sizes: RowCounts | None = None
    comparison: str
    """Equal only for experiments whose scores can be compared."""
    ranked_from: int = 0
    """Trials before this one were scored on another scale, so the search goes on without them."""

    @property
    def space(self) -> dict[str, Dimension]:
        """The one that all trials share: none where there are several candidates."""
        return {} if self.candidates[1:] else self.candidates[0].space

    @property
    def steps(self) -> int:
        return max(candidate.steps for candidate in self.candidates)

    @property
    def stochastic(self) -> bool:
        return any(candidate.stochastic for candidate in self.candidates)

    @property
    def points(self) -> int | None:
        counted = [candidate.points or 0 for candidate in self.candidates]
        return sum(counted) if all(counted) else None

    def candidate(self, trainer: str) -> Candidate:
        return next(candidate for candidate in self.candidates if candidate.trainer == trainer)

    def build_space(self, candidate: Candidate, spec: Spec) -> Space:
        from sweepd_spaces import catalog  # clients read records, and need no trainer

        script = candidate.script
        params = script.params(spec) if script else catalog.find(candidate.trainer).params
        return Space(params, candidate.fixed, candidate.space, spec.constraints, self.profile)

    def values(self, metrics: dict[str, float]) -> list[float]:
        """The objectives, turned so that more is better."""
        return [objective.signed(metrics) for objective in self.objectives]

    def metric(self, name: str | None = None) -> Metric:
        """What one of the trials' metrics means; by default, the one that picks the winner."""
        name = name or self.objectives[0].metric
        metric = self._metric(name)
        goal = next((o.goal for o in self.objectives if o.metric == name), metric.goal)
        return metric.model_copy(update={"name": name, "goal": goal})

    def task_metric(self) -> Metric:
        """The one that tasks are scored by."""
        return METRICS[self.metrics[0]].of(self.positive)

    def _metric(self, name: str) -> Metric:
        if name == SECONDS.name:
            return SECONDS
        if self.tasks and name not in self.reported:
            if name == "worst_task" or name.startswith("task:"):
                mean = self._metric(mean_metric(self.selection, self.metrics[0]))
                label = name.replace("worst_task", "worst task")
                oracle = " (oracle)" * (self.selection == "oracle")
                return mean.model_copy(update={"label": label + oracle})
            if name == LABEL_FREE.name:
                return LABEL_FREE.model_copy(update={"percent": METRICS[self.metrics[0]].percent})
            for metric in METRICS.values():
                if name == mean_metric(self.selection, metric.name):
                    label = f"{self.selection} {metric.of(self.positive).label}"
                    return metric.model_copy(update={"label": label})
        return Metric(name=name, label=name)
