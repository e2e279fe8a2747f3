"""What a new experiment learns from an earlier one."""

from sweepd import limits
from sweepd.errors import NotFound
from sweepd.records import Candidate, Observation, Resolved
from sweepd.spec import Spec
from sweepd.store import experiments, trials
from sweepd.store.database import Connection
from sweepd_spaces import catalog
from sweepd_spaces.strict import FieldError


def warm_start(connection: Connection, spec: Spec, resolved: Resolved) -> None:
    """Inherit the parent's trials that lie in the new space, and run its best again."""
    key = spec.search.warm_start or ""
    try:
        parent = experiments.get(connection, key).resolved
    except NotFound as error:
        raise FieldError("search.warm_start", key, str(error)) from None
    if (parent.comparison, parent.objectives) != (resolved.comparison, resolved.objectives):
        return
    among = range(parent.ranked_from, limits.TRIALS)
    leaders = trials.leaders(connection, key, 10 * limits.WARM_START_TRIALS, among=among)
    theirs = {candidate.trainer: candidate for candidate in parent.candidates}
    for ours in resolved.candidates:
        if (earlier := theirs.get(ours.trainer)) is None or _is_other_code(earlier, ours):
            continue
        seen = [
            Observation(params=trial.params, values=resolved.values(trial.metrics))
            for trial in leaders
            if trial.trainer == ours.trainer
        ]
        space = resolved.build_space(ours, spec)
        applying = [o for o in (*seen, *earlier.history) if space.locate(o.params) is not None]
        ours.history = sorted(applying, key=lambda o: -o.values[0])[: limits.WARM_START_TRIALS]
        if ours.history and ours.history[0].params not in ours.first:
            ours.first.append(ours.history[0].params)


def _is_other_code(earlier: Candidate, ours: Candidate) -> bool:
    plug_in = ours.trainer not in (declaration.name for declaration in catalog.BUILT_IN)
    return plug_in and earlier.code_version not in (None, ours.code_version)
