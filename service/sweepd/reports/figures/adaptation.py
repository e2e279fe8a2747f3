"""Figures 1 and 2 of Zhang, Li and Ogunbona, arXiv 1803.09208."""

from itertools import product
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from sweepd.client.batch import Batch
from sweepd.client.experiments import read_spec
from sweepd.data.benchmarks.built_in import two_gaussians
from sweepd.errors import Invalid
from sweepd.reports.figures.page import colours, page
from sweepd.views import Experiment

NAMES = {"arrls": "ARRLS", "mtuda-rls": "mtUDA-RLS", "nearest-neighbor": "No adaptation"}
GAMMAS = ("gamma_m", "gamma_a", "gamma_i", "gamma_d")
GAMMA_VALUES = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000]
GRID_POINTS = 160


def boundaries(batch: Batch, params: dict[str, Any]) -> str:
    """Where each model puts the target's classes, found by asking it about a grid of points."""
    panels = list(product(("linear", "gaussian"), ("arrls", "mtuda-rls")))
    experiments = batch.complete(
        [
            read_spec(
                {
                    "name": f"boundaries-{trainer}-{kernel}",
                    "trainer": trainer,
                    "data": {"dataset": "two-gaussians"},
                    "params": {"preprocess": "none"} | params | {"kernel": kernel},
                    "budget": {"trials": 1},
                }
            )
            for kernel, trainer in panels
        ]
    )
    titles = [
        f"{NAMES[trainer]}, {kernel.replace('g', 'G')} kernel: {_tested(batch, experiment):.1%}"
        for (kernel, trainer), experiment in zip(panels, experiments, strict=True)
    ]
    figure = make_subplots(2, 2, subplot_titles=titles, vertical_spacing=0.1)
    side, colour = np.linspace(-3, 4, GRID_POINTS), colours([0, 1])
    grid = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)
    for panel, experiment in enumerate(experiments):
        place = {"row": panel // 2 + 1, "col": panel % 2 + 1}
        regions = np.array(batch.client.predict(experiment, grid).predictions, np.uint8)
        figure.add_heatmap(
            x=side,
            y=side,
            z=regions.reshape(GRID_POINTS, GRID_POINTS),
            zmin=0,
            zmax=1,
            zsmooth="best",
            colorscale=list(colour.items()),
            opacity=0.15,
            showscale=False,
            hoverinfo="skip",
            **place,
        )
        for block, label in product(two_gaussians(), colour):
            assert block.labels
            x, y = block.x[block.labels.codes == label].T
            symbol = "circle" if block.domain == "target" else "x-thin-open"
            name = f"{block.domain}, class {label}"
            figure.add_scatter(
                x=x,
                y=y,
                mode="markers",
                marker={"color": colour[label], "symbol": symbol, "size": 5},
                name=name,
                legendgroup=name,
                showlegend=panel == 0,
                **place,
            )
    figure.update_xaxes(range=side[[0, -1]]).update_yaxes(range=side[[0, -1]])
    caption = (
        "The shade is the class that a model gives to a target row there, and the percentage is "
        "its accuracy on the target. ARRLS learns one classifier for both domains; mtUDA-RLS "
        "learns one for each. Neither sees a target label."
    )
    title = "Decision boundaries on two Gaussians"
    return page(figure.update_layout(height=820), title, caption, experiments)


def sensitivity(batch: Batch, data: dict[str, Any], params: dict[str, Any]) -> str:
    """Target accuracy as each gamma moves alone."""
    common = {"data": data, "selection": "oracle"}
    sweeps: list[dict[str, Any]] = [
        {
            "name": f"sensitivity-{gamma}",
            "trainer": "mtuda-rls",
            "params": {name: value for name, value in params.items() if name != gamma},
            "space": {gamma: {"choices": GAMMA_VALUES}},
            "search": {"sampler": "grid"},
        }
        for gamma in GAMMAS
    ]
    baselines: list[dict[str, Any]] = [
        {
            "name": f"sensitivity-{trainer}",
            "trainer": trainer,
            "params": {name: params[name] for name in ("preprocess", "backbone") if name in params},
            "budget": {"trials": 1},
        }
        for trainer in ("arrls", "nearest-neighbor")
    ]
    experiments = batch.complete([read_spec(common | spec) for spec in (*sweeps, *baselines)])
    levels = {e.trainer: _tested(batch, e) for e in experiments[len(GAMMAS) :]}
    figure = make_subplots(2, 2, shared_yaxes="all", vertical_spacing=0.14)
    colour = colours(["mtuda-rls", *levels])
    for panel, (gamma, experiment) in enumerate(zip(GAMMAS, experiments, strict=False)):
        place = {"row": panel // 2 + 1, "col": panel % 2 + 1}
        trials = batch.client.trials(experiment)
        points = dict(sorted((t.params[gamma], t.metrics.get("oracle_accuracy")) for t in trials))
        lines = {"mtuda-rls": list(points.values())}
        lines |= {trainer: [level] * len(points) for trainer, level in levels.items()}
        for trainer, accuracies in lines.items():
            flat = trainer in levels
            line = go.Scatter(
                x=list(points),
                y=accuracies,
                mode="lines" if flat else "lines+markers",
                line={"color": colour[trainer], "dash": "dash" if flat else "solid"},
                name=NAMES[trainer],
                legendgroup=trainer,
                showlegend=panel == 0,
            )
            figure.add_trace(line, **place)
        default = experiment.defaults[gamma]
        figure.update_xaxes(title=f"{gamma} (default {default:g})", type="log", dtick=1, **place)
    figure.update_yaxes(tickformat=".1~%", showticklabels=True)
    figure.update_yaxes(title="Target accuracy", col=1)
    pair = f"{data['source']} → " if "source" in data else ""
    title = f"Parameter sensitivity on {data['dataset']}: {pair}{', '.join(experiments[0].tasks)}"
    caption = (
        "Each parameter moves alone; the dashed baselines use their defaults. Every point is "
        "scored with the target's labels (oracle), so the peak of a curve overstates what tuning "
        "without them would reach."
    )
    return page(figure.update_layout(height=760), title, caption, experiments)


def _tested(batch: Batch, experiment: Experiment) -> float:
    if (test := batch.client.best(experiment).test) is None:
        raise Invalid(f"{experiment.dataset} has no target labels to draw accuracy from")
    return test.accuracy
