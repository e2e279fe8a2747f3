"""How the search went: its history, its learning curves, and its Pareto front."""

from collections.abc import Sequence
from itertools import combinations, cycle

from sweepd.records import ExperimentRecord, TrialRecord
from sweepd.results import formatting
from sweepd.store import events, trials
from sweepd.store.browsing import record_setters
from sweepd.store.database import Connection
from sweepd.web.charts.figure import (
    BLUE,
    GOLD,
    GREEN,
    GREY,
    PALETTE,
    RED,
    WAITING,
    Chart,
    Json,
    counting_axis,
    figure,
    named_ticks,
    plain,
    score_axis,
    trace,
)
from sweepd.web.charts.survey import Survey, by_number
from sweepd.web.wording import kind
from sweepd_spaces.metrics import Metric

DOTS = 1000
RECORDS = 300
CURVES, CURVE_POINTS, CURVE_STEPS_READ = 60, 200, 10_000

_CURVE_STYLES: dict[str, Json] = {
    "stopped early": {"color": GREY, "width": 1, "dash": "dot"},
    "confirmation run": {"color": GREEN, "width": 1, "dash": "dash"},
    "completed": {"color": BLUE, "width": 1.2},
    "running": {"color": PALETTE[-1], "width": 2},
    "did not finish": {"color": RED, "width": 1, "dash": "dot"},
    "defaults": {"color": PALETTE[4], "width": 2},
    "best": {"color": GOLD, "width": 3},
}
_CURVE_KINDS = {"stopped": "stopped early", "confirmation": "confirmation run", "queued": "running"}


def _staircase(
    name: str, setters: Sequence[TrialRecord], metric: str, end: int, **more: object
) -> Json:
    scores = [trial.metrics[metric] for trial in setters]
    numbers = [trial.number for trial in setters]
    return trace(name, numbers and [*numbers, end], scores + scores[-1:], "lines", **more)


def history(survey: Survey) -> Chart:
    connection, key, last = survey.connection, survey.record.id, survey.record.size - 1
    setters = record_setters(connection, key, RECORDS)
    reruns = trials.confirmations(connection, key)
    shown = survey.sample(DOTS, [trial.number for trial in (*setters, *reruns)])
    if not any(trial.state in ("completed", "stopped") for trial in shown):
        return WAITING
    name = "lowest so far" if survey.metric.goal == "minimize" else "highest so far"
    line = {"color": GREY if survey.several else BLUE, "width": 1.5, "shape": "hv"}
    traces = [_staircase(name, setters, survey.metric.name, last, line=line)]
    defaults = [t for t in shown if t.role == "defaults" and t.state == "completed"]
    if defaults and not survey.several:
        level, line = [survey.score(defaults[-1])] * 2, {"color": GREY, "width": 1, "dash": "dash"}
        traces.append(trace("defaults", [0, last], level, "lines", line=line))
    traces += survey.scatter(shown, by_number, survey.score)
    drawn = figure(traces, counting_axis("trial", last), score_axis(survey.metric), 380)
    note = "Each trial's own score. Click one to open it." + survey.thinned(DOTS)
    return Chart([survey.with_failures(drawn, shown, by_number)], note)


def trainers(survey: Survey) -> Chart:
    if survey.best is None:
        return WAITING
    shown = survey.searched(DOTS)
    names = [one.trainer for one in survey.best.by_trainer] + [trial.trainer for trial in shown]
    rows = {name: row for row, name in enumerate(dict.fromkeys(names))}

    def height(trial: TrialRecord) -> float:
        """Spread within its row, so that equal scores do not hide each other."""
        return rows[trial.trainer] + (trial.number * 0.618 % 1 - 0.5) / 2

    defaults = [t for t in shown if t.role == "defaults" and t.state == "completed"]
    ring = {"color": GREY, "symbol": "square-open", "size": 14}
    traces = [survey.dots("defaults", defaults, survey.score, height, ring)]
    traces += survey.scatter(shown, survey.score, height)
    y = named_ticks([(row, name) for name, row in rows.items()])
    y["range"] = [len(rows) - 0.5, -0.5]
    drawn = figure(traces, score_axis(survey.metric), y, 90 + 44 * len(rows), showlegend=False)
    note = "All trainers are scored alike. A square marks a trainer's defaults."
    return Chart([drawn], note + survey.thinned(DOTS))


def curves(survey: Survey) -> Chart:
    record, best = survey.record, survey.best
    most = max(3, min(CURVES, CURVE_STEPS_READ // record.resolved.steps))
    start = max(0, record.size - most)
    found = events.curves(survey.connection, record.id, range(start, record.size))
    named = {trial.number: "defaults" for trial in trials.defaults(survey.connection, record.id)}
    named |= {best.trial: "best"} if best else {}
    for number in named:
        found |= events.curves(survey.connection, record.id, range(number, number + 1))
    if not found:
        return Chart([], "No trial has reported a step yet.")
    groups: dict[str, list[int]] = {name: [] for name in _CURVE_STYLES}
    for number, trial in trials.numbered(survey.connection, record.id, found).items():
        style = _CURVE_KINDS.get(kind(trial), kind(trial))
        groups[named.get(number, style if style in groups else "did not finish")].append(number)
    metrics = [survey.metric.name]
    if "loss" not in metrics and any("loss" in steps[0] for steps in found.values()):
        metrics.append("loss")
    x, figures = counting_axis("step", max(map(len, found.values()))), []
    for metric in map(record.resolved.metric, metrics):
        traces = [
            _curves(name, {number: found[number] for number in numbers}, metric)
            for name, numbers in groups.items()
        ]
        figures.append(figure(traces, x, score_axis(metric)))
    note = f" The latest {most} trials are shown, with the best and the defaults." if start else ""
    return Chart(figures, "A trial's score is that of its best step." + note)


def _curves(name: str, found: dict[int, list[dict[str, float]]], metric: Metric) -> Json:
    """One trace for all of them, with a gap after each."""
    points: list[tuple[float | None, float | None, int]] = []
    for number, steps in found.items():
        kept = steps[:: -(len(steps) // CURVE_POINTS + 1)][::-1]
        points += [(step["step"], step.get(metric.name), number) for step in kept]
        points.append((None, None, number))
    # A trial that ended on its first step has no line, so each end gets a dot.
    ends = [4 * (after[0] is None) for after in points[1:]] + [0]
    return trace(
        name,
        [x for x, _, _ in points],
        [y for _, y, _ in points],
        "lines+markers",
        line=_CURVE_STYLES[name],
        marker={"size": ends, "line": {"width": 0}, "opacity": 1},
        customdata=[number for _, _, number in points],
        hovertext=[
            f"trial {n}, step {x or 0:g}<br>{formatting.score(metric, y)}" for x, y, n in points
        ],
    )


def pareto(survey: Survey) -> Chart:
    if survey.best is None or survey.best.pareto is None:
        return WAITING
    front = set(survey.best.pareto[:: len(survey.best.pareto) // DOTS + 1])
    shown = [t for t in survey.searched(DOTS, list(front)) if t.state == "completed"]
    objectives, figures = survey.record.resolved.objectives, []
    for up, across in combinations(objectives, 2):
        x, y = (lambda t, m=o.metric: t.metrics[m] for o in (across, up))
        edge = sorted((trial for trial in shown if trial.number in front), key=x)
        ring = {"color": GREEN, "symbol": "circle-open", "size": 13, "line": {"width": 2}}
        traces = [survey.dots("on the front", edge, x, y, ring), *survey.scatter(shown, x, y)]
        axes = [score_axis(survey.record.resolved.metric(o.metric)) for o in (across, up)]
        for drawn, objective in zip(axes, (across, up), strict=True):
            drawn["title"]["text"] += f" ({objective.goal})"
        figures.append(figure(traces, axes[0], axes[1], 380))
    note = f"On the front, which no other completed trial beats: {len(survey.best.pareto):,}."
    return Chart(figures, note + survey.thinned(DOTS))


def race(connection: Connection, records: Sequence[ExperimentRecord]) -> Chart:
    """Several experiments whose scores can be compared, by their best so far."""
    metric, traces = records[0].resolved.metric(), []
    lasts = [record.size - 1 for record in records]
    for record, last, colour in zip(records, lasts, cycle(PALETTE)):
        setters = record_setters(connection, record.id, RECORDS)
        name, line = f"{record.name[:40]} ({record.id})", {"color": colour, "shape": "hv"}
        steps = _staircase(name, setters, metric.name, last, line=line, hovertext=plain(name))
        traces.append(steps | {"mode": "lines+markers", "marker": {"size": 5}})
    if not any(steps["x"] for steps in traces):
        return WAITING
    drawn = figure(traces, counting_axis("trial", max(lasts)), score_axis(metric))
    return Chart([drawn], "The best single trial so far, before any confirmation.")
