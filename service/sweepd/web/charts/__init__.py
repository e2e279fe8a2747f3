"""The charts of an experiment, as the JSON that Plotly draws."""

from collections.abc import Callable
from typing import NamedTuple

from sweepd.records import ExperimentRecord
from sweepd.web.charts import model, parameters, search
from sweepd.web.charts.figure import Chart
from sweepd.web.charts.survey import Survey

__all__ = ["Survey", "offered"]


class Offer(NamedTuple):
    title: str
    draw: Callable[[Survey], Chart | Callable[[], Chart]]


def offered(record: ExperimentRecord) -> dict[str, Offer]:
    """Those that mean something for this experiment, in the order of the page."""
    resolved = record.resolved
    stepped = resolved.steps > 1 or "epochs" in resolved.space
    every = [
        ("history", "History", search.history, True),
        ("curves", "Learning curves", search.curves, stepped),
        ("importance", "Parameter importance", parameters.importances, len(resolved.space) > 1),
        ("parallel", "Parallel coordinates", parameters.parallel, len(resolved.space) > 1),
        ("slices", "Slices", parameters.slices, resolved.space),
        ("tasks", "Scores by task", model.tasks, len(resolved.tasks) > 1),
        ("pareto", "Pareto front", search.pareto, len(resolved.objectives) > 1),
        ("embedding", "Embedding", model.embedding, record.dataset),
    ]
    return {name: Offer(title, draw) for name, title, draw, applies in every if applies}
