"""Deleting the blobs that nothing refers to.

A blob is stored before the row that refers to it, so one without a row may be about to get one.
`Store.keep` therefore notes each write first, and a blob is deleted only in the transaction that
deletes its note, once that is old. A writer who comes meanwhile waits, and then stores it anew.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, delete, select, update

from biasline.domain.errors import ConflictError
from biasline.store.blobs.backends import INCOMING, Entry
from biasline.store.blobs.ownership import other_owners, references, require_own_blobs, sharing
from biasline.store.db.engine import Store
from biasline.store.db.queries import insert_new
from biasline.store.db.tables import blob_writes, now

GRACE = timedelta(days=1)
MAINTENANCE = "maintenance"
"""The lock that keeps the collector away from a backup or a restore."""

_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


@dataclass
class Collected:
    blobs: int = 0
    size: int = 0
    spared: int = 0
    """Unreferenced, but written too lately."""


def release(connection: Connection, key: str) -> None:
    """A blob that was written once, for the row that now gives it up, has no writer to wait for."""
    insert_new(connection, blob_writes, key=key, time=_LONG_AGO, writes=1)
    connection.execute(update(blob_writes).filter_by(key=key, writes=1).values(time=_LONG_AGO))


def require_sole_owner(store: Store) -> None:
    require_own_blobs(store)
    if other_owners(store):
        raise ConflictError(sharing(store))


def collect(
    store: Store,
    grace: timedelta = GRACE,
    dry_run: bool = False,
    given_up: Collection[str] = (),
    only: Collection[str] | None = None,
) -> Collected:
    """For a dry run, `given_up` are the rows whose references are to count as gone."""
    require_sole_owner(store)
    collected = Collected()
    with store.exclusively(MAINTENANCE):
        before, used, freed = now() - grace, set[str](), set[str]()
        with store.read() as connection:
            for key, owner in references(connection):
                (freed if owner in given_up else used).add(key)
        for entry in store.blobs.entries():
            if entry.name in used or (only is not None and entry.name not in only):
                continue
            if dry_run:
                is_gone = _would_delete(store, entry, before, entry.name in freed)
            else:
                is_gone = _delete(store, entry, before)
            collected.blobs += is_gone
            collected.size += is_gone * entry.size
            collected.spared += not is_gone
        for entry in store.blobs.backend.entries(INCOMING):  # writes that a kill cut short
            if entry.modified < before:
                collected.size += entry.size
                if not dry_run:
                    store.blobs.backend.delete(entry.name)
    return collected


def _delete(store: Store, entry: Entry, before: datetime) -> bool:
    with store.write() as connection:
        insert_new(connection, blob_writes, key=entry.name, time=entry.modified, writes=1)
        old = delete(blob_writes).filter_by(key=entry.name).where(blob_writes.c.time < before)
        if is_old := bool(connection.execute(old).rowcount):
            store.blobs.delete(entry.name)
    return is_old


def _would_delete(store: Store, entry: Entry, before: datetime, is_released: bool) -> bool:
    with store.read() as connection:
        note = connection.execute(select(blob_writes).filter_by(key=entry.name)).first()
    if is_released and (note is None or note.writes == 1):
        return True
    return bool((note.time if note else entry.modified) < before)
