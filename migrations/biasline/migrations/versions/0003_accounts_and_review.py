"""Accounts, threads, findings, the activity log, and what a team notes on a study."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_TIME = sa.DateTime(timezone=True)
_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_REFUSAL = "The activity log cannot be changed."


def _needed(name: str, *more: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, *more, nullable=False, **options)


def _key(kind: Any = sa.Text) -> sa.Column[Any]:
    return sa.Column("id", kind, primary_key=True)


def upgrade() -> None:
    op.add_column("studies", _needed("tags", sa.JSON, server_default="[]"))
    op.add_column("studies", _needed("notes", sa.Text, server_default=""))
    op.add_column("studies", _needed("archived", sa.Boolean, server_default=sa.false()))
    op.add_column("studies", _needed("version", sa.Integer, server_default="1"))
    op.add_column("studies", sa.Column("deleted_at", _TIME))
    _accounts()
    _review()
    _activity()


def _accounts() -> None:
    op.create_table(
        "users",
        _key(),
        _needed("name", sa.Text),
        _needed("handle", sa.Text, unique=True),
        _needed("role", sa.Text),
        _needed("password", sa.Text),
        _needed("disabled", sa.Boolean),
        _needed("created_at", _TIME),
    )
    op.create_table(
        "credentials",
        _key(),
        _needed("user", sa.Text, sa.ForeignKey("users.id"), index=True),
        _needed("kind", sa.Text),
        _needed("name", sa.Text),
        _needed("secret", sa.Text, unique=True),
        _needed("created_at", _TIME),
        _needed("used_at", _TIME),
        sa.Column("expires_at", _TIME),
    )
    op.create_table(
        "invitations",
        _key(),
        _needed("secret", sa.Text, unique=True),
        _needed("role", sa.Text),
        sa.Column("user", sa.Text, sa.ForeignKey("users.id")),
        _needed("author", sa.Text),
        _needed("expires_at", _TIME),
    )
    op.create_table(
        "login_attempts",
        _key(_SERIAL),
        _needed("name", sa.Text),
        _needed("address", sa.Text),
        _needed("time", _TIME, index=True),
    )


def _review() -> None:
    op.create_table(
        "findings",
        _key(),
        _needed("study", sa.Text, sa.ForeignKey("studies.id"), index=True),
        sa.Column("other_study", sa.Text, sa.ForeignKey("studies.id")),
        _needed("place", sa.JSON),
        _needed("claim", sa.Text),
        _needed("body", sa.Text),
        _needed("author", sa.Text),
        _needed("status", sa.Text),
        sa.Column("reviewer", sa.Text),
        sa.Column("reviewed_at", _TIME),
        _needed("drawing", sa.JSON),
        _needed("results", sa.JSON),
        _needed("results_seen", sa.BigInteger),
        sa.Column("superseded", sa.Text),
        sa.Column("replaces", sa.Text, sa.ForeignKey("findings.id")),
        _needed("version", sa.Integer),
        _needed("created_at", _TIME),
        _needed("updated_at", _TIME),
    )
    op.create_table(
        "threads",
        _key(),
        _needed("study", sa.Text, sa.ForeignKey("studies.id"), index=True),
        _needed("place", sa.JSON),
        _needed("about", sa.Text),
        _needed("label", sa.Text),
        sa.Column("finding", sa.Text, sa.ForeignKey("findings.id"), unique=True),
        sa.Column("resolved_by", sa.Text),
        _needed("updated_at", _TIME),
    )
    op.create_table(
        "comments",
        _key(_SERIAL),
        _needed("thread", sa.Text, sa.ForeignKey("threads.id"), index=True),
        _needed("author", sa.Text),
        _needed("body", sa.Text),
        _needed("version", sa.Integer),
        _needed("created_at", _TIME),
        sa.Column("edited_at", _TIME),
    )
    op.create_table(
        "reads",
        sa.Column("user", sa.Text, primary_key=True),
        sa.Column("thread", sa.Text, sa.ForeignKey("threads.id"), primary_key=True),
        _needed("comment", sa.BigInteger),
    )


def _activity() -> None:
    op.create_table(
        "activity",
        _key(_SERIAL),
        _needed("time", _TIME),
        _needed("actor", sa.Text),
        _needed("action", sa.Text),
        sa.Column("study", sa.Text, index=True),
        sa.Column("subject", sa.Text, index=True),
        _needed("text", sa.Text),
        _needed("before", sa.JSON),
    )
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
