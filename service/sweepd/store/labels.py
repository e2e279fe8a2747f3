"""Queries on the labels that users give."""

from collections.abc import Collection

from sweepd.records import LabelRecord
from sweepd.store.database import Connection
from sweepd.store.tables import labels as table


def find(connection: Connection, experiment: str) -> list[LabelRecord]:
    """In the order of the data set's rows."""
    query = table.select().where(table.c.experiment == experiment).order_by(table.c.position)
    return [LabelRecord(row.position, row.task, row.label) for row in connection.execute(query)]


def replace(connection: Connection, experiment: str, labels: Collection[LabelRecord]) -> None:
    connection.execute(table.delete().where(table.c.experiment == experiment))
    if labels:
        rows = [label._asdict() | {"experiment": experiment} for label in labels]
        connection.execute(table.insert(), rows)
