"""Alembic's entry point: migrates on the connection that the caller put in the configuration."""

from alembic import context

from biasline.store.db.team_tables import activity

metadata = activity.metadata  # of all tables, once the module that declares the last is loaded


def _is_ours(name: str | None, kind: str, _: object) -> bool:
    """On SQLite the job engine's tables stand beside ours; autogenerate must leave them alone."""
    return kind != "table" or name in metadata.tables


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    include_name=_is_ours,
    render_as_batch=True,
)
with context.begin_transaction():
    context.run_migrations()
