"""The schema of the first release."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = None

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Time = sa.DateTime(timezone=True)
_REFUSAL = "The activity log cannot be changed."


def upgrade() -> None:
    op.create_table(
        "activity",
        sa.Column("id", Serial, nullable=False),
        sa.Column("time", Time, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("study", sa.Text),
        sa.Column("subject", sa.Text),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("before", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_activity"),
    )
    op.create_index("ix_activity_study", "activity", ["study"])
    op.create_index("ix_activity_subject", "activity", ["subject"])
    op.create_table(
        "axes",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("entry", sa.JSON, nullable=False),
        sa.Column("definition", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_axes"),
        sa.UniqueConstraint("name", "version", name="uq_axes_name_version"),
    )
    op.create_table(
        "blob_writes",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("time", Time, nullable=False),
        sa.Column("writes", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_blob_writes"),
    )
    op.create_table(
        "corpora",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("generated", sa.Boolean, nullable=False),
        sa.Column("selected", sa.Boolean, nullable=False),
        sa.Column("licence", sa.Text),
        sa.Column("parts", sa.JSON),
        sa.Column("source", sa.JSON),
        sa.PrimaryKeyConstraint("id", name="pk_corpora"),
    )
    op.create_table(
        "installation",
        sa.Column("id", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_installation"),
    )
    op.create_table(
        "login_attempts",
        sa.Column("id", Serial, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("time", Time, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_login_attempts"),
    )
    op.create_index("ix_login_attempts_time", "login_attempts", ["time"])
    op.create_table(
        "signatures",
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("measure", sa.Text, nullable=False),
        sa.Column("definition", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_signatures"),
    )
    op.create_table(
        "users",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("handle", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("password", sa.Text, nullable=False),
        sa.Column("disabled", sa.Boolean, nullable=False),
        sa.Column("created_at", Time, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_users"),
        sa.UniqueConstraint("handle", name="uq_users_handle"),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("queues", sa.JSON, nullable=False),
        sa.Column("device", sa.Text, nullable=False),
        sa.Column("threads", sa.Integer, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("stopping", sa.Boolean, nullable=False),
        sa.Column("seen_at", Time, nullable=False),
        sa.Column("expires_at", Time, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_workers"),
    )
    op.create_table(
        "credentials",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("user", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("secret", sa.Text, nullable=False),
        sa.Column("created_at", Time, nullable=False),
        sa.Column("used_at", Time, nullable=False),
        sa.Column("expires_at", Time),
        sa.ForeignKeyConstraint(["user"], ["users.id"], name="fk_credentials_user"),
        sa.PrimaryKeyConstraint("id", name="pk_credentials"),
        sa.UniqueConstraint("secret", name="uq_credentials_secret"),
    )
    op.create_index("ix_credentials_user", "credentials", ["user"])
    op.create_table(
        "invitations",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("secret", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("user", sa.Text),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("expires_at", Time, nullable=False),
        sa.ForeignKeyConstraint(["user"], ["users.id"], name="fk_invitations_user"),
        sa.PrimaryKeyConstraint("id", name="pk_invitations"),
        sa.UniqueConstraint("secret", name="uq_invitations_secret"),
    )
    op.create_table(
        "results",
        sa.Column("id", Serial, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("signature", sa.Text, nullable=False),
        sa.Column("missing", sa.JSON, nullable=False),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.Column("created_at", Time, nullable=False),
        sa.ForeignKeyConstraint(["signature"], ["signatures.digest"], name="fk_results_signature"),
        sa.PrimaryKeyConstraint("id", name="pk_results"),
        sa.UniqueConstraint("subject", "signature", name="uq_results_subject_signature"),
    )
    op.create_table(
        "studies",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("created_at", Time, nullable=False),
        sa.Column("preset", sa.Text),
        sa.Column("corpus", sa.Text),
        sa.Column("key", sa.Text),
        sa.Column("axis", sa.JSON, nullable=False),
        sa.Column("templates", sa.JSON, nullable=False),
        sa.Column("sentences", sa.JSON),
        sa.Column("provenance", sa.JSON, nullable=False),
        sa.Column("bundle", sa.Text),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("tags", sa.JSON, server_default="[]", nullable=False),
        sa.Column("notes", sa.Text, server_default="", nullable=False),
        sa.Column("archived", sa.Boolean, server_default=sa.false(), nullable=False),
        sa.Column("version", sa.Integer, server_default="1", nullable=False),
        sa.Column("deleted_at", Time),
        sa.Column("translation", sa.JSON),
        sa.Column("challenge", sa.Text),
        sa.Column("guards", sa.JSON),
        sa.ForeignKeyConstraint(["corpus"], ["corpora.id"], name="fk_studies_corpus"),
        sa.PrimaryKeyConstraint("id", name="pk_studies"),
        sa.UniqueConstraint("bundle", name="uq_studies_bundle"),
        sa.UniqueConstraint("key", name="uq_studies_key"),
    )
    op.create_index("ix_studies_created_at", "studies", ["created_at"])
    op.create_table(
        "arrays",
        sa.Column("result", Serial, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("labels", sa.JSON, nullable=False),
        sa.Column("dtype", sa.Text, nullable=False),
        sa.Column("shape", sa.JSON, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(["result"], ["results.id"], name="fk_arrays_result"),
        sa.PrimaryKeyConstraint("result", "name", name="pk_arrays"),
    )
    op.create_table(
        "details",
        sa.Column("result", Serial, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(["result"], ["results.id"], name="fk_details_result"),
        sa.PrimaryKeyConstraint("result", name="pk_details"),
    )
    op.create_table(
        "findings",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("study", sa.Text, nullable=False),
        sa.Column("other_study", sa.Text),
        sa.Column("place", sa.JSON, nullable=False),
        sa.Column("claim", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("reviewer", sa.Text),
        sa.Column("reviewed_at", Time),
        sa.Column("drawing", sa.JSON, nullable=False),
        sa.Column("results", sa.JSON, nullable=False),
        sa.Column("results_seen", sa.BigInteger, nullable=False),
        sa.Column("superseded", sa.Text),
        sa.Column("replaces", sa.Text),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("created_at", Time, nullable=False),
        sa.Column("updated_at", Time, nullable=False),
        sa.ForeignKeyConstraint(["other_study"], ["studies.id"], name="fk_findings_other_study"),
        sa.ForeignKeyConstraint(["replaces"], ["findings.id"], name="fk_findings_replaces"),
        sa.ForeignKeyConstraint(["study"], ["studies.id"], name="fk_findings_study"),
        sa.PrimaryKeyConstraint("id", name="pk_findings"),
    )
    op.create_index("ix_findings_study", "findings", ["study"])
    op.create_table(
        "runs",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("study", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("seed", sa.BigInteger, nullable=False),
        sa.Column("arm", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("settings", sa.JSON),
        sa.Column("model", sa.JSON),
        sa.Column("clock", sa.Text, server_default="step", nullable=False),
        sa.Column("open", sa.Boolean, server_default=sa.false(), nullable=False),
        sa.Column("notes", sa.JSON, server_default="{}", nullable=False),
        sa.Column("sweep", sa.Boolean),
        sa.Column("timetable", sa.JSON),
        sa.Column("hardware", sa.Text),
        sa.Column("texts", sa.Text),
        sa.Column("error", sa.JSON),
        sa.Column("system", sa.JSON),
        sa.Column("fork", sa.JSON),
        sa.ForeignKeyConstraint(["study"], ["studies.id"], name="fk_runs_study"),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
    )
    op.create_index("ix_runs_study", "runs", ["study"])
    op.create_table(
        "scalars",
        sa.Column("result", Serial, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("k", sa.Integer, nullable=False),
        sa.Column("value", sa.Double),
        sa.Column("low", sa.Double),
        sa.Column("high", sa.Double),
        sa.Column("reason", sa.Text),
        sa.ForeignKeyConstraint(["result"], ["results.id"], name="fk_scalars_result"),
        sa.PrimaryKeyConstraint("result", "name", "k", name="pk_scalars"),
    )
    op.create_table(
        "study_axes",
        sa.Column("study", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("entry", sa.JSON, nullable=False),
        sa.Column("axis", sa.JSON, nullable=False),
        sa.Column("templates", sa.JSON, nullable=False),
        sa.Column("sentences", sa.JSON),
        sa.ForeignKeyConstraint(["study"], ["studies.id"], name="fk_study_axes_study"),
        sa.PrimaryKeyConstraint("study", "key", name="pk_study_axes"),
    )
    op.create_table(
        "checkpoints",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("run", sa.Text, nullable=False),
        sa.Column("step", sa.BigInteger, nullable=False),
        sa.Column("tokens", sa.BigInteger),
        sa.Column("epoch", sa.Double),
        sa.Column("source", sa.Text),
        sa.Column("tensor_hash", sa.Text, nullable=False),
        sa.Column("weights", sa.Text),
        sa.Column("train_loss", sa.Double),
        sa.Column("learning_rate", sa.Double),
        sa.ForeignKeyConstraint(["run"], ["runs.id"], name="fk_checkpoints_run"),
        sa.PrimaryKeyConstraint("id", name="pk_checkpoints"),
        sa.UniqueConstraint("run", "step", name="uq_checkpoints_run_step"),
    )
    op.create_table(
        "threads",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("study", sa.Text, nullable=False),
        sa.Column("place", sa.JSON, nullable=False),
        sa.Column("about", sa.Text, nullable=False),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("finding", sa.Text),
        sa.Column("resolved_by", sa.Text),
        sa.Column("updated_at", Time, nullable=False),
        sa.ForeignKeyConstraint(["finding"], ["findings.id"], name="fk_threads_finding"),
        sa.ForeignKeyConstraint(["study"], ["studies.id"], name="fk_threads_study"),
        sa.PrimaryKeyConstraint("id", name="pk_threads"),
        sa.UniqueConstraint("finding", name="uq_threads_finding"),
    )
    op.create_index("ix_threads_study", "threads", ["study"])
    op.create_table(
        "traces",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("run", sa.Text, nullable=False),
        sa.Column("word", sa.Text, nullable=False),
        sa.Column("axis", sa.Text, nullable=False),
        sa.Column("start", sa.BigInteger, nullable=False),
        sa.Column("end", sa.BigInteger, nullable=False),
        sa.Column("attribution", sa.JSON),
        sa.Column("ranking", sa.LargeBinary),
        sa.ForeignKeyConstraint(["run"], ["runs.id"], name="fk_traces_run"),
        sa.PrimaryKeyConstraint("id", name="pk_traces"),
    )
    op.create_index("ix_traces_run", "traces", ["run"])
    op.create_table(
        "comments",
        sa.Column("id", Serial, nullable=False),
        sa.Column("thread", sa.Text, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("created_at", Time, nullable=False),
        sa.Column("edited_at", Time),
        sa.ForeignKeyConstraint(["thread"], ["threads.id"], name="fk_comments_thread"),
        sa.PrimaryKeyConstraint("id", name="pk_comments"),
    )
    op.create_index("ix_comments_thread", "comments", ["thread"])
    op.create_table(
        "debiased",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("checkpoint", sa.Text, nullable=False),
        sa.Column("eraser", sa.Text, nullable=False),
        sa.Column("k", sa.Integer, nullable=False),
        sa.Column("file", sa.Text),
        sa.ForeignKeyConstraint(["checkpoint"], ["checkpoints.id"], name="fk_debiased_checkpoint"),
        sa.PrimaryKeyConstraint("id", name="pk_debiased"),
    )
    op.create_table(
        "inquiries",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("checkpoint", sa.Text, nullable=False),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("answer", sa.JSON),
        sa.ForeignKeyConstraint(["checkpoint"], ["checkpoints.id"], name="fk_inquiries_checkpoint"),
        sa.PrimaryKeyConstraint("id", name="pk_inquiries"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("run", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("checkpoint", sa.Text),
        sa.Column("measure", sa.Text),
        sa.Column("axis", sa.Text),
        sa.Column("queue", sa.Text, nullable=False),
        sa.Column("required", sa.Boolean, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("lane", sa.Text, server_default="", nullable=False),
        sa.Column("turn", sa.Integer, server_default="1", nullable=False),
        sa.Column("crashes", sa.Integer, server_default="0", nullable=False),
        sa.Column("losses", sa.Integer, server_default="0", nullable=False),
        sa.Column("claim", sa.Text),
        sa.Column("worker", sa.Text),
        sa.Column("stage", sa.Text),
        sa.Column("done", sa.BigInteger, nullable=False),
        sa.Column("total", sa.BigInteger),
        sa.Column("unit", sa.Text),
        sa.Column("rate", sa.Double),
        sa.Column("error", sa.JSON),
        sa.Column("created_at", Time, nullable=False),
        sa.Column("started_at", Time),
        sa.Column("finished_at", Time),
        sa.ForeignKeyConstraint(["checkpoint"], ["checkpoints.id"], name="fk_jobs_checkpoint"),
        sa.ForeignKeyConstraint(["run"], ["runs.id"], name="fk_jobs_run"),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
    )
    op.create_index("ix_jobs_run", "jobs", ["run"])
    op.create_index("ix_jobs_status_created_at", "jobs", ["status", "created_at"])
    op.create_index("ix_jobs_status_lane_turn", "jobs", ["status", "lane", "turn"])
    op.create_table(
        "reads",
        sa.Column("user", sa.Text, nullable=False),
        sa.Column("thread", sa.Text, nullable=False),
        sa.Column("comment", sa.BigInteger, nullable=False),
        sa.ForeignKeyConstraint(["thread"], ["threads.id"], name="fk_reads_thread"),
        sa.PrimaryKeyConstraint("user", "thread", name="pk_reads"),
    )
    op.create_table(
        "job_log",
        sa.Column("id", Serial, nullable=False),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("time", Time, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="fk_job_log_job"),
        sa.PrimaryKeyConstraint("id", name="pk_job_log"),
    )
    op.create_index("ix_job_log_job", "job_log", ["job"])
    _make_activity_append_only()


def _make_activity_append_only() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN RAISE EXCEPTION '{_REFUSAL}'; END $$"
        )
        op.execute(
            "CREATE TRIGGER activity_is_fixed BEFORE UPDATE OR DELETE OR TRUNCATE ON activity "
            "EXECUTE FUNCTION refuse_change()"
        )
        return
    for change in ("UPDATE", "DELETE"):
        op.execute(
            f"CREATE TRIGGER activity_refuses_{change.lower()} BEFORE {change} ON activity "
            f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
        )
