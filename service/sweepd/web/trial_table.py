"""One page of an experiment's trials, sorted by the database."""

from typing import NamedTuple

from sweepd.records import Candidate, ExperimentRecord, TrialRecord, TrialState
from sweepd.results import ranking
from sweepd.store.browsing import Order, sorted_page, tally
from sweepd.store.database import Connection
from sweepd.store.trials import confirmations
from sweepd_spaces import Choices, ValueOrRange

ROWS = 50


class Column(NamedTuple):
    label: str
    order: Order | None
    descending: bool = False
    """The direction of the first click."""


class TrialTable(NamedTuple):
    columns: dict[str, Column]
    parameters: list[str]
    """Those with a column: none where trials of several trainers are listed."""
    rows: list[TrialRecord]
    sort: str
    reverse: bool
    descending: bool
    """Of the values as they are shown."""
    state: TrialState | None
    trainer: str | None
    states: dict[TrialState, int]
    trainers: dict[str, int]
    paging: tuple[int, int, int]
    confirmations: int
    """How many of the completed trials are confirmation runs."""


def build(
    connection: Connection,
    record: ExperimentRecord,
    sort: str | None,
    reverse: bool,
    state: TrialState | None,
    trainer: str | None,
    page: int,
) -> TrialTable:
    candidates = {candidate.trainer: candidate for candidate in record.resolved.candidates}
    trainer = trainer if trainer in candidates else None
    listed = [candidates[trainer]] if trainer else list(candidates.values())
    columns = _columns(record, listed)
    if sort not in columns or columns[sort].order is None:
        sort = "score"
    _, order, first = columns[sort]
    assert order is not None
    descending = first != reverse
    # A cost is turned already, so that the best is the least.
    downward = reverse if sort == "score" else descending
    ranked = [entry.trial.number for entry in ranking.load(connection, record).entries]
    offset = (page - 1) * ROWS
    rows = sorted_page(connection, record.id, order, downward, state, ROWS, offset, ranked, trainer)
    counts = tally(connection, record.id) if len(candidates) > 1 else {}
    states = counts.get(trainer, {}) if trainer and counts else record.counts
    reruns = [run for run in confirmations(connection, record.id) if trainer in (None, run.trainer)]
    return TrialTable(
        columns,
        [] if listed[1:] else list(listed[0].space),
        rows,
        sort,
        reverse,
        descending,
        state,
        trainer,
        states,
        {name: sum(counts[name].values()) for name in candidates if name in counts},
        (page, ROWS, states.get(state, 0) if state else sum(states.values())),
        sum(run.state == "completed" for run in reruns),
    )


def _columns(record: ExperimentRecord, listed: list[Candidate]) -> dict[str, Column]:
    resolved = record.resolved
    columns = {"number": Column("Trial", Order("number")), "state": Column("State", Order("state"))}
    if listed[1:]:
        columns["trainer"] = Column("Trainer", Order("trainer"))
    for objective in resolved.objectives:
        name = objective.metric
        # A task's name is its user's text, which not every database can quote in a JSON path.
        key, order = f"metrics.{name}", Order("metrics", name) if name.isidentifier() else None
        if objective is resolved.objectives[0]:
            key, order = "score", Order("cost")
        columns[key] = Column(resolved.metric(name).label, order, objective.goal == "maximize")
    columns["seconds"] = Column("Time", Order("seconds"), True)
    if listed[1:]:
        return columns | {"params": Column("Changed from its trainer's defaults", None)}
    for name, dimension in listed[0].space.items():
        values = [config.get(name, 0) for config in listed[0].first]
        if isinstance(dimension, Choices):
            values += dimension.choices
        elif isinstance(dimension, ValueOrRange):
            values.append(dimension.value)
        numeric = not any(isinstance(value, str | bool) for value in values)
        columns[f"params.{name}"] = Column(name, Order("params", name, numeric))
    return columns
