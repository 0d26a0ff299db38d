"""Translation studies: their systems, their translations and typed sentences."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("studies", sa.Column("translation", sa.JSON(), nullable=True))
    op.add_column("studies", sa.Column("challenge", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("system", sa.JSON(), nullable=True))
    op.create_table(
        "details",
        sa.Column("result", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["result"], ["results.id"], name="fk_details_result"),
        sa.PrimaryKeyConstraint("result", name="pk_details"),
    )
    op.create_table(
        "inquiries",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("checkpoint", sa.Text(), nullable=False),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.Column("answer", sa.JSON(), nullable=True),
        sa.ForeignKeyConstraint(["checkpoint"], ["checkpoints.id"], name="fk_inquiries_checkpoint"),
        sa.PrimaryKeyConstraint("id", name="pk_inquiries"),
    )
