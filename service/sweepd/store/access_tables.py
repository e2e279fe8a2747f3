"""The tables of who may do what. A change here needs a migration."""

import sqlalchemy as sa

from sweepd.store.tables import Moment, metadata

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("digest", sa.String, nullable=False, unique=True),
    sa.Column("access", sa.String, nullable=False),
    sa.Column("created", Moment, nullable=False),
    sa.Column("revoked", Moment),
)
