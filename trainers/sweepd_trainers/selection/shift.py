"""What can be said of the shift between a source and a target, from their rows alone."""

from dataclasses import dataclass

from sweepd_trainers.adaptation.diagnosis import examine
from sweepd_trainers.adaptation.wide_shift import Kind
from sweepd_trainers.contract import Context, TrainingData
from sweepd_trainers.selection.label_free import estimate


@dataclass(frozen=True)
class Shift:
    kind: Kind
    """`sampling`: other class shares or ranges. `measurement`: other units or instruments."""
    sentence: str
    class_shares: tuple[float, ...]
    """Estimated for the target, by class index."""


def diagnose(data: TrainingData, classes: int, context: Context) -> Shift:
    found = examine(data, context)
    shares = estimate(data, classes, context).probabilities.mean(axis=0)
    return Shift(found.kind, found.sentence(), tuple(shares.tolist()))
