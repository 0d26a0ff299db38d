"""Bringing a database up to this version's schema, and the job engine's."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from dbos import DBOS
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from biasline.domain.errors import InputError, UnavailableError
from biasline.domain.logging import log
from biasline.domain.settings import Settings
from biasline.store.blobs.files import sync
from biasline.store.db.engine import Store
from biasline.store.db.errors import explained, first_line, require_room
from biasline.store.db.tables import now


class NewerSchemaError(InputError):
    """A database that a later version of Biasline has migrated."""

    code = "newer_schema"


def alembic_config(connection: Connection | None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "biasline.migrations:.")
    return config


@cache
def known_revisions() -> tuple[str, ...]:
    """Newest first."""
    scripts = ScriptDirectory.from_config(alembic_config(None)).walk_revisions()
    return tuple(script.revision for script in scripts)


def schema_revision(connection: Connection) -> str | None:
    """None for an empty database. One that this version does not know is refused."""
    current = MigrationContext.configure(connection).get_current_revision()
    if current is not None and current not in known_revisions():
        raise NewerSchemaError(
            f"The database has a newer schema ({current}) than this version knows "
            f"({known_revisions()[0]}); upgrade Biasline to open it."
        )
    return current


def open_store(settings: Settings, for_worker: bool = False) -> Store:
    """The store that `settings` names, created or migrated as needed."""
    store = Store(settings, for_worker)
    logging.getLogger("dbos").setLevel(logging.WARNING)
    with opening(store), store.exclusively("migration"):
        migrate(store)
        DBOS.migrate(store.url)
    return store


@contextmanager
def opening(store: Store) -> Iterator[None]:
    """Whoever starts a process may see what the database said."""
    try:
        with explained():
            yield
    except (DBAPIError, UnavailableError, OSError) as error:
        kind = UnavailableError if isinstance(error, UnavailableError) else InputError
        raise kind(f"Cannot open the database {store.label}: {first_line(error)}.") from None


def migrate(store: Store, copy_first: bool = True) -> None:
    """In one transaction, so that a failure leaves the old schema whole."""
    with store.read() as connection:
        current = schema_revision(connection)
    if current == known_revisions()[0]:
        return
    if current and store.file and copy_first:
        copy = _copy_aside(store, store.file, current)
        log.warning("The database was copied before its upgrade.", copy=str(copy))
    with _rebuilding(store) as connection:
        command.upgrade(alembic_config(connection), "head")
    log.info("The database was migrated.", old=current, new=known_revisions()[0])


def _copy_aside(store: Store, file: Path, revision: str) -> Path:
    copy = file.with_name(f"{file.name}.schema-{revision}.{now():%Y%m%dT%H%M%S}")
    partial = file.with_name(f"{file.name}.partial")
    require_room(file.parent, file.stat().st_size, store.settings.disk_reserve)
    try:
        partial.unlink(missing_ok=True)
        partial.touch(0o600)
        with closing(sqlite3.connect(file)) as source, closing(sqlite3.connect(partial)) as target:
            source.backup(target)
        sync(partial)
        return partial.replace(copy)
    except sqlite3.Error as error:
        raise InputError(f"Cannot copy {file} before its upgrade: {error}.") from None
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _rebuilding(store: Store) -> Iterator[Connection]:
    """SQLite alters a column by copying its table, which it allows only with foreign keys off."""
    with store.engine.connect().execution_options(writes=True) as connection:
        if store.file:  # through the driver, as the pragma does nothing inside a transaction
            connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
        try:
            with connection.begin():
                yield connection
        finally:
            if store.file:
                connection.invalidate()
