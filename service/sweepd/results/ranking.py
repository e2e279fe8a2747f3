"""The one ranking of an experiment's configurations, which every view of it follows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from sweepd import limits
from sweepd.records import Estimate, ExperimentRecord, Resolved, Result, TrialRecord
from sweepd.store import results, trials
from sweepd.store.database import Connection

CONCLUSIVE = ("completed", "diverged", "failed")
SHOWN = 101


@dataclass(frozen=True)
class RankedTrial:
    trial: TrialRecord
    values: list[float]
    """The objective on each fresh seed if confirmed, or else the trial's own, if it has one."""
    standing: tuple[float, ...] = ()
    """Less is better, and equal is a tie. The first entry is 1 for a score that is less certain
    than a confirmed one beside it."""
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
class Ranking:
    entries: list[RankedTrial]
    """Best first."""
    defaults: dict[str, RankedTrial]
    """Each trainer's, whether or not they gave a score."""
    unconfirmed: TrialRecord | None = None
    """A trial that outscored the winner in the search but was not re-run itself."""
    result: Result | None = None
    """The result that made this choice; None while there is only a best so far."""


def rank(
    resolved: Resolved, searched: Iterable[TrialRecord], reruns: Sequence[TrialRecord]
) -> Ranking:
    """`searched` holds the leaders, the defaults, and the trials that `reruns` confirm."""
    known = {trial.number: trial for trial in searched}
    confirmed = _confirmed(resolved, known, reruns)
    noisy = {c.trainer for c in resolved.candidates if c.stochastic} if confirmed else set()
    metric, entries = resolved.objectives[0].metric, dict(confirmed)
    for number, trial in known.items():
        if trial.state == "completed" and number not in confirmed:
            costs = (-value for value in resolved.values(trial.metrics))
            standing = (trial.trainer in noisy, 0, *costs)
            entries[number] = RankedTrial(trial, [trial.metrics[metric]], standing)
    ordered = sorted(entries.values(), key=lambda entry: (entry.standing, entry.trial.number))
    luckiest = min(ordered, key=lambda entry: entry.trial.rank, default=None)
    defaults = {
        trial.trainer: entries.get(number) or RankedTrial(trial, [])
        for number, trial in sorted(known.items())
        if trial.role == "defaults"
    }
    return Ranking(ordered, defaults, luckiest.trial if luckiest and luckiest.standing[0] else None)


def load(
    connection: Connection, experiment: ExperimentRecord, result: Result | None = None
) -> Ranking:
    """That of a result: by default the latest, which stands until another is written."""
    key, result = experiment.id, result or results.latest(connection, experiment)
    among = (
        range(*result.ranked) if result else range(experiment.resolved.ranked_from, limits.TRIALS)
    )
    if not result and among.start and not trials.leaders(connection, key, 1, among=among):
        among = range(among.start)
    reruns = [run for run in trials.confirmations(connection, key) if run.number in among]
    named = {run.confirms for run in reruns if run.confirms is not None}
    searched = [
        *trials.leaders(connection, key, SHOWN, among=among),
        *(trial for trial in trials.defaults(connection, key) if trial.number in among),
        *trials.numbered(connection, key, named | ({result.trial} if result else set())).values(),
    ]
    ranking = rank(experiment.resolved, searched, reruns)
    if result is None:
        return ranking
    entries = sorted(ranking.entries, key=lambda entry: entry.trial.number != result.trial)
    return replace(ranking, entries=entries, result=result)


def page(
    connection: Connection, experiment: ExperimentRecord, limit: int, offset: int
) -> list[TrialRecord]:
    """The completed trials of the search: those that were ranked, then the rest by their score."""
    head = [entry.trial for entry in load(connection, experiment).entries]
    shown, numbers = head[offset : offset + limit], [trial.number for trial in head]
    rest = limit - len(shown), max(0, offset - len(head))
    return shown + trials.leaders(connection, experiment.id, *rest, without=numbers)


def lead(winner: RankedTrial, other: RankedTrial | None) -> Estimate | None:
    """The winner's score less the other's, seed by seed."""
    if other is None or other is winner or not (winner.runs and other.runs):
        return None
    return Estimate.of([a - b for a, b in zip(winner.values, other.values, strict=True)])


def _confirmed(
    resolved: Resolved, known: dict[int, TrialRecord], reruns: Sequence[TrialRecord]
) -> dict[int, RankedTrial]:
    """A seed that diverged or failed is not dropped: it counts as the worst score there is, and
    ranks its configuration below those that trained every time."""
    groups: dict[int, list[TrialRecord]] = defaultdict(list)
    for run in reruns:
        assert run.confirms is not None
        groups[run.confirms].append(run)
    done = {n: runs for n, runs in groups.items() if all(r.state in CONCLUSIVE for r in runs)}
    scored = [run for runs in done.values() for run in runs if run.state == "completed"]
    # Defaults whose rivals' runs were cut short would win for want of a contest.
    if not scored or (
        reruns[0].confirms not in done and {known[n].role for n in done} == {"defaults"}
    ):
        return {}
    metric, worst = resolved.metric(), max(scored, key=lambda run: run.rank).metrics
    if (bound := metric.low if metric.goal == "maximize" else metric.high) is not None:
        worst = worst | {metric.name: bound}
    confirmed = {}
    for number, runs in done.items():
        seeds = [run.metrics if run.state == "completed" else worst for run in runs]
        means = {o.metric: fmean(seed[o.metric] for seed in seeds) for o in resolved.objectives}
        failed = sum(run.state != "completed" for run in runs)
        standing = (0, failed, *(-value for value in resolved.values(means)))
        values = [seed[metric.name] for seed in seeds]
        confirmed[number] = RankedTrial(known[number], values, standing, runs)
    return confirmed
