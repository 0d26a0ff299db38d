"""Axes with their versions, several to a study; rules; and debiased checkpoints."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("studies", sa.Column("guards", sa.JSON()))
    op.add_column("jobs", sa.Column("axis", sa.Text()))
    op.create_table(
        "axes",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("entry", sa.JSON(), nullable=False),
        sa.Column("definition", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_axes"),
        sa.UniqueConstraint("name", "version", name="uq_axes_name_version"),
    )
    op.create_table(
        "study_axes",
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("entry", sa.JSON(), nullable=False),
        sa.Column("axis", sa.JSON(), nullable=False),
        sa.Column("templates", sa.JSON(), nullable=False),
        sa.Column("sentences", sa.JSON()),
        sa.PrimaryKeyConstraint("study", "key", name="pk_study_axes"),
        sa.ForeignKeyConstraint(["study"], ["studies.id"], name="fk_study_axes_study"),
    )
    op.create_table(
        "debiased",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("checkpoint", sa.Text(), nullable=False),
        sa.Column("eraser", sa.Text(), nullable=False),
        sa.Column("k", sa.Integer(), nullable=False),
        sa.Column("file", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_debiased"),
        sa.ForeignKeyConstraint(["checkpoint"], ["checkpoints.id"], name="fk_debiased_checkpoint"),
    )
