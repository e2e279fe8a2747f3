"""An experiment as users see it."""

from sweepd import limits
from sweepd.records import ACTIVE, ENDED, UNFINISHED, ExperimentRecord
from sweepd.views import Experiment, Progress


def describe(record: ExperimentRecord, trouble: str | None) -> Experiment:
    """`trouble` is what keeps every experiment from running, if anything does."""
    return Experiment.model_validate(
        dict(record)
        | Experiment.fields_of(record)
        | {
            "spec": record.spec.written(),
            "reason": trouble if trouble and record.state in ACTIVE else record.reason,
            "ending": record.ending.code if record.ending and record.state in ENDED else None,
            "progress": _progress(record),
        }
    )


def _progress(record: ExperimentRecord) -> Progress:
    done = sum(count for state, count in record.counts.items() if state not in UNFINISHED)
    budget, resolved = record.budget, record.resolved
    total = None if budget.trials == limits.TRIALS and budget.seconds else budget.trials
    if resolved.points and not resolved.stochastic:
        total = min(total or resolved.points, resolved.points)
    if record.state == "completed":
        total = done
    estimates = [budget.seconds - record.seconds_used] if budget.seconds else []
    if total and done:
        worked = done + record.partial_trials
        estimates.append((total - worked) * record.seconds_used / worked)
    # Once the budget is spent, only the result is left to make, which gives its own time.
    left = (max(0, min(estimates, default=0)) or None) if record.state not in ENDED else None
    return Progress(
        done=done, total=total, trials=record.counts, seconds=record.seconds_used, seconds_left=left
    )
