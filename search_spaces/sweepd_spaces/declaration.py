"""What the service knows about a trainer without importing it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from sweepd_spaces.params import Params
from sweepd_spaces.strict import Strict

Family = Literal["adaptation", "multitask", "standalone"]
Selection = Literal["validation", "label-free", "oracle"]

MEAN_METRIC: dict[Selection, str] = {
    "validation": "val_accuracy",
    "label-free": "label_free_score",
    "oracle": "oracle_accuracy",
}
"""The name under which trials report the mean over tasks of each rule's score."""


class Objective(Strict):
    metric: str = Field(
        "mean",
        description="`mean` or `worst_task` of the selection score, `task:NAME`, `seconds`, or a "
        "metric that the trainer reports.",
    )
    goal: Literal["maximize", "minimize"] = "maximize"

    def under(self, selection: Selection) -> "Objective":
        """With `mean` replaced by the metric that it stands for."""
        metric = MEAN_METRIC[selection] if self.metric == "mean" else self.metric
        return Objective(metric=metric, goal=self.goal)

    def signed(self, metrics: Mapping[str, float]) -> float:
        """The objective's value, turned so that more is better."""
        return metrics[self.metric] * (1 if self.goal == "maximize" else -1)


@dataclass(frozen=True)
class Declaration:
    name: str
    summary: str
    family: Family
    """`standalone` trainers take no data set and report their own objective."""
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
