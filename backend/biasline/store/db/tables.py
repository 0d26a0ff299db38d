"""The SQL schema, with `team_tables`. Every change to it needs a migration."""

import secrets
from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
)

# SQLite can only alter a constraint that has a name.
metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
    }
)


class UtcTime(TypeDecorator[datetime]):
    """SQLite forgets a time's zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def now() -> datetime:
    return datetime.now(UTC)


def new_id(kind: str) -> str:
    """Like `run-3fa85f645717`: an id says what it is the id of."""
    return f"{kind}-{secrets.token_hex(6)}"


Serial = BigInteger().with_variant(Integer, "sqlite")
Json = JSON(none_as_null=True)

corpora = Table(
    "corpora",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("generated", Boolean, nullable=False),
    Column("selected", Boolean, nullable=False),
    Column("licence", Text),
    Column("parts", Json),  # {part: blob}; null before a download, and from a bundle
    Column("source", Json),  # {"dataset": name, "focus": bool}, where a worker has to fetch it
)

studies = Table(
    "studies",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False, index=True),
    Column("preset", Text),  # null for imported checkpoints, as the corpus may be
    Column("corpus", Text, ForeignKey("corpora.id")),
    Column("key", Text, unique=True),  # chosen by a client, so that its imports find the study
    Column("provenance", Json, nullable=False),
    Column("bundle", Text, unique=True),  # the hash of the bundle that it was imported from
    Column("revision", BigInteger, nullable=False),
    Column("tags", Json, nullable=False, server_default="[]"),
    Column("notes", Text, nullable=False, server_default=""),
    Column("archived", Boolean, nullable=False, server_default=false()),
    Column("version", Integer, nullable=False, server_default="1"),  # of the name, tags and notes
    Column("deleted_at", UtcTime),
    Column("translation", Json),  # null for language models
    Column("challenge", Text),  # the blob with a translation study's challenge set
)

axes = Table(
    "axes",
    metadata,
    Column("key", Text, primary_key=True),  # a hash of the definition, which never changes
    Column("name", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("entry", Json, nullable=False),
    Column("definition", Json, nullable=False),
    UniqueConstraint("name", "version"),
)

# A study has its own copy of each axis and added measure, as a bundle brings one.
study_axes = Table(
    "study_axes",
    metadata,
    Column("study", Text, ForeignKey("studies.id"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("entry", Json, nullable=False),
    Column("axis", Json, nullable=False),
    Column("templates", Json, nullable=False),  # name, count and digest
    Column("sentences", Json),  # the templates' text; null where a bundle could not carry it
    Column("rules", Json),  # those that mark the timeline
)

study_measures = Table(
    "study_measures",
    metadata,
    Column("study", Text, ForeignKey("studies.id"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("definition", Json, nullable=False),
    Column("benchmark", LargeBinary),  # its items as JSON, compressed with zlib
)

# The newest declaration of each plug-in's measure that a worker has had.
measures = Table(
    "measures",
    metadata,
    Column("name", Text, primary_key=True),
    Column("definition", Json, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("study", Text, ForeignKey("studies.id"), nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("arm", Text, nullable=False),
    Column("arm_order", Integer, nullable=False, server_default="0"),
    Column("status", Text, nullable=False),
    Column("settings", Json),  # a run that is trained here has settings, an imported one a model
    Column("model", Json),
    Column("clock", Text, nullable=False, server_default="step"),
    Column("open", Boolean, nullable=False, server_default=false()),
    Column("notes", Json, nullable=False, server_default="{}"),
    Column("sweep", Boolean),  # whether an imported run is swept; null leaves it to its size
    Column("timetable", Json),
    Column("hardware", Text),
    Column("texts", Text),  # the blob with the lines for perplexity, or with uploaded translations
    Column("error", Json),
    Column("system", Json),  # in a translation study, in place of settings and model
    Column("fork", Json),
    Column("left_out", Json, nullable=False, server_default="{}"),
    Column("base", Text),  # the name of the model that it was fine-tuned from
    Column("drop_weights", Boolean, nullable=False, server_default=false()),  # once measured
    Column("named_seed", BigInteger),  # what its files say, where `seed` may have been given
)

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("id", Text, primary_key=True),
    Column("run", Text, ForeignKey("runs.id"), nullable=False),
    Column("step", BigInteger, nullable=False),
    Column("tokens", BigInteger),
    Column("epoch", Double),
    Column("source", Text),
    Column("tensor_hash", Text, nullable=False),
    Column("weights", Text),  # a blob; null where only the results are kept
    Column("base_weights", Text),  # the blob that `weights` is an adapter of
    Column("train_loss", Double),
    Column("learning_rate", Double),
    UniqueConstraint("run", "step"),
)

signatures = Table(
    "signatures",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("measure", Text, nullable=False),
    Column("definition", Json, nullable=False),
)

results = Table(
    "results",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("subject", Text, nullable=False),  # the id of a checkpoint or of a corpus
    Column("signature", Text, ForeignKey("signatures.digest"), nullable=False),
    Column("missing", Json, nullable=False),
    Column("warnings", Json, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("doubted", Boolean, nullable=False, server_default=false()),  # to be measured again
    Column("former_subject", Text, index=True),  # once it is replaced; `subject` then names nothing
    UniqueConstraint("subject", "signature"),
)

scalars = Table(
    "scalars",
    metadata,
    Column("result", Serial, ForeignKey("results.id"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("k", Integer, primary_key=True),  # 0 outside a sweep
    Column("value", Double),
    Column("low", Double),
    Column("high", Double),
    Column("reason", Text),
)

arrays = Table(
    "arrays",
    metadata,
    Column("result", Serial, ForeignKey("results.id"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("labels", Json, nullable=False),
    Column("columns", Json, nullable=False, server_default="[]"),
    Column("dtype", Text, nullable=False),
    Column("shape", Json, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

details = Table(
    "details",
    metadata,
    Column("result", Serial, ForeignKey("results.id"), primary_key=True),
    Column("data", LargeBinary, nullable=False),  # JSON, compressed with zlib
)

# Numbers from elsewhere. Unlike a result, one needs no checkpoint at its step.
reported = Table(
    "reported",
    metadata,
    Column("run", Text, ForeignKey("runs.id"), primary_key=True),
    Column("quantity", Text, primary_key=True),
    Column("step", BigInteger, primary_key=True),
    Column("value", Double),  # null if it was not finite
    Column("low", Double),
    Column("high", Double),
    Column("writes", Integer, nullable=False),  # more than one once it has been replaced
)

inquiries = Table(
    "inquiries",
    metadata,
    Column("id", Text, primary_key=True),  # from the checkpoint and the request
    Column("checkpoint", Text, ForeignKey("checkpoints.id"), nullable=False),
    Column("request", Json, nullable=False),
    Column("answer", Json),
)

debiased = Table(
    "debiased",
    metadata,
    Column("id", Text, primary_key=True),  # from the checkpoint, the axis and the request
    Column("checkpoint", Text, ForeignKey("checkpoints.id"), nullable=False),
    Column("eraser", Text, nullable=False),
    Column("k", Integer, nullable=False),
    Column("file", Text),  # a blob, once it is written
)

traces = Table(
    "traces",
    metadata,
    Column("id", Text, primary_key=True),  # from what follows, and the method's version
    Column("run", Text, ForeignKey("runs.id"), nullable=False, index=True),
    Column("word", Text, nullable=False),
    Column("axis", Text, nullable=False),
    Column("start", BigInteger, nullable=False),
    Column("end", BigInteger, nullable=False),
    Column("attribution", Json),
    Column("ranking", LargeBinary),  # the numbers of all its passages, then their effects
)

reverts = Table(
    "reverts",
    metadata,
    Column("id", Text, primary_key=True),  # from what follows, and the method's version
    Column("checkpoint", Text, ForeignKey("checkpoints.id"), nullable=False, index=True),
    Column("earlier", Text, ForeignKey("checkpoints.id"), nullable=False),
    Column("axis", Text, nullable=False),
    Column("gaps", Json),
)

rankings = Table(
    "rankings",
    metadata,
    Column("id", Text, primary_key=True),  # from what is asked, and the method's version
    Column("run", Text, ForeignKey("runs.id"), nullable=False, index=True),
    Column("axis", Text, nullable=False),
    Column("word", Text),  # null for the stereotype gap
    Column("start", BigInteger, nullable=False),
    Column("end", BigInteger, nullable=False),
    Column("name", Text, nullable=False),
    Column("field", Text),
    Column("file", Text, nullable=False),  # the blob with the examples
    Column("outcome", Json),
    Column("quotes", Json),  # the line and text of each example that can be listed
    Column("pushes", LargeBinary),
)

TASK_COLUMNS = ("kind", "checkpoint", "axis")
jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("run", Text, ForeignKey("runs.id"), nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("checkpoint", Text, ForeignKey("checkpoints.id")),
    Column("axis", Text),  # a key of `study_axes`
    Column("parameters", Json, nullable=False, server_default="{}"),  # the rest of its `Task`
    Column("queue", Text, nullable=False),
    Column("required", Boolean, nullable=False),  # whether the run's status waits for it
    Column("status", Text, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("lane", Text, nullable=False, server_default=""),  # the queue, or a part of it
    Column(
        "priority", Integer, nullable=False, server_default="1"
    ),  # the lowest in a lane goes first
    # Since it last stored something: how often its process died, and how often its worker did.
    Column("crashes", Integer, nullable=False, server_default="0"),
    Column("losses", Integer, nullable=False, server_default="0"),
    Column("lease", Text),  # only the holder of this token may write
    Column("worker", Text),
    Column("stage", Text),
    Column("done", BigInteger, nullable=False),
    Column("total", BigInteger),
    Column("unit", Text),
    Column("rate", Double),
    Column("error", Json),
    Column("created_at", UtcTime, nullable=False),
    Column("started_at", UtcTime),
    Column("finished_at", UtcTime),
    Index(None, "status", "created_at"),
    Index(None, "status", "lane", "priority"),
)

job_log = Table(
    "job_log",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("job", Text, ForeignKey("jobs.id"), nullable=False, index=True),
    Column("time", UtcTime, nullable=False),
    Column("text", Text, nullable=False),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("host", Text, nullable=False),
    Column("queues", Json, nullable=False),
    Column("device", Text, nullable=False),
    Column("threads", Integer, nullable=False),
    Column("version", Text, nullable=False),
    Column("measures", Json, nullable=False, server_default="[]"),  # of its plug-ins
    Column("stopping", Boolean, nullable=False),
    Column("seen_at", UtcTime, nullable=False),
    Column("expires_at", UtcTime, nullable=False),  # after which others may take its jobs
)

blob_writes = Table(
    "blob_writes",
    metadata,
    Column("key", Text, primary_key=True),
    Column("time", UtcTime, nullable=False),  # of the last one
    Column("writes", Integer, nullable=False),
)

installation = Table(
    "installation",
    metadata,
    Column("id", Text, primary_key=True),  # one row, once a blob store has been marked with it
)
