"""A spec's objectives, as the names of metrics that trials report."""

from collections.abc import Sequence

from sweepd.spec import Spec
from sweepd_spaces import Declaration, Objective
from sweepd_spaces.declaration import Selection, mean_metric
from sweepd_spaces.metrics import METRICS, SECONDS, Goal
from sweepd_spaces.strict import FieldError, unknown


def resolve_objectives(
    spec: Spec, declaration: Declaration | None, selection: Selection, tasks: Sequence[str]
) -> tuple[list[Objective], list[str]]:
    """The objectives, and the metrics that trials must compute for them. `declaration` is None
    where several trainers are searched, and then none of their own metrics is known."""
    own = declaration.objective if declaration else Objective()
    reported = list(declaration.metrics) if declaration else []
    given = spec.objectives or [own]
    computed = {
        spelling: name
        for name in (METRICS if tasks else ())
        for spelling in (name, mean_metric(selection, name))
        if spelling not in reported and (spelling == name or selection != "label-free")
    }
    first = computed.get(given[0].metric, "accuracy")
    metrics = list(dict.fromkeys([first, *(computed.get(o.metric, first) for o in given)]))
    if selection == "label-free" and metrics[1:]:
        message = "without target labels there is one score; give that metric first, and no other"
        raise FieldError("objectives", metrics[1], message)

    def goal_of(metric: str) -> Goal | None:
        return "maximize" if selection == "label-free" else METRICS[metric].goal

    mean, of_tasks = mean_metric(selection, first), ["worst_task", *(f"task:{t}" for t in tasks)]
    goals: dict[str, Goal | None] = dict.fromkeys(reported)
    goals |= dict.fromkeys(["mean", mean, *of_tasks] if tasks else (), goal_of(first))
    goals |= {spelling: goal_of(name) for spelling, name in computed.items()}
    goals |= {SECONDS.name: SECONDS.goal} | ({} if own.metric == "mean" else {own.metric: own.goal})
    objectives: list[Objective] = []
    for i, objective in enumerate(given):
        field, name = f"objectives.{i}", objective.metric
        if name not in goals:
            raise FieldError(f"{field}.metric", name, unknown("metric", name, goals))
        goal = objective.goal if "goal" in objective.model_fields_set else goals[name]
        if goal is None:
            raise FieldError(f"{field}.goal", None, f"say whether to maximize or minimize {name}")
        if name in computed or name == "mean":
            # The label-free score is a gain, so more is better even of a loss.
            if selection == "label-free" and name in computed and goal == METRICS[name].goal:
                goal = "maximize"
            name = mean_metric(selection, computed.get(name, first))
        if any(name == other.metric for other in objectives):
            raise FieldError(f"{field}.metric", objective.metric, "it is given twice; keep one")
        objectives.append(Objective(metric=name, goal=goal))
    if len(objectives) > 1 and spec.search.sampler == "cma-es":
        raise FieldError("search.sampler", "cma-es", "it takes one objective; use nsga-ii or tpe")
    return objectives, metrics
