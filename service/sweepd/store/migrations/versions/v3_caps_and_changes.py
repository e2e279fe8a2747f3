"""Caps on tokens, and the record of who changed what."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("max_priority", sa.Double()))
    op.add_column("tokens", sa.Column("max_share", sa.Double()))
    op.add_column("experiments", sa.Column("max_priority", sa.Double()))
    op.create_table(
        "changes",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("user", sa.String(), nullable=False, index=True),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False, index=True),
        sa.Column("details", sa.JSON(), nullable=False),
    )
