"""Runs of imported checkpoints, which may have no settings, corpus, tokens or epochs."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    with op.batch_alter_table("studies") as studies:
        studies.alter_column("preset", existing_type=sa.Text(), nullable=True)
        studies.alter_column("corpus", existing_type=sa.Text(), nullable=True)
        studies.add_column(sa.Column("key", sa.Text(), nullable=True))
        studies.create_unique_constraint("uq_studies_key", ["key"])
    with op.batch_alter_table("runs") as runs:
        runs.alter_column("settings", existing_type=sa.JSON(), nullable=True)
        runs.add_column(sa.Column("model", sa.JSON(), nullable=True))
        runs.add_column(sa.Column("clock", sa.Text(), nullable=False, server_default="step"))
        runs.add_column(sa.Column("open", sa.Boolean(), nullable=False, server_default=sa.false()))
        runs.add_column(sa.Column("notes", sa.JSON(), nullable=False, server_default="{}"))
        runs.add_column(sa.Column("sweep", sa.Boolean(), nullable=True))
    with op.batch_alter_table("checkpoints") as checkpoints:
        checkpoints.alter_column("tokens", existing_type=sa.BigInteger(), nullable=True)
        checkpoints.alter_column("epoch", existing_type=sa.Double(), nullable=True)
        checkpoints.add_column(sa.Column("source", sa.Text(), nullable=True))
