"""How the search went: its history, its learning curves, and its Pareto front."""

from collections.abc import Sequence
from itertools import combinations, cycle

from sweepd.records import ExperimentRecord, TrialRecord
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
    plain,
    score_axis,
    trace,
)
from sweepd.web.charts.survey import Survey, by_number
from sweepd.web.wording import Measure, kind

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
    connection, key, last = survey.connection, survey.record.id, survey.total - 1
    setters = record_setters(connection, key, RECORDS)
    reruns = trials.confirmations(connection, key)
    shown = survey.sample(DOTS, [trial.number for trial in (*setters, *reruns)])
    broken = [trial for trial in shown if trial.state in ("failed", "diverged")]
    if not any(trial.state in ("completed", "stopped") for trial in shown):
        return WAITING
    line = {"color": BLUE, "width": 1.5, "shape": "hv"}
    traces = [_staircase("highest so far", setters, survey.measure.metric, last, line=line)]
    if survey.record.resolved.objectives[0].goal == "minimize":
        traces[0]["name"] = "lowest so far"
    if shown[0].role == "defaults" and shown[0].state == "completed":
        level, line = [survey.score(shown[0])] * 2, {"color": GREY, "width": 1, "dash": "dash"}
        traces.append(trace("defaults", [0, last], level, "lines", line=line))
    traces += survey.scatter(shown, by_number, survey.score)
    cross = {"color": RED, "symbol": "x-thin-open", "size": 7}
    traces.append(
        survey.dots("failed or diverged", broken, by_number, lambda _: 0, cross, yaxis="y2")
    )
    y = score_axis(survey.measure) | {"domain": [0.07 if broken else 0, 1]}
    rug = {"domain": [0, 0.06], "visible": False, "fixedrange": True}
    x = counting_axis("trial", last) | ({"anchor": "y2"} if broken else {})
    note = "Each trial's own score. Click one to open it." + survey.thinned(DOTS)
    return Chart([figure(traces, x, y, 380, yaxis2=rug)], note)


def curves(survey: Survey) -> Chart:
    record, best = survey.record, survey.best
    most = max(3, min(CURVES, CURVE_STEPS_READ // record.resolved.steps))
    start = max(0, survey.total - most)
    found = events.curves(survey.connection, record.id, range(start, survey.total))
    named = {0: "defaults"} if record.resolved.candidates[0].runs_defaults else {}
    named |= {best.trial: "best"} if best else {}
    for number in named:
        found |= events.curves(survey.connection, record.id, range(number, number + 1))
    if not found:
        return Chart([], "No trial has reported a step yet.")
    groups: dict[str, list[int]] = {name: [] for name in _CURVE_STYLES}
    for number, trial in trials.numbered(survey.connection, record.id, found).items():
        style = _CURVE_KINDS.get(kind(trial), kind(trial))
        groups[named.get(number, style if style in groups else "did not finish")].append(number)
    metrics = [survey.measure.metric]
    if "loss" not in metrics and any("loss" in steps[0] for steps in found.values()):
        metrics.append("loss")
    x, figures = counting_axis("step", max(map(len, found.values()))), []
    for measure in (Measure.of(record, metric) for metric in metrics):
        traces = [
            _curves(name, {number: found[number] for number in numbers}, measure)
            for name, numbers in groups.items()
        ]
        figures.append(figure(traces, x, score_axis(measure)))
    note = f" The latest {most} trials are shown, with the best and the defaults." if start else ""
    return Chart(figures, "A trial's score is that of its best step." + note)


def _curves(name: str, found: dict[int, list[dict[str, float]]], measure: Measure) -> Json:
    """One trace for all of them, with a gap after each."""
    points: list[tuple[float | None, float | None, int]] = []
    for number, steps in found.items():
        kept = steps[:: -(len(steps) // CURVE_POINTS + 1)][::-1]
        points += [(step["step"], step.get(measure.metric), number) for step in kept]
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
        hovertext=[f"trial {n}, step {x or 0:g}<br>{measure.show(y)}" for x, y, n in points],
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
        axes = [score_axis(Measure.of(survey.record, o.metric)) for o in (across, up)]
        for drawn, objective in zip(axes, (across, up), strict=True):
            drawn["title"]["text"] += f" ({objective.goal})"
        figures.append(figure(traces, axes[0], axes[1], 380))
    note = f"On the front, which no other completed trial beats: {len(survey.best.pareto):,}."
    return Chart(figures, note + survey.thinned(DOTS))


def race(connection: Connection, records: Sequence[ExperimentRecord]) -> Chart:
    """Several experiments whose scores can be compared, by their best so far."""
    measure, traces = Measure.of(records[0]), []
    lasts = [sum(record.counts.values()) - 1 for record in records]
    for record, last, colour in zip(records, lasts, cycle(PALETTE)):
        setters = record_setters(connection, record.id, RECORDS)
        name, line = f"{record.name[:40]} ({record.id})", {"color": colour, "shape": "hv"}
        steps = _staircase(name, setters, measure.metric, last, line=line, hovertext=plain(name))
        traces.append(steps | {"mode": "lines+markers", "marker": {"size": 5}})
    if not any(steps["x"] for steps in traces):
        return WAITING
    drawn = figure(traces, counting_axis("trial", max(lasts)), score_axis(measure))
    return Chart([drawn], "The best single trial so far, before any confirmation.")
