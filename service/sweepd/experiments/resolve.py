"""Checking a spec against its trainer, its data and the cluster, before anything is queued."""

import hashlib
import json
from itertools import count
from typing import NamedTuple

from sweepd import limits
from sweepd.data.splits.splits import Splits, make_splits
from sweepd.data.store import DatasetStore
from sweepd.errors import Forbidden, NotFound
from sweepd.experiments.candidates import resolve_candidates, script_candidate
from sweepd.experiments.objectives import resolve_objectives
from sweepd.experiments.scripts import script_declaration, with_goals
from sweepd.records import Cluster, Resolved, RowCounts
from sweepd.search.confirmation import plan_round
from sweepd.spec import AUTO, Budget, Spec
from sweepd.store.scripts import NOT_ALLOWED, ScriptStore
from sweepd_spaces import baselines, catalog
from sweepd_spaces.declaration import Family
from sweepd_spaces.metrics import METRICS
from sweepd_spaces.strict import FieldError

DEFAULT_TRIALS = 30


class ResolvedSpec(NamedTuple):
    resolved: Resolved
    budget: Budget
    splits: Splits | None


def resolve(
    spec: Spec, datasets: DatasetStore, cluster: Cluster, scripts: ScriptStore | None = None
) -> ResolvedSpec:
    """Raises `FieldError`."""
    if scripts and spec.trainer not in catalog.trainers() and scripts.holds(spec.trainer):
        return _resolve_script(spec, scripts, datasets, cluster)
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
    alike: list[object] = [
        splits.comparison_key if splits else spec.trainer,
        basis,
        objectives[0].model_dump(),
    ]
    positive = None
    if splits and splits.problem.positive is not None:
        positive = splits.problem.classes[splits.problem.positive]
        alike += [positive] * any(METRICS[name].binary_function for name in metrics)
    resolved = Resolved(
        candidates=candidates,
        family=family,
        selection=selection,
        objectives=objectives,
        metrics=metrics,
        positive=positive,
        reported=list(declaration.metrics) if declaration else [],
        comparison=_digest(alike),
    )
    if splits:
        resolved.baselines = list(baselines.ALWAYS) if spec.baselines else []
        resolved.tasks, resolved.profile = list(splits.tasks), splits.profile
        resolved.splits, resolved.sizes = splits.description, RowCounts.of(splits.sizes)
    return ResolvedSpec(resolved, _budget(spec, resolved), splits)


def _resolve_script(
    spec: Spec, scripts: ScriptStore, datasets: DatasetStore, cluster: Cluster
) -> ResolvedSpec:
    """A script scores itself, so it is standalone even when it is handed a data set's rows."""
    if not scripts.allowed:
        raise Forbidden(NOT_ALLOWED)
    try:
        script = scripts.get(spec.trainer)
    except NotFound as error:
        raise FieldError("trainer", spec.trainer, str(error)) from None
    declaration = script_declaration(script, spec)
    splits = _splits(spec.model_copy(update={"data": None}), "standalone", datasets)
    if spec.data:
        if spec.data.pairs or (spec.data.folds or 1) > 1:
            field = "pairs" if spec.data.pairs else "folds"
            raise FieldError(f"data.{field}", None, "a script gets one split; leave this out")
        if spec.data.positive is not None or not spec.data.task_known:
            field = "task_known" if spec.data.positive is None else "positive"
            raise FieldError(f"data.{field}", None, "a script scores itself; leave this out")
        one_split = {"data": spec.data.model_copy(update={"folds": 1}), "selection": "validation"}
        splits = _splits(spec.model_copy(update=one_split), "any", datasets)
    objectives, _ = resolve_objectives(with_goals(spec), declaration, "validation", ())
    alike = [script.name, script.version, splits and splits.comparison_key, dict(objectives[0])]
    resolved = Resolved(
        candidates=[script_candidate(spec, script, declaration, cluster)],
        family="standalone",
        selection="validation",
        objectives=objectives,
        reported=list(declaration.metrics),
        sizes=RowCounts.of(splits.sizes) if splits else None,
        comparison=_digest(alike),
    )
    return ResolvedSpec(resolved, _budget(spec, resolved), splits)


def _digest(described: object) -> str:
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:32]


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
