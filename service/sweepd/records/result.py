"""An experiment's choice and its test scores. It is written once; an extension adds another."""

from collections.abc import Sequence
from datetime import datetime
from statistics import fmean, stdev
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator

from sweepd_spaces.metrics import METRICS, Metric


class _Stored(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Estimate(_Stored):
    mean: float
    interval: tuple[float, float]
    """95%, by Student's t over the seeds."""
    seeds: int

    @classmethod
    def of(cls, values: Sequence[float], metric: Metric | None = None) -> Self:
        """The interval is cut at the metric's bounds, if the values keep within them."""
        from scipy.special import stdtrit

        mean = fmean(values)
        half = float(stdtrit(len(values) - 1, 0.975)) * stdev(values) / len(values) ** 0.5
        low, high = mean - half, mean + half
        if metric and metric.low is not None and min(values) >= metric.low:
            low = max(low, metric.low)
        if metric and metric.high is not None and max(values) <= metric.high:
            high = min(high, metric.high)
        return cls(mean=mean, interval=(low, high), seeds=len(values))


class AccuracyEstimate(_Stored):
    """Of a model on the target's rows, from the labels that the user gave."""

    accuracy: float
    low: float
    high: float
    """With `low`, a 95% interval."""


class ClassScore(_Stored):
    label: bool | int | float | str
    rows: int
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None


class Confusion(_Stored):
    labels: list[bool | int | float | str]
    counts: list[list[int]]
    """A row for each true class, and a column for each predicted one."""


class TestScore(_Stored):
    """Of a model, on rows that did not choose it (unless by `oracle`). Beside `accuracy`, every
    other metric is a field (`auc`, `f1`, `log_loss` and so on), null if these rows leave it
    undefined."""

    __test__ = False
    model_config = ConfigDict(extra="allow")

    accuracy: float
    per_task: dict[str, float]
    """Each task's accuracy."""
    over_seeds: Estimate | None = None
    """The accuracy of the same configuration over its confirmation runs."""
    intervals: dict[str, tuple[float, float]] = {}
    """95%, over the choice of test rows."""
    rows: int | None = None
    positive: bool | int | float | str | None = None
    """Of two classes, the one that `f1` is of."""
    per_class: list[ClassScore] = []
    confusion: Confusion | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_every_metric(cls, given: Any) -> Any:
        return dict.fromkeys(METRICS) | given if isinstance(given, dict) else given

    def get(self, metric: str) -> float | None:
        return getattr(self, metric, None)


class Baseline(_Stored):
    """What a standard model gives, untuned, on the same rows."""

    trainer: str
    score: float | None = None
    """The objective, where that can be computed for it."""
    test: TestScore | None = None


class Result(_Stored):
    number: int
    """From 1, in the order of writing."""
    ranked: tuple[int, int]
    """The choice was among the trials from the first number, up to the second."""
    trial: int
    model_trial: int
    score: float
    test: TestScore | None = None
    defaults_test: TestScore | None = None
    baselines: list[Baseline] = []
    members: list[int] = []
    """The trials whose models are averaged, if there are several."""
    refit: bool = False
    notes: dict[str, str] = {}
    labels: int = 0
    """How many target labels, given by the user, the choice rests on."""
    labelled_classes: list[bool | int | float | str] = []
    corrected: bool = False
    """Whether those labels also joined the fit."""
    estimate: AccuracyEstimate | None = None
    test_without_labels: TestScore | None = None
    created: datetime
