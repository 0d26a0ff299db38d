"""Bringing a database up to this version's schema, and the job engine's."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from dbos import DBOS
from filelock import FileLock
from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from biasline.domain.errors import InputError
from biasline.domain.settings import Settings
from biasline.store.database import Store

_ADVISORY_LOCK = 0xB1A5


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "biasline.migrations:.")
    return config


def open_store(settings: Settings) -> Store:
    """The store that `settings` names, created or migrated as needed."""
    store = Store(settings)
    logging.getLogger("dbos").setLevel(logging.WARNING)
    try:
        with FileLock(settings.home / ".migration.lock"):
            with _rebuilding(store) as connection:
                _upgrade(connection)
            DBOS.migrate(store.url)
    except DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise InputError(f"Cannot open the database {store.engine.url}: {cause}.") from None
    return store


@contextmanager
def _rebuilding(store: Store) -> Iterator[Connection]:
    """SQLite alters a column by copying its table, which it allows only with foreign keys off."""
    with store.engine.connect().execution_options(writes=True) as connection:
        is_sqlite = connection.dialect.name == "sqlite"
        if is_sqlite:  # through the driver, as the pragma does nothing inside a transaction
            connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
        try:
            with connection.begin():
                yield connection
        finally:
            if is_sqlite:
                connection.invalidate()


def _upgrade(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _ADVISORY_LOCK})
    config = alembic_config(connection)
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    current = MigrationContext.configure(connection).get_current_revision()
    if current is not None and current not in known:
        raise InputError(
            f"The database has a newer schema ({current}); upgrade Biasline to open it."
        )
    command.upgrade(config, "head")
