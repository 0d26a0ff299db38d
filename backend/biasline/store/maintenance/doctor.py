"""`biasline doctor`'s checks of a store. They change nothing in it, and do not migrate it."""

import secrets
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path

import psutil
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from biasline.domain.errors import BiaslineError
from biasline.domain.formatting import file_size, listing, plural
from biasline.domain.operations import Check
from biasline.store.blobs.backends import INCOMING, FolderBackend
from biasline.store.blobs.ownership import check_own_blobs, other_owners, references, sharing
from biasline.store.db.engine import Store, clock
from biasline.store.db.errors import first_line, free_space
from biasline.store.db.migrate import known_revisions, opening, schema_revision
from biasline.store.db.tables import now
from biasline.store.maintenance.copy_database import Progress
from biasline.store.queue.workers import idle_notices, living, workload
from biasline.store.team.accounts import has_accounts

Finding = tuple[str, str]
"""A status and its message."""

_NETWORK_DISKS = ("nfs", "cifs", "smb", "lustre", "gpfs", "beegfs", "ceph", "fuse.", "9p")
_LOW_DISK, _SKEW_SECONDS, _BUSY_SHARE = 2 * 10**9, 60, 0.8


def examine(store: Store, deep: bool, progress: Progress) -> Iterator[Check]:
    """`deep` reads the whole database and every blob."""
    yield run_check("disk", lambda: _disk(store))
    yield (database := run_check("database", lambda: _database(store)))
    if database.status != "ok":
        yield run_check("blob store", lambda: _backend(store, with_marks=False))
        return
    if store.file:
        yield run_check("database file", lambda: _file(store, deep))
    else:
        yield run_check("connections", lambda: _connections(store))
        yield run_check("clock", lambda: _clock(store))
    yield (backend := run_check("blob store", lambda: _backend(store)))
    if backend.status != "failed":
        yield run_check("blobs", lambda: _blobs(store, deep, progress))
    yield run_check("workers", lambda: _workers(store))
    yield run_check("accounts", lambda: _accounts(store))


def run_check(name: str, find: Callable[[], Finding]) -> Check:
    try:
        status, message = find()
    except BiaslineError as error:
        status, message = "failed", str(error)
    except (DBAPIError, OSError) as error:
        status, message = "failed", f"{first_line(error)}."
    return Check.model_validate({"name": name, "status": status, "message": message})


def _disk(store: Store) -> Finding:
    settings, backend = store.settings, store.blobs.backend
    places = [settings.home, *([backend.root] if isinstance(backend, FolderBackend) else [])]
    place = min(places, key=free_space)
    free = free_space(place)
    said = f"{file_size(free)} is free at {place}"
    if free <= settings.disk_reserve:
        return "failed", f"{said}, so nothing large can be stored; see `biasline prune`."
    cache = f"the cache holds {file_size(store.blobs.cache.size())}"
    return "warning" if free < _LOW_DISK else "ok", f"{said}; {cache}."


def _database(store: Store) -> Finding:
    revision, head = None, known_revisions()[0]
    if not store.file or store.file.exists():
        with opening(store), store.read() as connection:
            revision = schema_revision(connection)
    if revision != head:
        state = f"has the older schema {revision}" if revision else "is not set up yet"
        return "warning", f"{store.label} {state}; `biasline migrate`, or any start, sees to that."
    return "ok", f"{store.label} answers, with the current schema ({head})."


def _file(store: Store, deep: bool) -> Finding:
    with store.read() as connection:
        pragma = "integrity_check" if deep else "quick_check"
        faults = set(connection.scalars(text(f"PRAGMA {pragma}"))) - {"ok"}
        faults |= set(connection.scalars(text("PRAGMA foreign_key_check")) if deep else ())
    if faults:
        return "failed", f"It is damaged ({min(faults)[:200]}); restore a backup."
    file = (store.file or Path()).resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if file.is_relative_to(m.mountpoint)]
    kind = max(mounts, key=lambda mount: len(mount.mountpoint)).fstype if mounts else ""
    if kind.startswith(_NETWORK_DISKS):
        return "warning", (
            f"It lies on a network disk ({kind}), where SQLite's locks are not safe; use a local "
            "BIASLINE_HOME, or PostgreSQL."
        )
    return "ok", f"Sound, {file_size(file.stat().st_size)}."


def _connections(store: Store) -> Finding:
    with store.read() as connection:
        counted = text("SELECT count(*) FROM pg_stat_activity WHERE datname IS NOT NULL")
        used, limit = (
            connection.scalar(counted),
            int(connection.scalar(text("SHOW max_connections"))),
        )
    if used > _BUSY_SHARE * limit:
        return "warning", f"{used} of {limit} are in use; raise PostgreSQL's max_connections."
    return "ok", f"{used} of {limit} are in use."


def _clock(store: Store) -> Finding:
    with store.read() as connection:
        skew = abs((clock(connection) - now()).total_seconds())
    said = f"This machine's is {skew:.1f} s from the database's"
    return ("ok", f"{said}.") if skew < _SKEW_SECONDS else ("warning", f"{said}; turn on NTP.")


def _backend(store: Store, with_marks: bool = True) -> Finding:
    backend, name = store.blobs.backend, f"{INCOMING}/{secrets.token_hex(8)}"
    backend.write(name, content := name.encode())
    echo = b"".join(backend.chunks(name, len(content)))
    backend.delete(name)
    if echo != content:
        return "failed", f"{backend.label} does not give back what was written."
    if with_marks:
        check_own_blobs(store)
        if other_owners(store):
            return "warning", sharing(store)
    return "ok", f"{backend.label} can be written and read."


def _blobs(store: Store, deep: bool, progress: Progress) -> Finding:
    with store.read() as connection:
        owners = dict(references(connection))
    sizes = {entry.name: entry.size for entry in store.blobs.entries()}
    bad = []
    for done, (key, owner) in enumerate(owners.items()):
        if deep:
            progress("Reading blobs", done, len(owners))
        if key not in sizes or (deep and not store.blobs.is_whole(key)):
            bad.append(owner)
    if bad:
        return "failed", (
            f"{plural(len(bad), 'blob')} missing or damaged, of {listing(bad, 3)}; run "
            "`biasline restore --blobs-only` with a backup."
        )
    used = sum(sizes[key] for key in owners)
    said = f"{len(owners):,} in use ({file_size(used)}), all {'whole' if deep else 'present'}"
    spare = sum(sizes.values()) - used
    return (
        "ok",
        f"{said}; {file_size(spare)} unused, for `biasline prune`." if spare else f"{said}.",
    )


def _workers(store: Store) -> Finding:
    with store.read() as connection:
        alive, lanes = living(connection), workload(store, connection).lanes
    notices = idle_notices(lanes, alive)
    if others := sorted({worker.version for worker in alive} - {version("biasline")}):
        notices.append(f"Some run another version ({listing(others)}); upgrade them together.")
    running, queued = sum(lane.running for lane in lanes), sum(lane.queued for lane in lanes)
    said = f"{len(alive)} alive; {plural(running, 'job')} running and {queued:,} waiting."
    return ("warning", " ".join(notices)) if notices else ("ok", said)


def _accounts(store: Store) -> Finding:
    with store.read() as connection:
        if has_accounts(connection):
            return "ok", "Login is on."
    return "ok", "There are none, so a server answers only on its own machine."
