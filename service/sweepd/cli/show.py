"""Experiments and their trials, for people to read."""

import io
from collections.abc import Iterator
from typing import Any

from sweepd.cli.output import cell, fields, note, say, some, table, when, write
from sweepd.cli.progress import counted
from sweepd.cli.show_best import best as best
from sweepd.results.formatting import duration, score
from sweepd.views import (
    Best,
    Curve,
    DryRun,
    Experiment,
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
            "your caps": found.caps.model_dump(exclude_none=True),
            "nodes": cluster and f"{len(cluster.nodes)}{', autoscaling' * cluster.autoscaling}",
            "resources": cluster and str(cluster.total()),
            **{
                f"GPU {gpu.index} of {gpu.node}": f"not used: {gpu.problem}"
                if gpu.problem
                else " ".join(filter(None, (gpu.name, gpu.type and f"(type {gpu.type})"))) or "used"
                for gpu in (cluster.gpus if cluster else ())
            },
            "Ray dashboard": cluster and cluster.dashboard and f"{url}/ray/",
        }
    )


def _score(found: Experiment) -> str | None:
    return None if found.score is None else score(found.metrics[0], found.score)


def experiments(found: list[Experiment]) -> None:
    columns: dict[str, list[object]] = {
        "id": [e.id for e in found],
        "name": [e.name for e in found],
        "state": [e.state for e in found],
        "trials": list(map(counted, found)),
        "score": list(map(_score, found)),
        "selection": [e.selection for e in found],
        "created": [when(e.created) for e in found],
    }
    if any(e.submitted_by != "owner" for e in found):
        columns["by"] = [e.submitted_by for e in found]
    if any(e.tags for e in found):
        columns["tags"] = [some(e.tags) for e in found]
    table(list(columns), zip(*columns.values(), strict=True))


def _resolution(found: Resolution) -> dict[str, object]:
    return {
        "selection": found.selection,
        "warning": found.warning,
        "splits": found.splits,
        "rows": found.sizes and found.sizes.model_dump(exclude={"select_classes"}),
        "tasks": some(found.tasks),
        "trainers": some([c.trainer for c in found.candidates]) if found.candidates[1:] else None,
        "defaults outside the space": found.outside_space,
        "objectives": ", ".join(f"{o.goal} {o.metric}" for o in found.objectives),
        "budget": found.budget.model_dump(exclude_none=True),
        "each trial": {name: amount for name, amount in found.resources.items() if amount},
        "device": found.device_note,
        "configurations": found.points,
        "inherited trials": found.warm_start_trials or None,
    }


def experiment(found: Experiment) -> None:
    progress, left = found.progress, found.progress.seconds_left
    say(f"{found.name} ({found.id})", "bold")
    summary = {
        "state": found.state + (f": {found.reason}" if found.reason else ""),
        "trainer": found.trainer,
        "tags": some(found.tags),
        "data": found.spec.get("data"),
        "trials": f"{counted(found)} ({cell({s: n for s, n in progress.trials.items() if n})})",
        "ran for": duration(progress.seconds),
        "time left": duration(left) if left and not found.reason else None,
        "best score": _score(found),
        "results": found.results if found.results > 1 else None,
        "submitted": f"{when(found.created)} by {found.submitted_by}",
    }
    fields(summary | _resolution(found))


def dry_run(found: DryRun) -> None:
    fields(_resolution(found))
    for candidate in found.candidates:
        say()
        # Among several trainers, what each holds fixed would bury what is searched.
        names = candidate.space if found.candidates[1:] else candidate.defaults | candidate.space
        table(
            [candidate.trainer if found.candidates[1:] else "parameter", "default", "searched"],
            ([name, candidate.defaults.get(name), candidate.space.get(name)] for name in names),
        )
    if found.space:
        say()
        table(
            ["sample", *found.space],
            ([i, *map(sample.get, found.space)] for i, sample in enumerate(found.samples)),
        )


def trials(found: list[Trial], of: Experiment) -> None:
    metrics = [metric for metric in of.metrics if metric.name != "seconds"]
    # A trainer may try settings of its own that lie outside its space.
    varied = {c.trainer: dict.fromkeys(c.space) for c in of.candidates}
    defaults = {c.trainer: c.defaults for c in of.candidates}
    for one in found:
        usual = defaults[one.trainer]
        varied[one.trainer] |= {n: None for n, v in one.params.items() if v != usual.get(n, v)}
    several = len(varied) > 1

    def row(trial: Trial) -> Iterator[object]:
        yield from (trial.number, trial.state)
        yield from (score(metric, trial.metrics.get(metric.name)) for metric in metrics)
        names = varied[trial.trainer]
        if several:
            yield from (trial.trainer, {n: v for n, v in trial.params.items() if n in names})
        else:
            yield from map(trial.params.get, names)
        yield from (trial.steps, duration(trial.seconds))
        role = "defaults" if trial.role == "defaults" else None
        yield trial.reason or (role if trial.confirms is None else f"re-runs {trial.confirms}")

    middle = ["trainer", "parameters"] if several else varied[of.candidates[0].trainer]
    header = ["trial", "state", *(m.name for m in metrics), *middle, "steps", "time", "note"]
    table(header, (list(row(trial)) for trial in found))


def trial(found: Trial, url: str | None) -> None:
    """`url` is the server's, if it serves Ray's dashboard."""
    times = {"started": when(found.started), "finished": when(found.finished)}
    ids = ("node_id", "actor_id", "log")
    worker = {name: value for name, value in found.worker.items() if name not in ids}
    links = {f"its {name}": url and url + path for name, path in found.dashboard_paths().items()}
    fields(dict(found) | times | {"worker": worker} | links)


def curves(found: list[Curve]) -> None:
    if not found:
        note("There are no curves: only trials of several steps have them.")
        return
    names = dict.fromkeys(["step", *(name for c in found for step in c.steps for name in step)])
    table(
        ["trial", *names],
        ([curve.trial, *map(step.get, names)] for curve in found for step in curve.steps),
    )
