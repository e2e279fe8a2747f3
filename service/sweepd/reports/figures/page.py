"""What the figures share. Plotly reads its labels as HTML, so users' text is escaped."""

from html import escape
from itertools import cycle
from typing import Any

import plotly.graph_objects as go
from plotly.colors import qualitative

from sweepd.views import Experiment


def plain(text: object) -> str:
    return escape(str(text), quote=False)


def colours(names: list[Any]) -> dict[Any, str]:
    palette = qualitative.D3 if len(names) <= len(qualitative.D3) else qualitative.Dark24
    return dict(zip(names, cycle(palette), strict=False))


def page(figure: go.Figure, title: str, caption: str, made_from: list[Experiment]) -> str:
    figure.update_layout(template="simple_white", font_size=13, margin={"t": 40})
    config = {"displaylogo": False, "toImageButtonOptions": {"format": "svg"}}
    plot = figure.to_html(config=config, include_plotlyjs=True, full_html=False)
    keys = ", ".join(experiment.id for experiment in made_from)
    first = made_from[0].spec
    settings = first["data"] | first.get("params", {})
    keys += ". The first has " + ", ".join(f"{name}: {value}" for name, value in settings.items())
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        f"<title>{plain(title)}</title>\n"
        '<body style="font-family: system-ui, sans-serif; max-width: 72rem; margin: 2rem auto">\n'
        f"<h2>{plain(title)}</h2>\n<p>{plain(caption)}</p>\n{plot}\n"
        f"<p><small>Experiments: {plain(keys)}</small></p>\n</body>\n</html>\n"
    )
