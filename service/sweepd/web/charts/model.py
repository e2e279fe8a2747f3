"""The best model: its score on each task, and how it lays out the test rows."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle

from sweepd.errors import SweepdError
from sweepd.records import ENDED
from sweepd.results.ranking import load
from sweepd.views import Embedding
from sweepd.web.charts.figure import (
    BLUE,
    GREY,
    PALETTE,
    WAITING,
    Chart,
    Json,
    figure,
    named_ticks,
    plain,
    score_axis,
    trace,
)
from sweepd.web.charts.survey import Survey
from sweepd.web.wording import Measure
from sweepd_spaces.declaration import mean_metric
from sweepd_spaces.metrics import METRICS

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "star")


def tasks(survey: Survey) -> Chart:
    if (best := survey.best) is None:
        return WAITING
    resolved = survey.record.resolved
    scores: dict[str, Mapping[str, float]] = {}
    if best.test:
        measure = Measure(
            "", "test accuracy" + " (oracle)" * bool(best.warning), True, METRICS["accuracy"]
        )
        note = "Of the served model, on the test rows."
        scores["best"] = best.test.per_task
        if best.defaults and best.defaults.test:
            scores["defaults"] = best.defaults.test.per_task
    else:
        measure = Measure.of(survey.record, mean_metric(resolved.selection, resolved.metrics[0]))
        note = "The scores that made the choice. There is no test score to show."
        ranking = load(survey.connection, survey.record)
        for name, candidate in (
            ("best", ranking.entries[0]),
            ("defaults", ranking.defaults.get(best.trainer)),
        ):
            if candidate and candidate.values:
                metrics = candidate.model_trial.metrics
                scores[name] = {
                    task: metrics[f"task:{task}"]
                    for task in resolved.tasks
                    if f"task:{task}" in metrics
                }
    if best.defaults and best.defaults.trial == best.trial:
        scores = {"best, which is the defaults": scores["best"]}
    bars = []
    for (name, by_task), colour in zip(scores.items(), (BLUE, GREY), strict=False):
        values = [by_task.get(task) for task in resolved.tasks]
        bar = trace(name, values, list(range(len(values))), "", type="bar", orientation="h")
        labels = {"text": list(map(measure.show, values)), "textposition": "outside"}
        bars.append(bar | labels | {"marker": {"color": colour}, "cliponaxis": False})
    y = named_ticks(list(enumerate(resolved.tasks)), 40) | {
        "autorange": "reversed",
        "showgrid": False,
    }
    height = 110 + 46 * len(resolved.tasks)
    return Chart([figure(bars, score_axis(measure), y, height, margin={"r": 48})], note)


def embedding(survey: Survey) -> Chart | Callable[[], Chart]:
    if survey.record.state not in ENDED:
        return Chart([], "Drawn when the experiment ends.")

    def embed() -> Chart:
        try:
            found = survey.service.models.embedding(survey.record.id)
        except SweepdError as error:
            return Chart([], f"There is no picture: {error}.")
        note = "Test rows as the best model represents them, laid flat by t-SNE"
        title, classes = found.classes()
        if len(set(found.task)) == 1:
            whose = f"; these are of {found.task[0]}" * (len(survey.record.resolved.tasks) > 1)
            return Chart([_cloud(found, classes, title)], f"{note}{whose}.")
        clouds = [_cloud(found, classes, title), _cloud(found, found.task, "task")]
        return Chart(clouds, f"{note}.")

    return embed


def _cloud(found: Embedding, groups: Sequence[int | float | str], title: str) -> Json:
    traces = []
    marks = cycle((colour, symbol) for symbol in _SYMBOLS for colour in PALETTE)
    names = sorted(set(groups), key=lambda name: (isinstance(name, str), name))
    for name, (colour, symbol) in zip(names, marks, strict=False):
        rows = [i for i, group in enumerate(groups) if group == name]
        traces.append(
            trace(
                name,
                [found.x[i] for i in rows],
                [found.y[i] for i in rows],
                "markers",
                marker={"color": colour, "symbol": symbol, "size": 5, "opacity": 0.8},
                hovertext=[f"{plain(found.task[i])}<br>{plain(found.label[i])}" for i in rows],
            )
        )
    legend = {"title": {"text": title}, "orientation": "v", "x": 1, "y": 1, "yanchor": "top"}
    legend["itemsizing"] = "constant"
    hidden, margin = {"visible": False}, dict.fromkeys("lbt", 12)
    return figure(
        traces,
        hidden,
        hidden | {"scaleanchor": "x"},
        420,
        legend=legend,
        showlegend=True,
        margin=margin,
    )
