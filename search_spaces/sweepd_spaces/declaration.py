"""What the service knows about a trainer without importing it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from pydantic import Field

from sweepd_spaces.metrics import LABEL_FREE, METRICS
from sweepd_spaces.params import Params
from sweepd_spaces.strict import Strict

Family = Literal["adaptation", "multitask", "any", "standalone"]
Selection = Literal["validation", "label-free", "oracle"]


def mean_metric(selection: Selection, metric: str = "accuracy") -> str:
    """The name under which trials report the mean over tasks of a metric under a rule."""
    if selection == "label-free":
        return LABEL_FREE.name
    return f"{'val' if selection == 'validation' else 'oracle'}_{metric}"


MEAN_METRIC = {selection: mean_metric(selection) for selection in get_args(Selection)}


class Objective(Strict):
    metric: str = Field(
        "mean",
        description=f"One of {', '.join(f'`{name}`' for name in METRICS)}; the `mean`, "
        "`worst_task` or `task:NAME` of the selection score; `seconds`; or one that the trainer "
        "reports.",
    )
    goal: Literal["maximize", "minimize"] = "maximize"

    def under(self, selection: Selection) -> "Objective":
        """With `mean` replaced by the metric that it stands for."""
        metric = MEAN_METRIC[selection] if self.metric == "mean" else self.metric
        return Objective(metric=metric, goal=self.goal)

    def signed(self, metrics: Mapping[str, float]) -> float:
        """The objective's value, turned so that more is better. It is rounded, so that the order
        in which a mean was summed cannot break a tie."""
        return float(f"{metrics[self.metric]:.11g}") * (1 if self.goal == "maximize" else -1)


@dataclass(frozen=True)
class Declaration:
    name: str
    summary: str
    family: Family
    """`any` serves both families, and is given no target rows that it must use. `standalone`
    trainers take no data set and report their own objective."""
    params: type[Params]
    implementation: str
    """`module:Class` of the `Trainer`; only workers import it."""
    stochastic: bool = False
    """Whether the seed changes the result, so that a winner needs confirming."""
    metrics: Mapping[str, str] = field(default_factory=dict)
    """What `Trainer.step` returns: each name with its description."""
    objective: Objective = field(default_factory=Objective)
    gpu_share: float = 0.0
    """The share of a GPU that a trial gets by default where there is one."""
    citation: str = ""
