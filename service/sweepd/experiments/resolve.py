"""Checking a spec against its trainer, its data and the cluster, before anything is queued."""

import hashlib
import json
from itertools import count
from typing import NamedTuple

from sweepd import limits
from sweepd.data.splits.splits import Splits, make_splits
from sweepd.data.store import DatasetStore
from sweepd.errors import NotFound
from sweepd.experiments.candidates import resolve_candidates
from sweepd.experiments.objectives import resolve_objectives
from sweepd.records import Cluster, Resolved, RowCounts
from sweepd.search.confirmation import plan_round
from sweepd.spec import AUTO, Budget, Spec
from sweepd_spaces import baselines, catalog
from sweepd_spaces.declaration import Family
from sweepd_spaces.strict import FieldError

DEFAULT_TRIALS = 30


class ResolvedSpec(NamedTuple):
    resolved: Resolved
    budget: Budget
    splits: Splits | None


def resolve(spec: Spec, datasets: DatasetStore, cluster: Cluster) -> ResolvedSpec:
    """Raises `FieldError`."""
    declaration = None if spec.trainer == AUTO else catalog.find(spec.trainer)
    family = declaration.family if declaration else "any"
    splits = _splits(spec, family, datasets)
    if splits:
        family = "multitask" if splits.problem.parts[0].target is None else "adaptation"
    selection = splits.selection if splits else "validation"
    candidates = resolve_candidates(spec, family, splits.profile if splits else None, cluster)
    scored = splits.scored_tasks if splits else ()
    objectives, metrics = resolve_objectives(spec, declaration, selection, scored)
    basis = None if metrics[0] == "accuracy" else metrics[0]
    alike = [splits.comparison_key if splits else spec.trainer, basis, objectives[0].model_dump()]
    resolved = Resolved(
        candidates=candidates,
        family=family,
        selection=selection,
        objectives=objectives,
        metrics=metrics,
        reported=list(declaration.metrics) if declaration else [],
        comparison=hashlib.sha256(json.dumps(alike).encode()).hexdigest()[:32],
    )
    if splits:
        resolved.baselines = list(baselines.ALWAYS) if spec.baselines else []
        resolved.tasks, resolved.profile = list(splits.tasks), splits.profile
        resolved.splits, resolved.sizes = splits.description, RowCounts.of(splits.sizes)
    return ResolvedSpec(resolved, _budget(spec, resolved), splits)


def _splits(spec: Spec, family: Family, datasets: DatasetStore) -> Splits | None:
    if spec.data is not None:
        try:
            dataset = datasets.open(spec.data.dataset)
        except NotFound as error:
            raise FieldError("data.dataset", spec.data.dataset, str(error)) from None
        return make_splits(dataset, spec.data, family, spec.selection)
    if family != "standalone":
        raise FieldError("data", None, f"{spec.trainer} needs data; add data: {{dataset: NAME}}")
    if spec.selection not in (None, "validation"):
        message = f"{spec.trainer} reports its own score; leave selection out"
        raise FieldError("selection", spec.selection, message)
    if spec.refit:
        raise FieldError("refit", True, f"{spec.trainer} has no rows to refit on; leave refit out")
    return None


def _budget(spec: Spec, resolved: Resolved) -> Budget:
    trials = spec.budget.trials or (limits.TRIALS if spec.budget.seconds else DEFAULT_TRIALS)
    if spec.budget.trials is None and spec.search.sampler == "grid" and (points := resolved.points):

        def reruns(total: int) -> int:
            return plan_round(spec.confirm, total).trials if resolved.stochastic else 0

        trials = min(next(n for n in count(points) if n - reruns(n) >= points), limits.TRIALS)
    return spec.budget.model_copy(update={"trials": trials})
