"""Which blobs a database refers to, and whether a blob store is that database's.

A blob store bears a mark, `owners/ID`, for each database that uses it. A worker that is pointed
at another place finds none and refuses to start, instead of storing checkpoints that only it has.
"""

from collections.abc import Iterator
from itertools import islice

from sqlalchemy import Connection, insert, select

from biasline.domain.errors import InputError
from biasline.store.db.engine import Store
from biasline.store.db.tables import (
    checkpoints,
    corpora,
    debiased,
    installation,
    new_id,
    rankings,
    runs,
    studies,
)

OWNERS = "owners"


def references(connection: Connection) -> Iterator[tuple[str, str]]:
    """Each blob in use, with the id of the row that uses it. A deleted study's are in use too."""
    texts = runs.c.texts, studies.c.challenge, rankings.c.file
    for column in (*checkpoints.c["weights", "base_weights"], *texts):
        used = select(column, column.table.c.id).where(column.is_not(None))
        yield from ((key, owner) for key, owner in connection.execute(used))
    written = select(debiased.c.file, debiased.c.checkpoint).where(debiased.c.file.is_not(None))
    yield from ((key, owner) for key, owner in connection.execute(written))
    for owner, parts in connection.execute(select(corpora.c.id, corpora.c.parts)):
        yield from ((key, owner) for key in (parts or {}).values())


def require_own_blobs(store: Store) -> None:
    """Mark the blob store on first use; from then on, insist on the mark."""
    if _own_id(store) is None:
        with store.exclusively("marking"):
            if _own_id(store) is None:
                check_own_blobs(store)
                _write_mark(store, None)
    check_own_blobs(store)


def check_own_blobs(store: Store) -> None:
    """Before there is a mark, the blobs that the database refers to must do for one."""
    if own := _own_id(store):
        is_foreign = store.blobs.backend.size(f"{OWNERS}/{own}") is None
    else:
        with store.read() as connection:
            some = [key for key, _ in islice(references(connection), 20)]
        is_foreign = bool(some) and all(store.blobs.size(key) is None for key in some)
        settings = store.settings
        if not some and settings.blob_url and not settings.database_url and other_owners(store):
            raise InputError(
                f"{store.blobs.backend.label} holds another database's blobs, and with no "
                f"BIASLINE_DATABASE_URL this would be a new one ({store.label}); set that too."
            )
    if is_foreign:
        raise _foreign(store)


def other_owners(store: Store) -> list[str]:
    marks = [entry.name.rpartition("/")[2] for entry in store.blobs.backend.entries(OWNERS)]
    return sorted(set(marks) - {_own_id(store) or ""})


def adopt_blobs(store: Store) -> None:
    """Make the blob store this database's, and no other's. It may then delete all that is there."""
    with store.exclusively("marking"):
        with store.read() as connection:
            used = {key for key, _ in references(connection)}
        there = {entry.name for entry in store.blobs.entries()}
        if not used & there and (used or (there and other_owners(store))):
            raise InputError(
                f"The database {store.label} uses no blob that is in {store.blobs.backend.label}; "
                "check BIASLINE_DATABASE_URL and BIASLINE_BLOB_URL, or fill a new blob store with "
                "`biasline restore --blobs-only`."
            )
        _write_mark(store, _own_id(store))
        for other in other_owners(store):
            store.blobs.backend.delete(f"{OWNERS}/{other}")


def join_blobs(store: Store) -> None:
    """Mark the blob store that a restore fills, beside any other database's mark."""
    with store.exclusively("marking"):
        _write_mark(store, _own_id(store))


def sharing(store: Store) -> str:
    return (
        f"Another database also keeps its blobs in {store.blobs.backend.label}, so none is "
        f"deleted; if only this one ({store.label}) is still used, run `biasline doctor "
        "--adopt-blobs`."
    )


def _own_id(store: Store) -> str | None:
    with store.read() as connection:
        own: str | None = connection.scalar(select(installation.c.id))
    return own


def _write_mark(store: Store, known: str | None) -> None:
    own = known or new_id("installation")
    store.blobs.backend.write(f"{OWNERS}/{own}", b"A Biasline database keeps its blobs here.\n")
    if not known:
        with store.write() as connection:
            connection.execute(insert(installation).values(id=own))


def _foreign(store: Store) -> InputError:
    return InputError(
        f"{store.blobs.backend.label} is not where this database keeps its blobs; give the server "
        "and every worker the same BIASLINE_BLOB_URL, or, if they did move here, run "
        "`biasline doctor --adopt-blobs`."
    )
