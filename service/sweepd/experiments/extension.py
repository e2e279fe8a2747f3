"""Adding to an experiment's budget, where that would run something."""

from typing import Any

from sweepd import limits
from sweepd.records import ENDED, ExperimentRecord
from sweepd.spec import Budget, Extension
from sweepd_spaces.strict import FieldError


def extended(experiment: ExperimentRecord, more: Extension) -> Budget:
    """Raises `FieldError`."""
    budget, run = experiment.budget, experiment.size
    ending = experiment.ending if experiment.state in ENDED else None
    assert budget.trials is not None
    for candidate in experiment.resolved.candidates:
        candidate.check_code()
    if not (more.trials or more.seconds):
        what = "trials or seconds" if budget.seconds else "trials"
        raise FieldError("trials", None, f"say how many {what} to add")
    if more.seconds and budget.seconds is None:
        raise FieldError("seconds", None, "this experiment has no time budget; give trials alone")
    if budget.seconds and experiment.seconds_used >= budget.seconds and not more.seconds:
        raise FieldError("seconds", None, "this experiment's time is spent; add seconds too")
    if ending and run >= budget.trials and not more.trials:
        raise FieldError("trials", None, "this experiment's trials are spent; add trials too")
    if more.trials and not ending and budget.seconds and budget.trials == limits.TRIALS:
        raise FieldError("trials", None, "only time limits this experiment; add seconds alone")
    if (more.trials and _is_used_up(experiment, more)) or (ending and ending.code == "space"):
        message = "every configuration in its space is tried already; fork it with a wider space"
        raise FieldError("trials", None, message)
    total = (run if ending and more.trials else budget.trials) + more.trials
    if total > limits.TRIALS:
        message = f"{total:,} trials are past the limit of {limits.TRIALS:,} an experiment"
        raise FieldError("trials", more.trials, message)
    changes: dict[str, Any] = {"trials": total}
    if budget.seconds:
        changes["seconds"] = min(1e9, max(budget.seconds, experiment.seconds_used) + more.seconds)
    if ending and ending.code == "target":
        changes["target"] = None
    return budget.model_copy(update=changes)


def _is_used_up(experiment: ExperimentRecord, more: Extension) -> bool:
    """Where the seed matters, more trials can still confirm a choice."""
    resolved = experiment.resolved
    if not resolved.points or resolved.stochastic or more.seconds:
        return False
    planned = experiment.size if experiment.state in ENDED else experiment.budget.trials or 0
    lost = experiment.counts.get("cancelled", 0) + resolved.ranked_from
    return planned - lost >= resolved.points
