"""What a run lacks, the seed that its files name, and results that are measured again."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("runs", sa.Column("left_out", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("runs", sa.Column("named_seed", sa.BigInteger()))
    op.add_column(
        "results", sa.Column("doubted", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("results", sa.Column("former_subject", sa.Text()))
    op.create_index("ix_results_former_subject", "results", ["former_subject"])
    op.alter_column("jobs", "claim", new_column_name="lease")
    op.drop_index("ix_jobs_status_lane_turn", "jobs")
    op.alter_column("jobs", "turn", new_column_name="priority")
    op.create_index("ix_jobs_status_lane_priority", "jobs", ["status", "lane", "priority"])

    # Causal models' measures have been corrected, so findings on them are compared afresh.
    runs = sa.table("runs", sa.column("study"), sa.column("model", sa.JSON()))
    findings = sa.table("findings", *map(sa.column, ("study", "other_study", "results_seen")))
    causal = sa.select(runs.c.study).where(runs.c.model["family"].as_string() == "causal")
    affected = findings.c.study.in_(causal) | findings.c.other_study.in_(causal)
    op.execute(findings.update().where(affected).values(results_seen=-1))
