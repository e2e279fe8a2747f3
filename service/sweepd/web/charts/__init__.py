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
    of_trainer: bool
    """It shows the parameters of one trainer at a time."""


def offered(record: ExperimentRecord) -> dict[str, Offer]:
    """Those that mean something for this experiment, in the order of the page."""
    resolved = record.resolved
    spaces = [candidate.space for candidate in resolved.candidates]
    stepped = resolved.steps > 1 or any("epochs" in space for space in spaces)
    widest = max(map(len, spaces))
    every = [
        ("history", "History", search.history, True),
        ("trainers", "Trainers", search.trainers, len(spaces) > 1),
        ("curves", "Learning curves", search.curves, stepped),
        ("importance", "Parameter importance", parameters.importances, widest > 1),
        ("parallel", "Parallel coordinates", parameters.parallel, widest > 1),
        ("slices", "Slices", parameters.slices, widest),
        ("tasks", "Scores by task", model.tasks, len(resolved.tasks) > 1),
        ("pareto", "Pareto front", search.pareto, len(resolved.objectives) > 1),
        ("embedding", "Embedding", model.embedding, resolved.family != "standalone"),
    ]
    return {
        name: Offer(title, draw, draw.__module__ == parameters.__name__)
        for name, title, draw, applies in every
        if applies
    }
