"""The part of the schema that is about people: accounts and review. Changes need a migration."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Integer, Table, Text

from biasline.store.db.tables import Json, Serial, UtcTime, metadata

# Where a column names a person it has no foreign key, as it may hold `accounts.LOCAL`'s id.

users = Table(
    "users",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("handle", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("password", Text, nullable=False),  # an Argon2 hash
    Column("disabled", Boolean, nullable=False),
    Column("created_at", UtcTime, nullable=False),
)

credentials = Table(
    "credentials",
    metadata,
    Column("id", Text, primary_key=True),
    Column("user", Text, ForeignKey("users.id"), nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("secret", Text, nullable=False, unique=True),  # its SHA-256
    Column("created_at", UtcTime, nullable=False),
    Column("used_at", UtcTime, nullable=False),
    Column("expires_at", UtcTime),
)

invitations = Table(
    "invitations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("secret", Text, nullable=False, unique=True),  # its SHA-256
    Column("role", Text, nullable=False),
    Column("user", Text, ForeignKey("users.id")),  # whose password it resets
    Column("author", Text, nullable=False),
    Column("expires_at", UtcTime, nullable=False),
)

login_attempts = Table(
    "login_attempts",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("name", Text, nullable=False),  # hashed, as people type passwords into the wrong field
    Column("address", Text, nullable=False),
    Column("time", UtcTime, nullable=False, index=True),
)

findings = Table(
    "findings",
    metadata,
    Column("id", Text, primary_key=True),
    Column("study", Text, ForeignKey("studies.id"), nullable=False, index=True),
    Column("other_study", Text, ForeignKey("studies.id")),  # the B of a comparison
    Column("place", Json, nullable=False),
    Column("claim", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("reviewer", Text),
    Column("reviewed_at", UtcTime),
    Column("drawing", Json, nullable=False),
    Column("results", Json, nullable=False),
    Column("results_seen", BigInteger, nullable=False),  # how many its studies had, last checked
    Column("superseded", Text),
    Column("replaces", Text, ForeignKey("findings.id")),
    Column("version", Integer, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("updated_at", UtcTime, nullable=False),
)

threads = Table(
    "threads",
    metadata,
    Column("id", Text, primary_key=True),
    Column("study", Text, ForeignKey("studies.id"), nullable=False, index=True),
    Column("place", Json, nullable=False),
    Column("about", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("finding", Text, ForeignKey("findings.id"), unique=True),
    Column("resolved_by", Text),
    Column("updated_at", UtcTime, nullable=False),
)

comments = Table(
    "comments",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("thread", Text, ForeignKey("threads.id"), nullable=False, index=True),
    Column("author", Text, nullable=False),
    # Empty once it is removed. The row stays, or SQLite would give its id to an unread comment.
    Column("body", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("edited_at", UtcTime),
)

reads = Table(
    "reads",
    metadata,
    Column("user", Text, primary_key=True),
    Column("thread", Text, ForeignKey("threads.id"), primary_key=True),
    Column("comment", BigInteger, nullable=False),  # the last one seen
)

# Triggers refuse every UPDATE and DELETE here.
activity = Table(
    "activity",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("time", UtcTime, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("study", Text, index=True),  # null for what concerns accounts
    Column("subject", Text, index=True),
    Column("text", Text, nullable=False),
    Column("before", Json, nullable=False),
)
