"""The one rule for which trials keep their model and their outputs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sweepd.records import ExperimentRecord, TrialRecord
from sweepd.results.ranking import Ranking

POOL = 32
POOL_BYTES = 2**27


class Kept(NamedTuple):
    models: set[int]
    outputs: set[int]


class Retention:
    """The best `keep_models` keep their model. Outputs are kept for a pool of trials that a result
    may average or choose from again: the leaders, each trainer's best and its defaults, every
    confirmation run and, in adaptation, the first trials, which differ most from each other."""

    def __init__(self, experiment: ExperimentRecord) -> None:
        resolved, profile = experiment.resolved, experiment.resolved.profile
        self._models = self._leaders = experiment.spec.keep_models
        self._early = range(0)
        if profile and resolved.family == "adaptation":
            each = 4 * profile.target_rows * profile.classes * len(resolved.tasks)
            pool = min(POOL, POOL_BYTES // max(each, 1))
            self._leaders = max(self._models, pool)
            self._early = range(resolved.ranked_from, resolved.ranked_from + pool)
        elif resolved.candidates[1:]:
            self._leaders = max(self._models, POOL // 2)

    def kept(self, ranking: Ranking, reruns: Sequence[TrialRecord]) -> Kept:
        entries = ranking.entries
        concluded = {run.number for entry in entries for run in entry.runs}
        cut_short = {run.confirms for run in reruns if run.state == "cancelled"}
        pending = {r.number for r in reruns if r.confirms not in cut_short} - concluded
        each_best = {entry.trial.trainer: entry for entry in reversed(entries)}
        pool = [*entries[: self._leaders], *each_best.values(), *ranking.defaults.values()]
        return Kept(
            models={entry.model_trial.number for entry in entries[: self._models]} | pending,
            outputs={*self._early, *(e.trial.number for e in pool), *(r.number for r in reruns)},
        )

    def thresholds(self, trial: TrialRecord, ranking: Ranking) -> tuple[float, float]:
        """The costs past which a trial about to start need not hand over its model, and its
        outputs. Leaders only get better, but for a round of confirmation, and no trial of the
        search is under way during one."""
        costs = sorted(entry.trial.rank[0] for entry in ranking.entries if not entry.standing[0])
        own = [e.trial.rank[0] for e in ranking.entries if e.trial.trainer == trial.trainer]
        if trial.role != "search" or trial.started or any(e.runs for e in ranking.entries):
            return math.inf, math.inf
        model, outputs = (
            costs[count - 1] if len(costs) >= count else math.inf
            for count in (self._models, self._leaders)
        )
        if trial.number in self._early:
            return model, math.inf
        return model, max(outputs, min(own, default=math.inf))
