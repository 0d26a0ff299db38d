"""Writing a backup: a folder of dated snapshots of the database, which share their blobs.

    blobs/ab/ab12…
    snapshots/20261226T170000Z/{database.sqlite, manifest.json}

A snapshot is an SQLite file whatever the store is, and gets its name only once it is whole.
"""

import shutil
import sqlite3
from contextlib import closing
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from biasline.domain.errors import InputError
from biasline.domain.schema import Schema
from biasline.store.blobs.files import hash_of, sync, write_whole
from biasline.store.blobs.ownership import references, require_own_blobs
from biasline.store.blobs.store import BlobError, place_of
from biasline.store.db.engine import Store
from biasline.store.db.errors import explained
from biasline.store.db.migrate import known_revisions, migrate, opening, schema_revision
from biasline.store.db.tables import now
from biasline.store.maintenance.copy_database import Progress, copy_rows
from biasline.store.maintenance.gc import MAINTENANCE

FORMAT = 1
BLOBS, SNAPSHOTS, DATABASE, MANIFEST = "blobs", "snapshots", "database.sqlite", "manifest.json"
_PARTIAL, _LOCK = ".partial", ".lock"


class Manifest(Schema):
    backup_format: int = FORMAT
    version: str
    revision: str
    created_at: datetime
    sha256: str  # of the database file
    rows: dict[str, int]
    blobs: int
    size: int  # of the blobs
    lost: list[str]  # blobs that the store itself had lost, or held damaged


def beside(store: Store, file: Path) -> Store:
    """A store whose database is `file`."""
    url = f"sqlite:///{quote(str(file))}"
    return Store(store.settings.model_copy(update={"database_url": url}))


def back_up(store: Store, folder: Path, progress: Progress) -> tuple[Path, Manifest]:
    """Safe beside a running server: the rows are those of one moment."""
    _require_current(store)
    require_own_blobs(store)
    _prepare(folder)
    partial = folder / _PARTIAL
    with explained(), FileLock(folder / _LOCK), store.exclusively(MAINTENANCE):
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(0o700)
        try:
            manifest = _write(store, folder, partial, progress)
            name = f"{manifest.created_at:%Y%m%dT%H%M%S.%f}"[:-3] + "Z"
            snapshot = partial.rename(folder / SNAPSHOTS / name)
            sync(snapshot.parent)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return snapshot, manifest


def _require_current(store: Store) -> None:
    """A backup changes nothing, so it does not migrate."""
    revision = None
    if not store.file or store.file.exists():
        with opening(store), store.read() as connection:
            revision = schema_revision(connection)
    if revision is None:
        raise InputError(
            f"There is nothing to back up in {store.label}; check BIASLINE_HOME and "
            "BIASLINE_DATABASE_URL."
        )
    if revision != known_revisions()[0]:
        raise InputError(
            f"The database has an older schema ({revision}); back it up with the version that "
            "wrote it, or run `biasline migrate` first."
        )


def _prepare(folder: Path) -> None:
    """Private, as a backup holds password hashes and unpublished results."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        others = [p for p in folder.iterdir() if p.name[0] != "." and p.name != "lost+found"]
        if others and not (folder / SNAPSHOTS).is_dir():
            raise InputError(f"{folder} holds other files; give a new folder, or a backup's.")
        for name in (SNAPSHOTS, BLOBS):
            (folder / name).mkdir(0o700, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write a backup to {folder} ({error.strerror}).") from None


def _write(store: Store, folder: Path, partial: Path, progress: Progress) -> Manifest:
    file, moment = partial / DATABASE, now()
    with closing(beside(store, file)) as copy:
        migrate(copy)
        with store.read() as source, copy.write() as target:
            rows = copy_rows(source, target, progress)
            keys = sorted({key for key, _ in references(target)})
    with closing(sqlite3.connect(file)) as database:  # one file, which a read-only disk can open
        database.execute("PRAGMA journal_mode=DELETE")
    sync(file)
    size, lost = 0, []
    for done, key in enumerate(keys):
        progress("Copying blobs", done, len(keys))
        place = folder / BLOBS / place_of(key)
        try:
            if not place.is_file() or store.blobs.size(key) not in (place.stat().st_size, None):
                write_whole(place, store.blobs.stream(key), partial)
            size += place.stat().st_size
        except BlobError:
            if not place.is_file():
                lost.append(key)
    manifest = Manifest(
        version=version("biasline"),
        revision=known_revisions()[0],
        created_at=moment,
        sha256=hash_of(file),
        rows=rows,
        blobs=len(keys) - len(lost),
        size=size,
        lost=lost,
    )
    write_whole(partial / MANIFEST, [manifest.model_dump_json(indent=2).encode()])
    return manifest
