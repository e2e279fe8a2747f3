"""One page of an experiment's trials, sorted by the database."""

from typing import NamedTuple

from sweepd.records import ExperimentRecord, TrialRecord, TrialState
from sweepd.results import ranking
from sweepd.store.browsing import Order, sorted_page
from sweepd.store.database import Connection
from sweepd.store.trials import confirmations
from sweepd.web.wording import Measure
from sweepd_spaces import Choices, ValueOrRange

ROWS = 50


class Column(NamedTuple):
    label: str
    order: Order | None
    descending: bool = False
    """The direction of the first click."""


class TrialTable(NamedTuple):
    columns: dict[str, Column]
    measures: list[Measure]
    rows: list[TrialRecord]
    sort: str
    reverse: bool
    descending: bool
    """Of the values as they are shown."""
    state: TrialState | None
    paging: tuple[int, int, int]
    confirmations: int
    """How many of the completed trials are confirmation runs."""


def build(
    connection: Connection,
    record: ExperimentRecord,
    sort: str | None,
    reverse: bool,
    state: TrialState | None,
    page: int,
) -> TrialTable:
    measures = [Measure.of(record, objective.metric) for objective in record.resolved.objectives]
    columns = _columns(record, measures)
    if sort not in columns or columns[sort].order is None:
        sort = "score"
    _, order, first = columns[sort]
    assert order is not None
    descending = first != reverse
    # A cost is turned already, so that the best is the least.
    downward = reverse if sort == "score" else descending
    ranked = [entry.trial.number for entry in ranking.load(connection, record).entries]
    offset = (page - 1) * ROWS
    rows = sorted_page(connection, record.id, order, downward, state, ROWS, offset, ranked)
    total = record.counts.get(state, 0) if state else sum(record.counts.values())
    reruns = sum(run.state == "completed" for run in confirmations(connection, record.id))
    return TrialTable(
        columns, measures, rows, sort, reverse, descending, state, (page, ROWS, total), reruns
    )


def _columns(record: ExperimentRecord, measures: list[Measure]) -> dict[str, Column]:
    resolved = record.resolved
    columns = {"number": Column("Trial", Order("number")), "state": Column("State", Order("state"))}
    for measure, objective in zip(measures, resolved.objectives, strict=True):
        # A task's name is its user's text, which not every database can quote in a JSON path.
        order = Order("metrics", measure.metric) if measure.metric.isidentifier() else None
        key = f"metrics.{measure.metric}"
        if measure is measures[0]:
            key, order = "score", Order("cost")
        columns[key] = Column(measure.label, order, objective.goal == "maximize")
    for name, dimension in resolved.space.items():
        values = [config.get(name, 0) for config in resolved.candidates[0].first]
        if isinstance(dimension, Choices):
            values += dimension.choices
        elif isinstance(dimension, ValueOrRange):
            values.append(dimension.value)
        numeric = not any(isinstance(value, str | bool) for value in values)
        columns[f"params.{name}"] = Column(name, Order("params", name, numeric))
    return columns | {"seconds": Column("Time", Order("seconds"), True)}
