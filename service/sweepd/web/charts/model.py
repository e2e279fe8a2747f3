"""The best model: its score on each task, and how it lays out the test rows."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle

from sweepd.errors import SweepdError
from sweepd.records import ENDED
from sweepd.results import formatting
from sweepd.results.ranking import load
from sweepd.views import Best, Embedding
from sweepd.web.charts.figure import (
    BLUE,
    GREEN,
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
from sweepd.web.wording import baseline
from sweepd_spaces.declaration import mean_metric
from sweepd_spaces.metrics import METRICS

TASKS = 40
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "star")


def tasks(survey: Survey) -> Chart:
    if (best := survey.best) is None:
        return WAITING
    resolved = survey.record.resolved
    if best.test:
        label = "test accuracy" + " (oracle)" * bool(best.warning)
        metric, scores = METRICS["accuracy"].model_copy(update={"label": label}), _tested(best)
        note = "Of the served model, on the test rows."
    else:
        metric = resolved.metric(mean_metric(resolved.selection, resolved.metrics[0]))
        scores = _selected(survey, best)
        note = "The scores that made the choice. There is no test score to show."
    names = [task for task in resolved.tasks if task in scores["best"]]
    if len(names) > TASKS:
        note += f" Of {len(names):,} tasks, these are the {TASKS} worst."
        names.sort(key=scores["best"].__getitem__, reverse=metric.goal == "minimize")
        del names[TASKS:]
    bars = []
    for (name, by_task), colour in zip(scores.items(), (BLUE, GREY, GREEN), strict=False):
        values = [by_task.get(task) for task in names]
        bar = trace(name, values, list(range(len(values))), "", type="bar", orientation="h")
        labels = {"text": [formatting.score(metric, v) for v in values], "textposition": "outside"}
        bars.append(bar | labels | {"marker": {"color": colour}, "cliponaxis": False})
    y = named_ticks(list(enumerate(names)), 40) | {"autorange": "reversed", "showgrid": False}
    height = 110 + (12 + 17 * len(bars)) * len(names)
    return Chart([figure(bars, score_axis(metric), y, height, margin={"r": 48})], note)


def _tested(best: Best) -> dict[str, Mapping[str, float]]:
    """The served model's, the defaults' if they differ, and the best baseline's."""
    tests = {"best": best.test}
    if best.defaults and best.defaults.trial != best.trial:
        tests["defaults"] = best.defaults.test
    if baselines := [(each.test.accuracy, i) for i, each in enumerate(best.baselines) if each.test]:
        strongest = best.baselines[max(baselines)[1]]
        tests[f"best baseline: {baseline(strongest.trainer)}"] = strongest.test
    return {name: test.per_task for name, test in tests.items() if test}


def _selected(survey: Survey, best: Best) -> dict[str, Mapping[str, float]]:
    ranking = load(survey.connection, survey.record)
    entries = {"best": ranking.entries[0]}
    if best.defaults and best.defaults.trial != best.trial and best.defaults.score is not None:
        entries["defaults"] = ranking.defaults[best.trainer]
    return {
        name: {
            key.removeprefix("task:"): score
            for key, score in entry.model_trial.metrics.items()
            if key.startswith("task:")
        }
        for name, entry in entries.items()
    }


def embedding(survey: Survey) -> Chart | Callable[[], Chart]:
    if not (survey.record.results or survey.record.state in ENDED):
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
