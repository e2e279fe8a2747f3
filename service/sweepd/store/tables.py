"""The tables. A change here needs a migration."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC, on databases with and without time zones."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def _owner(**options: Any) -> sa.Column[str]:
    key = sa.ForeignKey("experiments.id", ondelete="CASCADE")
    return sa.Column("experiment", sa.String, key, nullable=False, **options)


metadata = sa.MetaData()

experiments = sa.Table(
    "experiments",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("name", sa.String, nullable=False),
    sa.Column("trainer", sa.String, nullable=False),
    sa.Column("dataset", sa.String, index=True),
    sa.Column("spec", sa.JSON, nullable=False),
    sa.Column("resolved", sa.JSON, nullable=False),
    sa.Column("budget", sa.JSON, nullable=False),
    sa.Column("state", sa.String, nullable=False, index=True),
    sa.Column("reason", sa.Text),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("counts", sa.JSON, nullable=False),
    sa.Column("seconds_used", sa.Double, nullable=False),
    sa.Column("partial_trials", sa.Double, nullable=False, server_default="0"),
    sa.Column("score", sa.Double),
    sa.Column("ending", sa.JSON),
    sa.Column("results", sa.Integer, nullable=False, server_default="0"),
    sa.Column("max_share", sa.Double),
    sa.Column("max_priority", sa.Double),
    sa.Column("extension_key", sa.String),
    sa.Column("submitted_by", sa.String, nullable=False),
    sa.Column("idempotency_key", sa.String),
    sa.Column("created", Moment, nullable=False, index=True),
    sa.Column("finished", Moment),
    sa.UniqueConstraint("submitted_by", "idempotency_key", name="one_experiment_a_key"),
)

trials = sa.Table(
    "trials",
    metadata,
    _owner(primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("trainer", sa.String, nullable=False, server_default=""),
    sa.Column("role", sa.String, nullable=False, server_default="search"),
    sa.Column("guided", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("code_version", sa.String),
    sa.Column("params", sa.JSON, nullable=False),
    sa.Column("seed", sa.BigInteger, nullable=False),
    sa.Column("confirms", sa.Integer),
    sa.Column("state", sa.String, nullable=False),
    sa.Column("metrics", sa.JSON, nullable=False),
    sa.Column("cost", sa.Double),
    sa.Column("tiebreak", sa.String, nullable=False, server_default=""),
    sa.Column("worker", sa.JSON, nullable=False, server_default="{}"),
    sa.Column("steps", sa.Integer, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("reason", sa.Text),
    sa.Column("notes", sa.JSON, nullable=False),
    sa.Column("started", Moment),
    sa.Column("finished", Moment),
    sa.Column("log", sa.Text, nullable=False, server_default=""),
    sa.Index("trials_by_rank", "experiment", "state", "confirms", "cost", "tiebreak", "number"),
    sa.Index("trials_by_role", "experiment", "role"),
    sa.Index("trials_by_candidate", "experiment", "confirms"),
)

results = sa.Table(
    "results",
    metadata,
    _owner(primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("result", sa.JSON, nullable=False),
)

labels = sa.Table(
    "labels",
    metadata,
    _owner(primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("task", sa.Integer, nullable=False),
    sa.Column("label", sa.Integer, nullable=False),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    _owner(),
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("trial", sa.Integer),
    sa.Column("data", sa.JSON, nullable=False),
    sa.Index("events_in_order", "experiment", "id"),
    sa.Index("events_by_trial", "experiment", "kind", "trial"),
    sqlite_autoincrement=True,
)

home = sa.Table("home", metadata, sa.Column("id", sa.String, primary_key=True))
"""On PostgreSQL, one row: the home that holds the files to which the other rows refer."""
