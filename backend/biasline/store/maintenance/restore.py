"""Reading a backup: checking it, filling an empty store from it, or mending a store's blobs."""

import json
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError
from sqlalchemy import Connection, select, update
from sqlalchemy.exc import DBAPIError

from biasline.domain.errors import BiaslineError, ConflictError, DamagedError, InputError
from biasline.domain.studies.run import ACTIVE
from biasline.store.blobs.files import hash_of
from biasline.store.blobs.ownership import join_blobs, references
from biasline.store.blobs.store import place_of
from biasline.store.db.engine import Store
from biasline.store.db.errors import first_line, require_room
from biasline.store.db.migrate import known_revisions, migrate
from biasline.store.db.tables import jobs
from biasline.store.maintenance.backup import (
    BLOBS,
    DATABASE,
    FORMAT,
    MANIFEST,
    SNAPSHOTS,
    Manifest,
    beside,
)
from biasline.store.maintenance.copy_database import Progress, copy_rows, count_rows
from biasline.store.maintenance.gc import MAINTENANCE
from biasline.store.queue.enqueue import offer
from biasline.store.studies.runs import settle


@dataclass(frozen=True)
class Backup:
    snapshot: Path
    manifest: Manifest

    def blob(self, key: str) -> Path:
        """Checked against its name."""
        path = self.snapshot.parent.parent / BLOBS / place_of(key)
        if not path.is_file() or hash_of(path) != key:
            raise DamagedError(
                f"The backup's blob {path} is {'damaged' if path.exists() else 'missing'}; delete "
                "it and back up again, or restore all else with --skip-damaged."
            )
        return path


def open_backup(path: Path) -> Backup:
    """`path` is a snapshot, or a backup folder, whose newest is taken."""
    try:
        found = sorted(path.resolve().glob(f"{SNAPSHOTS}/*/{MANIFEST}"))
        snapshot = found[-1].parent if found else path.resolve()
        fields = json.loads((snapshot / MANIFEST).read_bytes())
        is_newer = fields["backup_format"] > FORMAT or fields["revision"] not in known_revisions()
        if is_newer:
            raise InputError(f"{path} is from a newer Biasline; upgrade this one to restore it.")
        manifest = Manifest.model_validate(fields)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path} is no backup; give a folder of `biasline backup`.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}).") from None
    except (ValueError, ValidationError, LookupError, TypeError):
        raise DamagedError(f"{snapshot / MANIFEST} is damaged; use another snapshot.") from None
    if not (snapshot / DATABASE).is_file() or hash_of(snapshot / DATABASE) != manifest.sha256:
        raise DamagedError(f"{snapshot / DATABASE} is missing or damaged; use another snapshot.")
    return Backup(snapshot, manifest)


def check(store: Store, backup: Backup, progress: Progress) -> None:
    """Reads all that a restore would. `store` lends only its scratch space."""
    with _upgraded(store, backup) as source:
        for key in _keys(source, backup, progress):
            backup.blob(key)


def restore(
    store: Store, backup: Backup, progress: Progress, skip_damaged: bool = False
) -> list[str]:
    """The blobs first, then every row in one transaction. So it can be run again after a fault.

    Returns the blobs that it skipped.
    """
    skipped = []
    with store.read() as connection:
        _require_empty(store, connection)
    join_blobs(store)
    with store.exclusively(MAINTENANCE), _upgraded(store, backup) as source:
        for key in _keys(source, backup, progress):
            try:
                if not store.blobs.is_whole(key):
                    store.blobs.put(backup.blob(key), key)
            except DamagedError:
                if not skip_damaged:
                    raise
                skipped.append(key)
        try:
            with store.write() as target:
                _require_empty(store, target)
                if copy_rows(source, target, progress) != count_rows(target):
                    raise BiaslineError("The store was written to meanwhile; stop its server.")
                _queue_again(store, target)
        except DBAPIError as error:
            cause = first_line(error)
            raise BiaslineError(
                f"The database refused a row ({cause}), and is as it was."
            ) from None
    return skipped


def mend(store: Store, backup: Backup, progress: Progress) -> tuple[list[str], list[str]]:
    """Put back the blobs that the store has lost; returns those, and those that stay lost."""
    with store.read() as connection:
        keys = sorted({key for key, _ in references(connection)})
    mended, lost = [], []
    for done, key in enumerate(keys):
        progress("Checking blobs", done, len(keys))
        try:
            if not store.blobs.is_whole(key):
                mended.append(store.keep(backup.blob(key)))
        except DamagedError:
            lost.append(key)
    if mended:  # it may be a new blob store, in place of one that was lost
        join_blobs(store)
    return mended, lost


@contextmanager
def _upgraded(store: Store, backup: Backup) -> Iterator[Connection]:
    """A copy of the snapshot, in this version's schema. The backup itself is never written."""
    with store.blobs.cache.scratch() as scratch:
        file = backup.snapshot / DATABASE
        require_room(scratch, file.stat().st_size, store.settings.disk_reserve)
        scratch.chmod(0o700)
        with closing(beside(store, Path(shutil.copyfile(file, scratch / DATABASE)))) as copy:
            migrate(copy, copy_first=False)
            with copy.read() as connection:
                yield connection


def _keys(source: Connection, backup: Backup, progress: Progress) -> Iterator[str]:
    keys = sorted({key for key, _ in references(source)} - set(backup.manifest.lost))
    for done, key in enumerate(keys):
        progress("Reading blobs", done, len(keys))
        yield key


def _require_empty(store: Store, connection: Connection) -> None:
    if any(count_rows(connection).values()):
        raise ConflictError(
            f"{store.label} already holds studies or accounts, and a restore replaces nothing; "
            "point BIASLINE_HOME or BIASLINE_DATABASE_URL at an empty store."
        )


def _queue_again(store: Store, connection: Connection) -> None:
    """The queues are no part of a backup. Training goes on from its last checkpoint."""
    active = jobs.c.status.in_(ACTIVE)
    waiting = {"status": "queued", "lease": None, "rate": None, "stage": None}
    connection.execute(update(jobs).where(active).values(waiting))
    rows = connection.execute(select(jobs).where(active).order_by(jobs.c.created_at)).all()
    for row in rows:
        offer(store, connection, row.id)
    for run in {row.run for row in rows}:
        settle(connection, run)
