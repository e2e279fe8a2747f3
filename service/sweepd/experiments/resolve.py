"""Checking a spec against its trainer, its data and the cluster, before anything is queued."""

import hashlib
import json
import math
import random
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice

from sweepd import limits
from sweepd.data.splits import splits
from sweepd.data.store import DatasetStore
from sweepd.errors import NotFound, Unavailable
from sweepd.records import Cluster, Resolved, TrialResources
from sweepd.search.confirmation import plan_round
from sweepd.spec import Budget, Spec
from sweepd_spaces import Declaration, Objective, catalog
from sweepd_spaces.declaration import MEAN_METRIC, Selection
from sweepd_spaces.space import Config, Space, identity
from sweepd_spaces.space import count as size_of
from sweepd_spaces.space_check import DRAWS, build_space, check_values
from sweepd_spaces.strict import FieldError, unknown

DEFAULT_TRIALS = 30


def divide(library: DatasetStore, spec: Spec) -> splits.Splits:
    """The spec's rows for training, selection and test: the same every time."""
    assert spec.data is not None
    family = catalog.find(spec.trainer).family
    return splits.plan(library.open(spec.data.dataset), spec.data, family, spec.selection)


def resolve(spec: Spec, library: DatasetStore, cluster: Cluster) -> tuple[Resolved, Budget]:
    """Raises `FieldError`."""
    declaration = catalog.find(spec.trainer)
    plan = _plan(spec, declaration, library)
    profile, tasks = (plan.profile, list(plan.tasks)) if plan else (None, [])
    selection = plan.selection if plan else "validation"
    space = build_space(declaration.params, spec.params, spec.space, spec.constraints, profile)
    defaults, first = space.defaults(), _first(spec, space)
    objectives = _objectives(spec, declaration, selection, tasks)
    # A label-free score measures a trial against its own experiment's defaults.
    basis = [spec.trainer, defaults] if selection == "label-free" else None
    alike = [plan.comparison_key if plan else spec.trainer, basis, objectives[0].model_dump()]
    resolved = Resolved(
        fixed=space.fixed,
        space=space.dimensions,
        defaults=defaults,
        first=first,
        points=_points(spec, space, first),
        selection=selection,
        objectives=objectives,
        steps=declaration.params.model_validate(defaults).steps(),
        stochastic=declaration.stochastic,
        resources=_demand(
            spec, declaration, cluster, list(islice(samples(space, first), 50)), space
        ),
        tasks=tasks,
        profile=profile,
        splits=plan.description if plan else "",
        comparison=hashlib.sha256(json.dumps(alike).encode()).hexdigest()[:32],
    )
    return resolved, _budget(spec, resolved)


def samples(space: Space, first: Sequence[Config]) -> Iterator[Config]:
    """What runs first, then other configurations at random, each once."""
    seen = set()
    for config in chain(first, space.sample(random.Random(0), 200)):
        if identity(config) not in seen:
            seen.add(identity(config))
            yield config


def _plan(spec: Spec, declaration: Declaration, library: DatasetStore) -> splits.Splits | None:
    if spec.data is not None:
        try:
            return divide(library, spec)
        except NotFound as error:
            raise FieldError("data.dataset", spec.data.dataset, str(error)) from None
    if declaration.family != "standalone":
        raise FieldError("data", None, f"{spec.trainer} needs data; add data: {{dataset: NAME}}")
    if spec.selection not in (None, "validation"):
        message = f"{spec.trainer} reports its own score; leave selection out"
        raise FieldError("selection", spec.selection, message)
    return None


def _first(spec: Spec, space: Space) -> list[Config]:
    configs = [config] if (config := space.configure({})) is not None else []
    for i, given in enumerate(spec.search.first):
        field = f"search.first.{i}"
        values = check_values(space.params, {**space.fixed, **given}, space.data, field)
        for name in (name for name, value in space.fixed.items() if values[name] != value):
            raise FieldError(f"{field}.{name}", given[name], "params fixes it at another value")
        if (config := space.configure(values)) is None:
            raise FieldError(field, given, "it breaks a constraint; change or remove it")
        configs.append(config)
    return list({identity(config): config for config in configs}.values())


def _points(spec: Spec, space: Space, first: list[Config]) -> int | None:
    bound = space.size_bound()
    if spec.search.sampler == "grid":
        for name in (name for name, span in space.dimensions.items() if size_of(span) == math.inf):
            message = "a grid cannot hold a continuous range; give it a step, or use choices"
            raise FieldError(f"space.{name}", None, message)
        if bound > limits.GRID_POINTS:
            message = f"{bound:.3g} grid points are past the limit of {limits.GRID_POINTS}"
            raise FieldError("space", None, f"{message}; shrink it or use another sampler")
    elif bound > DRAWS:
        return None
    return len({identity(config) for config in chain(first, space.grid())})


def _objectives(
    spec: Spec, declaration: Declaration, selection: Selection, tasks: list[str]
) -> list[Objective]:
    scores = ["mean", "worst_task", MEAN_METRIC[selection], *(f"task:{task}" for task in tasks)]
    goals = dict.fromkeys(scores if tasks else (), "maximize") | {"seconds": "minimize"}
    goals[declaration.objective.metric] = declaration.objective.goal
    known = list(dict.fromkeys([*goals, *declaration.metrics]))
    objectives: list[Objective] = []
    for i, given in enumerate(spec.objectives or [declaration.objective]):
        field, metric = f"objectives.{i}", given.metric
        if metric not in known:
            raise FieldError(f"{field}.metric", metric, unknown("metric", metric, known))
        goal = given.goal if "goal" in given.model_fields_set else goals.get(metric)
        if goal is None:
            raise FieldError(f"{field}.goal", None, f"say whether to maximize or minimize {metric}")
        objective = Objective.model_validate({"metric": metric, "goal": goal}).under(selection)
        if any(objective.metric == other.metric for other in objectives):
            raise FieldError(f"{field}.metric", metric, "it is given twice; keep one")
        objectives.append(objective)
    if len(objectives) > 1 and spec.search.sampler == "cma-es":
        raise FieldError("search.sampler", "cma-es", "it takes one objective; use nsga-ii or tpe")
    return objectives


def _demand(
    spec: Spec, declaration: Declaration, cluster: Cluster, configs: list[Config], space: Space
) -> TrialResources:
    asked = spec.resources
    needed = max((space.params.model_validate(c).memory(space.data) for c in configs), default=0)
    # Small needs are not reserved, so that most trials can share the same workers. A large one
    # gets another GiB for the worker itself and its cache.
    memory = asked.memory_gb or (math.ceil(needed / 2**30) + 1 if needed > 2**30 else 0)
    shared = TrialResources(asked.cpu, declaration.gpu_share, memory)
    gpu = asked.gpu if asked.gpu is not None else shared.gpu * bool(cluster.slots(shared))
    demand = TrialResources(round(asked.cpu, 4), round(gpu, 4), memory)
    if cluster.slots(demand) or cluster.autoscaling:
        return demand
    if not cluster.nodes:
        raise Unavailable("no node of the cluster takes trials; start one with `sweepd node join`")
    largest = TrialResources(*(max(node[i] for node in cluster.nodes) for i in range(3)))
    name = next(
        (n for n, a, b in zip(TrialResources._fields, demand, largest, strict=True) if a > b), "cpu"
    )
    has = f"{largest}{'' if largest.gpu else ' and no GPU'}"
    fix = (
        "use fewer rows or a smaller model"
        if name == "memory_gb" and not asked.memory_gb
        else "ask for less"
    )
    message = f"each trial needs {demand}, but no node has more than {has}; {fix}"
    raise FieldError(f"resources.{name}", getattr(demand, name), message)


def _budget(spec: Spec, resolved: Resolved) -> Budget:
    trials = spec.budget.trials or (limits.TRIALS if spec.budget.seconds else DEFAULT_TRIALS)
    if spec.budget.trials is None and spec.search.sampler == "grid" and resolved.points:
        reruns = (
            (lambda total: plan_round(spec.confirm, total).trials)
            if resolved.stochastic
            else (lambda _: 0)
        )
        enough = next(n for n in count(resolved.points) if n - reruns(n) >= resolved.points)
        trials = min(enough, limits.TRIALS)
    return spec.budget.model_copy(update={"trials": trials})
