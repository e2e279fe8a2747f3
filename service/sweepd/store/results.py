"""Queries on results. There is none that changes one."""

from sweepd.records import ExperimentRecord, Result
from sweepd.store.database import Connection
from sweepd.store.tables import experiments
from sweepd.store.tables import results as table


def insert(connection: Connection, experiment: str, result: Result) -> None:
    row = {"experiment": experiment, "number": result.number}
    connection.execute(table.insert(), row | {"result": result.model_dump(mode="json")})


def get(connection: Connection, experiment: str, number: int) -> Result | None:
    query = table.select().where(table.c.experiment == experiment, table.c.number == number)
    row = connection.execute(query).first()
    return Result.model_validate(row.result) if row else None


def latest(connection: Connection, experiment: ExperimentRecord) -> Result | None:
    return get(connection, experiment.id, experiment.results) if experiment.results else None


def labelled(connection: Connection) -> dict[str, Result]:
    """By experiment, each latest result that rests on target labels."""
    latest = (experiments.c.id == table.c.experiment) & (experiments.c.results == table.c.number)
    query = table.select().join(experiments, latest)
    rows = connection.execute(query.where(table.c.result["labels"].as_integer() > 0))
    return {row.experiment: Result.model_validate(row.result) for row in rows}
