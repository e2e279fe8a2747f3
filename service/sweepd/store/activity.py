"""One query that tells which of many experiments have changed."""

from collections.abc import Collection

import sqlalchemy as sa

from sweepd.store.database import Connection
from sweepd.store.tables import events, experiments


def versions(connection: Connection, keys: Collection[str]) -> dict[str, object]:
    """For each experiment, a value that changes with its events, state or trials."""
    latest = sa.select(sa.func.max(events.c.id)).where(events.c.experiment == experiments.c.id)
    query = sa.select(
        experiments.c.id,
        experiments.c.state,
        sa.cast(experiments.c.counts, sa.Text),
        latest.scalar_subquery(),
    )
    return {row.id: row for row in connection.execute(query.where(experiments.c.id.in_(keys)))}
