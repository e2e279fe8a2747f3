"""The parts that all charts share. Plotly reads labels as HTML, so each goes through `plain`."""

import html
from collections.abc import Sequence
from typing import Any, NamedTuple

from sweepd_spaces.metrics import Metric

Json = dict[str, Any]

# Each shows on both the light and the dark background.
BLUE, GREY, GOLD, RED, GREEN = "#4685e3", "#8e97a5", "#d98a0b", "#e0524a", "#1f9668"
PALETTE = (BLUE, GOLD, GREEN, RED, "#9a70dc", "#a87850", "#d568b0", GREY, "#9aa520", "#1aa6b7")


class Chart(NamedTuple):
    figures: list[Json]
    note: str = ""
    """Shown as text under the title."""


WAITING = Chart([], "No trial has ended with a score.")


def plain(text: object, length: int = 60) -> str:
    whole = str(text)
    return html.escape(whole if len(whole) <= length else whole[: length - 1] + "…", quote=False)


def axis(title: str, **more: Any) -> Json:
    return {"title": {"text": plain(title), "standoff": 10}, **more}


def score_axis(metric: Metric) -> Json:
    return axis(metric.label, **({"tickformat": ".2~%"} if metric.percent else {}))


def counting_axis(title: str, highest: int) -> Json:
    return axis(title, tickformat=",d", **({"dtick": 1} if highest < 8 else {}))


def named_ticks(ticks: Sequence[tuple[float, object]], length: int = 24) -> Json:
    """Names at numbered places, so that Plotly never takes one for a number or a date."""
    return {
        "tickvals": [place for place, _ in ticks],
        "ticktext": [plain(name, length) for _, name in ticks],
        "ticklabeloverflow": "allow",
    }


def trace(name: object, x: Sequence[Any], y: Sequence[Any], mode: str, **more: Any) -> Json:
    hover = "text" if "hovertext" in more else "skip"
    return {"name": plain(name), "x": x, "y": y, "mode": mode, "hoverinfo": hover, **more}


def figure(traces: Sequence[Json], x: Json, y: Json, height: int = 340, **layout: Any) -> Json:
    return {
        "data": [one for one in traces if one["x"]],
        "layout": {"xaxis": x, "yaxis": y, "height": height, **layout},
    }
