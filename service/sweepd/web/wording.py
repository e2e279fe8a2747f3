"""Values as the pages write them."""

from typing import NamedTuple, Self

from sweepd.records import ExperimentRecord, TrialRecord
from sweepd.results import formatting
from sweepd.results.formatting import duration, percent, value
from sweepd_spaces.metrics import Metric

__all__ = ["Measure", "duration", "kind", "percent", "value"]


def kind(trial: TrialRecord) -> str:
    """Its state, except that a finished confirmation run is not called `completed`."""
    confirmed = trial.confirms is not None and trial.state == "completed"
    return "confirmation" if confirmed else trial.state


class Measure(NamedTuple):
    """A metric, and how to write its values."""

    metric: str
    label: str
    accuracy: bool
    meaning: Metric

    @classmethod
    def of(cls, experiment: ExperimentRecord, metric: str | None = None) -> Self:
        """By default, the objective that picks the winner."""
        meaning = experiment.resolved.metric(metric)
        return cls(meaning.name, meaning.label, meaning.percent, meaning)

    def show(self, score: float | None) -> str:
        return formatting.score(self.meaning, score)

    def gap(self, difference: float) -> str:
        return formatting.difference(self.meaning, difference)
