"""An experiment's answer."""

from typing import Any

from sweepd.records import AccuracyEstimate, Baseline, Estimate, TestScore
from sweepd.views.base import View
from sweepd_spaces import Objective, Value
from sweepd_spaces.declaration import Selection
from sweepd_spaces.metrics import Metric


class Contender(View):
    trial: int
    trainer: str
    params: dict[str, Value]
    score: float | None
    """Null if it gave none."""
    test: TestScore | None = None


class Confirmation(Estimate):
    """The winner's score on fresh seeds, and its paired lead over the others."""

    trials: list[int]
    failed_seeds: int
    versus_runner_up: Estimate | None
    versus_defaults: Estimate | None


class Best(View):
    experiment: str
    trainer: str
    final: bool
    """False while the experiment can still give another answer."""
    result: int | None
    """From 1. Null for a best so far. A result stands, unchanged, until a later one is made."""
    trial: int
    params: dict[str, Value]
    selection: Selection
    objective: Objective
    metric: Metric
    score: float
    """The objective: the mean over fresh seeds if confirmed, or else the trial's own."""
    verdict: str
    """In plain words: whether tuning helped."""
    warning: str | None
    splits: str
    """In plain words: where the validation and test rows came from."""
    model_trial: int
    """The run whose model, predictions, metrics and test score these are."""
    seed: int
    metrics: dict[str, float]
    notes: dict[str, str]
    """What the trainer chose by itself; in adaptation, also the kind of shift."""
    test: TestScore | None
    """Filled in when the experiment completes, if there are labels to test on."""
    baselines: list[Baseline]
    """Untuned standard models, each with its `trainer` and `test`."""
    labels: int = 0
    """How many target labels, given by the user, the choice rests on."""
    estimate: AccuracyEstimate | None = None
    """The `accuracy` on the target, from `low` to `high`, once labels were given."""
    test_without_labels: TestScore | None = None
    """Once labels were given, the test of the model that is chosen without them."""
    members: list[int]
    """The trials whose models are averaged in the one that is served, if there are several."""
    refit: bool
    """Whether the served model was trained again, with the validation rows too."""
    defaults: Contender | None
    """The trial with the default settings of the winner's trainer."""
    runner_up: Contender | None
    best_inside: Contender | None
    """The best within the spec's space, if the winner lies outside it."""
    by_trainer: list[Contender]
    """Each trainer's best, in order."""
    confirmation: Confirmation | None
    """The mean over fresh seeds, and its paired lead over the runner-up and the defaults."""
    ties: list[int]
    """Other trials with the same score (at most 100); the earliest wins."""
    at_edge: dict[str, str]
    """Parameters near the `low` or `high` end of their range, which may be too narrow."""
    pareto: list[int] | None
    """With several objectives, the trials that no other dominates."""


class Ranked(View):
    experiment: str
    name: str
    trainer: str
    selection: Selection
    metric: Metric
    score: float
    """The objective or, once target labels were given, the accuracy that they estimate."""
    labels: int = 0
    estimate: AccuracyEstimate | None = None
    """Experiments with labels rank by its `low`."""
    data: dict[str, Any] | None


class Overall(Best):
    ranking: list[Ranked]
    """The experiments that this one was compared with, best first."""
    not_compared: list[Ranked]
    """The leader of each group with other data, splits, sizes, selection or objective.
    Experiments that were given target labels are a group of their own."""
