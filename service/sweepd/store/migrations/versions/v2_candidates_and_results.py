"""Candidates, trials' roles, reason codes, and results that are written once."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    for column in (
        sa.Column("ending", sa.JSON()),
        sa.Column("results", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("max_share", sa.Double()),
        sa.Column("extension_key", sa.String()),
    ):
        op.add_column("experiments", column)
    for column in (
        sa.Column("trainer", sa.String(), nullable=False, server_default=""),
        sa.Column("role", sa.String(), nullable=False, server_default="search"),
        sa.Column("guided", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("code_version", sa.String()),
        sa.Column("tiebreak", sa.String(), nullable=False, server_default=""),
        sa.Column("worker", sa.JSON(), nullable=False, server_default="{}"),
    ):
        op.add_column("trials", column)
    op.drop_index("trials_by_rank", "trials")
    ranked = ["experiment", "state", "confirms", "cost", "tiebreak", "number"]
    op.create_index("trials_by_rank", "trials", ranked)
    op.create_index("trials_by_role", "trials", ["experiment", "role"])
    op.create_table(
        "results",
        sa.Column("experiment", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("result", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("experiment", "number"),
    )
    op.drop_column("experiments", "tests")
