"""The long phases of an experiment, in words, each with its own progress and time left."""

from collections.abc import Collection

from sweepd.records import UNFINISHED
from sweepd.results.formatting import duration
from sweepd.scheduler.attempt import Attempt
from sweepd.scheduler.executor import Phase
from sweepd.search.queue import TrialQueue

_OF_TRIALS = {
    "weights": "downloading the backbone's weights: {done_mb:,.0f} of {total_mb:,.0f} MB",
    "features": "computing features: {done:,} of {total:,}",
    "confirmation": "confirming the best on fresh seeds: {done} of {total} runs",
}
_OF_RESULT = {
    "refit": "fitting the final model: {share:.0%}",
    "baselines": "fitting the baselines: {share:.0%}",
    "defaults": "refitting the defaults, for comparison: {share:.0%}",
}


def under_way(told: Phase | None, queue: TrialQueue, attempts: Collection[Attempt]) -> str | None:
    """`told` is what a worker last said. None in the search itself, which its trials count."""
    if not attempts:
        return None
    result = next((attempt for attempt in attempts if attempt.trial is None), None)
    if told and (result or told.name not in _OF_RESULT):
        if result and told.name == "refit" and told.seconds_left is None:
            # A fit of one step has no pace, but it takes about as long as its trial did.
            told = told._replace(seconds_left=queue.leaders[0].seconds - result.own_seconds)
        return _worded(told)
    if result:
        return "fitting the final model and the baselines, and testing them"
    confirming = _confirmation(queue, attempts)
    return _worded(confirming) if confirming else None


def partial_trials(queue: TrialQueue, attempts: Collection[Attempt]) -> float:
    """The running trials, each counted by its share of a completed one's time."""
    usual = queue.mean_seconds
    return sum(min(a.seconds / usual, 0.9) for a in attempts if a.trial) if usual else 0


def _confirmation(queue: TrialQueue, attempts: Collection[Attempt]) -> Phase | None:
    """The latest round. A run takes about as long as the trial that it repeats."""
    if not (waiting := [run for run in queue.reruns if run.state in UNFINISHED]):
        return None
    # A round's numbers are consecutive, and a search lies between two rounds.
    last = queue.reruns[-1].number
    total = sum(run.number == last - i for i, run in enumerate(reversed(queue.reruns)))
    took = {trial.number: trial.seconds for trial in queue.contenders}
    spent = {attempt.trial: attempt.seconds for attempt in attempts}
    each = [max(0, took.get(run.confirms or 0, 0) - spent.get(run, 0)) for run in waiting]
    left = max(sum(each) / len(attempts), *each)
    return Phase("confirmation", total - len(waiting), total, left)


def _worded(phase: Phase) -> str:
    name, done, total, left = phase
    words = (_OF_TRIALS | _OF_RESULT).get(name, "{name}: {done:,} of {total:,}")
    amounts = {"done_mb": done / 1e6, "total_mb": total / 1e6, "share": done / max(total, 1)}
    text = words.format(**phase._asdict(), **amounts)
    return f"{text}, about {duration(max(left, 1))} left" if left and left > 0 else text
