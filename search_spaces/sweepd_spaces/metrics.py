"""What a number that is measured means: its goal, its bounds, and how it is computed."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Goal = Literal["maximize", "minimize"]


class Metric(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    name: str
    label: str
    """As a sentence names it."""
    goal: Goal | None = None
    """Null where only the spec can say."""
    low: float | None = None
    high: float | None = None
    percent: bool = False
    """It is a fraction, written as a percentage, and its differences as points."""
    gain: bool = False
    """It is itself a difference, and is written as one."""
    needs: Literal["labels", "probabilities"] | None = Field(None, exclude=True)
    """What `function` takes as predictions: class indices, or (rows, classes)."""
    function: str | None = Field(None, exclude=True)
    """`module:name` of `f(truth, predictions, sample_weight=None)`, as in scikit-learn."""
    binary_function: str | None = Field(None, exclude=True)
    """In its place where there are two classes, of which 1 is the positive one."""
    balanced: bool = Field(False, exclude=True)
    """Rare classes count as much as common ones, so training weights them up."""

    def of(self, positive: object) -> "Metric":
        """With a label that names the positive class, if there is one and it matters."""
        if positive is None or not self.binary_function:
            return self
        name = str(positive).lower() if isinstance(positive, bool) else str(positive)[:40]
        return self.model_copy(update={"label": f"{self.label} of “{name}”"})


def _share(
    name: str, label: str, function: str, balanced: bool = False, binary: str | None = None
) -> Metric:
    return Metric(
        name=name,
        label=label,
        goal="maximize",
        low=0,
        high=1,
        percent=True,
        needs="labels",
        function=function,
        binary_function=binary,
        balanced=balanced,
    )


_DECLARED = (
    _share("accuracy", "accuracy", "sweepd_trainers.metrics:accuracy"),
    _share(
        "balanced_accuracy", "balanced accuracy", "sweepd_trainers.metrics:balanced_accuracy", True
    ),
    Metric(
        name="auc",
        label="AUC",
        goal="maximize",
        low=0,
        high=1,
        needs="probabilities",
        function="sweepd_trainers.metrics:auc",
    ),
    _share(
        "f1", "F1", "sweepd_trainers.metrics:macro_f1", True, "sweepd_trainers.metrics:binary_f1"
    ),
    Metric(
        name="log_loss",
        label="log loss",
        goal="minimize",
        low=0,
        needs="probabilities",
        function="sweepd_trainers.metrics:log_loss",
    ),
)
METRICS = {metric.name: metric for metric in _DECLARED}
"""Those computed from predictions. Each can be an objective, and is in every test score."""

SECONDS = Metric(name="seconds", label="seconds", goal="minimize", low=0)
LABEL_FREE = Metric(name="label_free_score", label="label-free score", goal="maximize", gain=True)
