"""How far an experiment's running trials have come, for its time left."""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.add_column(
        "experiments", sa.Column("partial_trials", sa.Double(), nullable=False, server_default="0")
    )
