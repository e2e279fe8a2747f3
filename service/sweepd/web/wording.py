"""Values as the pages write them."""

from typing import NamedTuple, Self

from sweepd.records import ExperimentRecord, TrialRecord
from sweepd.results.ranking import is_accuracy
from sweepd_spaces import Objective, Value

_METRICS = {
    "val_accuracy": "validation accuracy",
    "label_free_score": "label-free score",
    "oracle_accuracy": "oracle accuracy",
    "worst_task": "worst task",
}


def value(given: Value) -> str:
    if isinstance(given, bool) or given is None:
        return str(given).lower()
    return (
        f"{given:.4g}".replace("e+0", "e").replace("e-0", "e-")
        if type(given) is float
        else str(given)
    )


def percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}%"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 90:
        return f"{seconds:.{int(seconds < 10)}f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def kind(trial: TrialRecord) -> str:
    """Its state, except that a finished confirmation run is not called `completed`."""
    confirmed = trial.confirms is not None and trial.state == "completed"
    return "confirmation" if confirmed else trial.state


class Measure(NamedTuple):
    """A metric, and how to write its values."""

    metric: str
    label: str
    accuracy: bool

    @classmethod
    def of(cls, experiment: ExperimentRecord, metric: str | None = None) -> Self:
        """By default, the objective that picks the winner."""
        metric = metric or experiment.resolved.objectives[0].metric
        label = _METRICS.get(metric, metric)
        if experiment.resolved.selection == "oracle" and metric.startswith(("task:", "worst_")):
            label += " (oracle)"
        alone = experiment.resolved.model_copy(update={"objectives": [Objective(metric=metric)]})
        return cls(metric, label, is_accuracy(experiment.model_copy(update={"resolved": alone})))

    def show(self, score: float | None) -> str:
        if score is None:
            return "–"
        return percent(score) if self.accuracy else value(score + 0.0)

    def gap(self, difference: float) -> str:
        return f"{100 * difference:+.1f}" if self.accuracy else f"{difference:+.3g}"
