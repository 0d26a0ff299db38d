"""Many workers: their leases, fair turns in a queue, and what the blob collector must know."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("lane", sa.Text(), nullable=False, server_default=""))
    for name, default in (("turn", "1"), ("crashes", "0"), ("losses", "0")):
        op.add_column("jobs", sa.Column(name, sa.Integer(), nullable=False, server_default=default))
    op.execute(
        "UPDATE jobs SET lane = CASE kind WHEN 'embeddings' THEN 'analysis-embeddings' "
        "ELSE queue END"
    )
    with op.batch_alter_table("jobs") as jobs:
        jobs.drop_column("starts")
    op.create_index("ix_jobs_status_lane_turn", "jobs", ["status", "lane", "turn"])

    op.drop_table("workers")  # heartbeats only; a job that names a missing worker is taken over
    op.create_table(
        "workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("queues", sa.JSON(), nullable=False),
        sa.Column("device", sa.Text(), nullable=False),
        sa.Column("threads", sa.Integer(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("stopping", sa.Boolean(), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_workers"),
    )
    op.create_table(
        "blob_writes",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("writes", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_blob_writes"),
    )
    op.create_table(
        "installation",
        sa.Column("id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_installation"),
    )
