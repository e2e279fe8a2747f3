"""What the API returns and the client reads."""

from datetime import datetime
from typing import Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from sweepd.plan import Cluster
from sweepd.records import Estimate, ExperimentRecord, ExperimentState, TestScore, TrialState
from sweepd.spec import Budget
from sweepd_spaces import Declaration, Dimension, Objective, Value
from sweepd_spaces.declaration import MEAN_METRIC, Family, Selection
from sweepd_spaces.strict import Strict

T = TypeVar("T")
Access = Literal["read", "write"]
TOKEN_NAME = r"^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$"
ORACLE_WARNING = "Chosen with the test labels (oracle), so the test score overstates accuracy."


class View(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, from_attributes=True)


class Page(View, Generic[T]):
    items: list[T]
    total: int


class Problem(View):
    field: str
    value: Value
    message: str


class Error(View):
    detail: str
    problems: list[Problem] = []


class Health(View):
    status: Literal["ok"] = "ok"
    version: str


class Status(View):
    cluster: Cluster | None
    trouble: str | None
    """Why no trial can start now, if none can."""
    user: str


class TrainerInfo(View):
    name: str
    summary: str
    family: Family
    stochastic: bool
    citation: str
    parameters: dict[str, dict[str, Any]]
    """The JSON Schema of each, with `when` for one that matters only under a condition."""
    default_space: dict[str, dict[str, Any]]
    """Defaults and the default space may follow the data; a dry run shows them resolved."""
    metrics: dict[str, str]

    @classmethod
    def of(cls, declaration: Declaration) -> Self:
        params = declaration.params
        parameters = params.model_json_schema().get("properties", {})
        for name, default in params.defaults({}, None).items():
            parameters[name]["default"] = default
        for name, how in params.tuning().items():
            parameters[name] |= {"when": how.when} if how.when else {}
        metrics = {"step": "The best step.", "seconds": "Time up to that step."}
        if declaration.family != "standalone":
            metrics |= {
                metric: f"The mean over tasks under {selection} selection."
                for selection, metric in MEAN_METRIC.items()
                if declaration.family == "adaptation" or selection != "label-free"
            }
            metrics |= {"worst_task": "The lowest task's score.", "task:NAME": "One task's score."}
        return cls(
            name=declaration.name,
            summary=declaration.summary,
            family=declaration.family,
            stochastic=declaration.stochastic,
            citation=declaration.citation,
            parameters=parameters,
            default_space=plain(params.default_space({}, None)),
            metrics=metrics | dict(declaration.metrics),
        )


def plain(space: dict[str, Dimension]) -> dict[str, dict[str, Any]]:
    """A space as a spec would write it."""
    return {name: dimension.model_dump(exclude_defaults=True) for name, dimension in space.items()}


class Resolution(View):
    """What a spec comes to on this server."""

    selection: Selection
    objectives: list[Objective]
    splits: str
    tasks: list[str]
    defaults: dict[str, Value]
    space: dict[str, dict[str, Any]]
    points: int | None
    """The number of configurations, where they can be counted."""
    budget: Budget
    resources: dict[str, float]
    warm_start_trials: int
    warning: str | None

    @staticmethod
    def fields_of(record: ExperimentRecord) -> dict[str, Any]:
        resolved = record.resolved
        return dict(resolved) | {
            "space": plain(resolved.space),
            "budget": record.budget,
            "resources": resolved.resources._asdict(),
            "warm_start_trials": len(resolved.history),
            "warning": ORACLE_WARNING if resolved.selection == "oracle" else None,
        }


class DryRun(Resolution):
    samples: list[dict[str, Value]]


class Progress(View):
    done: int
    total: int | None
    """Null where only time limits the search."""
    trials: dict[TrialState, int]
    seconds: float
    seconds_left: float | None
    """An estimate."""


class Experiment(Resolution):
    id: str
    name: str
    trainer: str
    dataset: str | None
    state: ExperimentState
    reason: str | None
    """Why it ended, or what it waits for."""
    progress: Progress
    score: float | None
    """The best so far."""
    spec: dict[str, Any]
    submitted_by: str
    created: datetime
    finished: datetime | None


class Trial(View):
    number: int
    state: TrialState
    """Only `completed` trials ran to their end; `stopped` ones were stopped early."""
    params: dict[str, Value]
    metrics: dict[str, float]
    """All from the trial's best step."""
    seed: int
    confirms: int | None
    """The trial whose configuration this one re-runs on a fresh seed."""
    steps: int
    seconds: float
    reason: str | None
    notes: dict[str, str]
    started: datetime | None
    finished: datetime | None


class Curve(View):
    trial: int
    steps: list[dict[str, float]]


class Export(View):
    experiment: Experiment
    best: int | None
    trials: list[Trial]


class Contender(View):
    trial: int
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
    """False while the experiment can still change it."""
    trial: int
    params: dict[str, Value]
    selection: Selection
    objective: Objective
    score: float
    """The objective: the mean over fresh seeds if confirmed, or else the trial's own."""
    verdict: str
    """In plain words: whether tuning helped."""
    warning: str | None
    splits: str
    model_trial: int
    """The run whose model, predictions, metrics and test score these are."""
    seed: int
    metrics: dict[str, float]
    notes: dict[str, str]
    test: TestScore | None
    """Filled in when the experiment completes, if there are labels to test on."""
    defaults: Contender | None
    runner_up: Contender | None
    confirmation: Confirmation | None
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
    score: float
    data: dict[str, Any] | None


class Overall(Best):
    ranking: list[Ranked]
    """The experiments that this one was compared with, best first."""
    not_compared: list[Ranked]
    """The leader of each group with other data, splits, sizes, selection or objective."""


class Rows(Strict):
    rows: list[Any] = Field(
        min_length=1,
        description="Each row as a list of numbers, a mapping from column names, or pixels.",
        examples=[[[-1.0, -1.0], [2.0, 0.0]]],
    )
    task: str | None = None


class Predictions(View):
    predictions: list[int | float | str]
    names: list[str] | None = None
    """For uploaded files, the file or row that each prediction belongs to."""


class TestPrediction(View):
    __test__ = False

    task: str
    row: int
    """From 0, among the rows of the user's file."""
    prediction: int | float | str
    file: str | None = None
    """The image's path in the upload, where the data set came as image files."""


class Embedding(View):
    """A t-SNE picture of test rows as the best model represents them."""

    x: list[float]
    y: list[float]
    task: list[str]
    label: list[int | float | str]
    """The predicted class."""
    truth: list[int | float | str | None]
    """The true class, once the experiment has completed, for the rows that have one."""

    def classes(self) -> tuple[str, list[Any]]:
        """What to colour by, with its name."""
        return ("predicted class", self.label) if None in self.truth else ("class", self.truth)


class TokenRequest(Strict):
    name: str = Field(pattern=TOKEN_NAME, examples=["ci"])
    access: Access = "read"


class Token(View):
    name: str
    access: Access
    created: datetime
    revoked: datetime | None = None


class NewToken(Token):
    token: str
    """Shown this once."""
