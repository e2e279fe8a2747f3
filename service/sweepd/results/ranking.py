"""The one ranking of an experiment's configurations, which every view of it follows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev

from sweepd.records import Estimate, ExperimentRecord, TrialRecord
from sweepd.store import trials
from sweepd.store.database import Connection

CONCLUSIVE = ("completed", "diverged", "failed")
SHOWN = 101


@dataclass(frozen=True)
class Candidate:
    trial: TrialRecord
    values: list[float]
    """The objective on each fresh seed if confirmed, or else the trial's own, if it has one."""
    runs: list[TrialRecord] = field(default_factory=list)

    @property
    def score(self) -> float | None:
        return fmean(self.values) if self.values else None

    @property
    def failed_seeds(self) -> int:
        return sum(run.state != "completed" for run in self.runs)

    @property
    def model_trial(self) -> TrialRecord:
        completed = [run for run in self.runs if run.state == "completed"]
        return min(completed or [self.trial], key=lambda run: run.rank)


@dataclass(frozen=True)
class Choice:
    ranking: list[Candidate]
    """Best first. Confirmed candidates, if there are any, come before all others."""
    defaults: Candidate | None
    unconfirmed: TrialRecord | None
    """A trial that outscored all confirmed ones in the search but was not re-run itself."""


def choose(connection: Connection, experiment: ExperimentRecord) -> Choice:
    metric = experiment.resolved.objectives[0].metric
    leaders = trials.leaders(connection, experiment.id, SHOWN)
    confirmed = _confirmed(connection, experiment)
    numbers = {candidate.trial.number for candidate in confirmed}
    ranking = confirmed + [
        Candidate(trial, [trial.metrics[metric]])
        for trial in leaders
        if trial.number not in numbers
    ]
    defaults = next((candidate for candidate in ranking if candidate.trial.number == 0), None)
    if defaults is None and (first := trials.numbered(connection, experiment.id, [0]).get(0)):
        defaults = Candidate(first, [first.metrics[metric]] if first.state == "completed" else [])
    passed_over = leaders[0] if confirmed and leaders[0].number not in numbers else None
    return Choice(ranking, defaults if experiment.resolved.runs_defaults else None, passed_over)


def _confirmed(connection: Connection, experiment: ExperimentRecord) -> list[Candidate]:
    """A seed that diverged or failed is not dropped: it counts as the worst score there is, and
    ranks its candidate below those that trained every time."""
    objective = experiment.resolved.objectives[0]
    reruns: dict[int, list[TrialRecord]] = defaultdict(list)
    for run in trials.confirmations(connection, experiment.id):
        assert run.confirms is not None
        reruns[run.confirms].append(run)
    done = {n: runs for n, runs in reruns.items() if all(r.state in CONCLUSIVE for r in runs)}
    scored = [run for runs in done.values() for run in runs if run.state == "completed"]
    if not scored or (list(done) == [0] and next(iter(reruns)) != 0):
        return []
    worst = max(scored, key=lambda run: run.rank).metrics[objective.metric]
    if is_accuracy(experiment) and objective.goal == "maximize":
        worst = 0.0
    originals = trials.numbered(connection, experiment.id, done)
    candidates = [
        Candidate(
            originals[number],
            [run.metrics[objective.metric] if run.state == "completed" else worst for run in runs],
            runs,
        )
        for number, runs in done.items()
    ]
    return sorted(
        candidates,
        key=lambda c: (
            c.failed_seeds,
            -objective.signed({objective.metric: fmean(c.values)}),
            c.trial.number,
        ),
    )


def is_accuracy(experiment: ExperimentRecord) -> bool:
    resolved = experiment.resolved
    metric = resolved.objectives[0].metric
    of_tasks = metric.endswith("_accuracy") or metric == "worst_task" or metric.startswith("task:")
    return of_tasks and bool(resolved.tasks) and resolved.selection != "label-free"


def estimate(values: Sequence[float], fraction: bool = False) -> Estimate:
    """The interval of a `fraction`, such as an accuracy, is cut at 0 and 1."""
    from scipy.special import stdtrit

    mean = fmean(values)
    half = float(stdtrit(len(values) - 1, 0.975)) * stdev(values) / len(values) ** 0.5
    low, high = mean - half, mean + half
    interval = (max(low, 0), min(high, 1)) if fraction else (low, high)
    return Estimate(mean=mean, interval=interval, seeds=len(values))


def lead(winner: Candidate, other: Candidate | None) -> Estimate | None:
    """The winner's score less the other's, seed by seed."""
    if other is None or other is winner or not (winner.runs and other.runs):
        return None
    return estimate([a - b for a, b in zip(winner.values, other.values, strict=True)])
