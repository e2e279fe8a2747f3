"""Experiments and their results, for people to read."""

import io
from typing import Any

from sweepd.cli.output import cell, fields, note, say, table, write
from sweepd.cli.progress import counted, duration
from sweepd.cli.show_catalog import some, when
from sweepd.records import Estimate, TestScore
from sweepd.views import (
    Best,
    Curve,
    DryRun,
    Experiment,
    Overall,
    Ranked,
    Resolution,
    Status,
    Trial,
)


def warn(result: Best | Resolution) -> None:
    """Say so, if the test labels made the choice."""
    if result.warning:
        note(result.warning, "yellow")


def yaml(document: dict[str, Any]) -> None:
    from ruamel.yaml import YAML

    writer, text = YAML(), io.StringIO()
    writer.dump(document, text)
    write(text.getvalue())


def status(found: Status, url: str) -> None:
    cluster = found.cluster
    fields(
        {
            "server": url,
            "state": found.trouble or "ready",
            "you are": found.user,
            "nodes": cluster and f"{len(cluster.nodes)}{', autoscaling' * cluster.autoscaling}",
            "resources": cluster and str(cluster.total()),
            "Ray dashboard": cluster and cluster.dashboard and f"{url}/ray/",
        }
    )


def experiments(found: list[Experiment]) -> None:
    table(
        ["id", "name", "state", "trials", "score", "selection", "created"],
        ([e.id, e.name, e.state, counted(e), e.score, e.selection, when(e.created)] for e in found),
    )


def _resolution(found: Resolution) -> dict[str, object]:
    return {
        "selection": found.selection,
        "warning": found.warning,
        "splits": found.splits,
        "tasks": some(found.tasks),
        "objectives": ", ".join(f"{o.goal} {o.metric}" for o in found.objectives),
        "budget": found.budget.model_dump(exclude_none=True),
        "each trial": {name: amount for name, amount in found.resources.items() if amount},
        "configurations": found.points,
        "inherited trials": found.warm_start_trials or None,
    }


def experiment(found: Experiment) -> None:
    progress = found.progress
    say(f"{found.name} ({found.id})", "bold")
    summary = {
        "state": found.state + (f": {found.reason}" if found.reason else ""),
        "trainer": found.trainer,
        "data": found.spec.get("data"),
        "trials": f"{counted(found)} ({cell({s: n for s, n in progress.trials.items() if n})})",
        "ran for": duration(progress.seconds),
        "time left": progress.seconds_left and duration(progress.seconds_left),
        "best score": found.score,
        "submitted": f"{when(found.created)} by {found.submitted_by}",
    }
    fields(summary | _resolution(found))


def dry_run(found: DryRun) -> None:
    fields(_resolution(found))
    say()
    names = found.defaults | found.space
    table(
        ["parameter", "default", "searched"],
        ([name, found.defaults.get(name), found.space.get(name)] for name in names),
    )
    if found.space:
        say()
        table(
            ["sample", *found.space],
            ([i, *map(sample.get, found.space)] for i, sample in enumerate(found.samples)),
        )


def trials(found: list[Trial], of: Experiment) -> None:
    metrics = [objective.metric for objective in of.objectives if objective.metric != "seconds"]
    table(
        ["trial", "state", *metrics, *of.space, "steps", "seconds", "note"],
        (
            [
                trial.number,
                trial.state,
                *map(trial.metrics.get, metrics),
                *map(trial.params.get, of.space),
                trial.steps,
                f"{trial.seconds:.2f}",
                trial.reason or (None if trial.confirms is None else f"re-runs {trial.confirms}"),
            ]
            for trial in found
        ),
    )


def trial(found: Trial) -> None:
    fields(dict(found) | {"started": when(found.started), "finished": when(found.finished)})


def curves(found: list[Curve]) -> None:
    if not found:
        note("There are no curves: only trials of several steps have them.")
        return
    names = dict.fromkeys(["step", *(name for c in found for step in c.steps for name in step)])
    table(
        ["trial", *names],
        ([curve.trial, *map(step.get, names)] for curve in found for step in curve.steps),
    )


def _percent(fraction: float | None) -> str | None:
    return None if fraction is None else f"{fraction:.1%}"


def _estimate(found: Estimate | None, form: str = ".4g") -> str | None:
    if found is None:
        return None
    low, high = found.interval
    return f"{found.mean:{form}} (95% interval {low:{form}} to {high:{form}}, {found.seeds} seeds)"


def _test_rows(tests: list[TestScore | None], oracle: bool) -> list[list[object]]:
    if not (tasks := next((list(test.per_task) for test in tests if test), None)):
        return []
    title = "test accuracy" + " (oracle)" * oracle
    rows: list[list[object]] = [[title, *(t and _percent(t.accuracy) for t in tests)]]
    for task in tasks if len(tasks) > 1 else ():
        rows.append([f"  {task}", *(t and _percent(t.per_task.get(task)) for t in tests)])
    seeds = [test.over_seeds if test else None for test in tests]
    if any(seeds):  # the rows above are of the one model that is served
        rows.append(["test, mean over seeds", *(s and _percent(s.mean) for s in seeds)])
    return rows


def best(found: Best, of: Experiment) -> None:
    so_far = "" if found.final else f" so far, at {counted(of)} trials"
    say(f"Best of {of.name} ({of.id}){so_far}: trial {found.trial}", "bold")
    say(found.verdict, "yellow" if found.warning else "")
    say()
    header, sides = ["", "best"], [(found.params, found.score, found.test)]
    if defaults := found.defaults:
        header.append("defaults")
        sides.append((defaults.params, defaults.score, defaults.test))  # type: ignore[arg-type]
    params, scores, tests = map(list, zip(*sides, strict=True))
    names = dict.fromkeys(name for side in params for name in side)
    varied = [n for n in names if n in of.space or params[0].get(n) != params[-1].get(n)]
    table(
        header,
        [
            [found.objective.metric, *scores],
            *_test_rows(tests, found.selection == "oracle"),
            *([name, *(side.get(name) for side in params)] for name in varied),
        ],
    )
    say()
    fixed = {n: v for n, v in found.params.items() if n not in varied and v not in (None, "")}
    untested = of.dataset and of.state == "completed" and not found.test
    test = "none, since the test rows have no labels" if untested else None
    fields({"test accuracy": test} | _evidence(found) | {"held fixed": fixed})
    if isinstance(found, Overall):
        _ranking("ranking", found.ranking)
        _ranking("not comparable", found.not_compared)


def _evidence(found: Best) -> dict[str, object]:
    confirmed, second = found.confirmation, found.runner_up
    if second and found.defaults and second.trial == found.defaults.trial:
        second = None
    edges = ", ".join(f"{name} ({end} end)" for name, end in found.at_edge.items())
    return {
        "selection": f"{found.selection}. {found.splits}".rstrip(". "),
        "confirmed": _estimate(confirmed),
        "failed seeds": (confirmed and confirmed.failed_seeds) or None,
        "over the defaults": _estimate(confirmed and confirmed.versus_defaults, "+.3g"),
        "over the runner-up": second
        and _estimate(confirmed and confirmed.versus_runner_up, "+.3g"),
        "test over seeds": found.test and _estimate(found.test.over_seeds, ".1%"),
        "runner-up": second and f"trial {second.trial}, at {cell(second.score)}",
        "tied trials": some(found.ties),
        "at the edge": edges and f"{edges}: a wider range may do better",
        "Pareto front": some(found.pareto or []),
        **found.notes,
    }


def _ranking(title: str, ranked: list[Ranked]) -> None:
    if ranked:
        say()
        table(
            [title, "name", "trainer", "score", "selection", "data"],
            ([r.experiment, r.name, r.trainer, r.score, r.selection, r.data] for r in ranked),
        )
