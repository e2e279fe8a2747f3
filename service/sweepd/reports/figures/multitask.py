"""Figures 4 and 5 of Zhou et al., Neural Networks, 2023."""

from collections import defaultdict
from statistics import fmean, stdev
from typing import Any

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from sweepd.client import Client
from sweepd.client.batch import Batch
from sweepd.client.experiments import read_spec
from sweepd.reports.figures.page import colours, page, plain
from sweepd.views import Experiment

TEMPERATURES = [tenths / 10 for tenths in range(1, 10)]


def temperature(batch: Batch, data: dict[str, Any], params: dict[str, Any], seeds: int) -> str:
    """Validation accuracy at each temperature of the contrastive loss."""
    spec = {
        "name": "temperature",
        "trainer": "epi-conmtl",
        "data": data,
        "params": params,
        "space": {"temperature": {"choices": TEMPERATURES}},
        "stopping": {"rule": "none"},
        "confirm": {"seeds": 0},
    }
    experiments = batch.complete(
        [read_spec(spec | {"search": {"sampler": "grid", "seed": seed}}) for seed in range(seeds)]
    )
    runs = defaultdict(list)
    for trial in (trial for e in experiments for trial in batch.client.trials(e)):
        runs[float(trial.params["temperature"] or 0)].append(trial)
    x = sorted(t for t, trials in runs.items() if all(r.state == "completed" for r in trials))
    lines = {f"task:{task}": task for task in experiments[0].tasks} | {"val_accuracy": "mean"}
    figure = go.Figure()
    for metric, colour in (colours(list(lines)) | {"val_accuracy": "black"}).items():
        scores = [[trial.metrics[metric] for trial in runs[value]] for value in x]
        figure.add_scatter(
            x=x,
            y=list(map(fmean, scores)),
            error_y={"array": list(map(stdev, scores)), "thickness": 1} if seeds > 1 else None,
            mode="lines+markers",
            line={"color": colour, "width": 3 if metric == "val_accuracy" else 1.5},
            name=plain(lines[metric]),
        )
    figure.update_xaxes(title="Temperature of the contrastive loss", dtick=0.1)
    figure.update_yaxes(title="Validation accuracy", tickformat=".1~%")
    caption = f"The mean and standard deviation over {seeds} seeds." if seeds > 1 else "One seed."
    caption += " Each run is scored at its best epoch; none is stopped early."
    if lost := sorted(set(runs) - set(x)):
        caption += f" Left out, since a run failed or diverged: {', '.join(map(str, lost))}."
    title = f"Epi-ConMTL's temperature on {data['dataset']}"
    return page(figure.update_layout(height=520), title, caption, experiments)


def trained(batch: Batch, data: dict[str, Any], params: dict[str, Any]) -> Experiment:
    spec = {"name": "tsne", "trainer": "epi-conmtl", "data": data, "params": params}
    return batch.complete([read_spec(spec | {"budget": {"trials": 1}})])[0]


def tsne(client: Client, experiment: Experiment) -> str:
    """Test rows as the best model represents them, coloured by task and by class."""
    points = client.embedding(experiment)
    name, classes = points.classes()
    panels: dict[str, list[Any]] = {"Task": points.task, name.capitalize(): classes}
    figure = make_subplots(1, 2, subplot_titles=[f"By {title.lower()}" for title in panels])
    for column, (title, groups) in enumerate(panels.items(), 1):
        for name, colour in colours(sorted(set(groups))).items():
            rows = [row for row, group in enumerate(groups) if group == name]
            figure.add_scatter(
                x=[points.x[row] for row in rows],
                y=[points.y[row] for row in rows],
                mode="markers",
                marker={"color": colour, "size": 6, "opacity": 0.75},
                name=plain(name),
                hoverinfo="name",
                legendgroup=title,
                legendgrouptitle_text=title,
                row=1,
                col=column,
            )
    bare = {"showticklabels": False, "ticks": "", "mirror": True}
    figure.update_xaxes(**bare).update_yaxes(**bare)
    figure.update_layout(height=580, legend_groupclick="toggleitem")
    caption = (
        f"{len(points.x)} test rows. Features that the tasks share mix the colours on the left "
        f"and part them on the right. {experiment.warning or ''}"
    )
    title = f"t-SNE of {experiment.trainer}'s features on {experiment.dataset}"
    return page(figure, title, caption, [experiment])
