"""Telling a full disk and an outage from a fault of ours."""

import errno
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy.exc import DBAPIError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from biasline.domain.errors import BiaslineError, DiskFullError, UnavailableError
from biasline.domain.formatting import file_size

_KEPT = "what was stored before is whole. Free some space (see `biasline prune`), then retry"
_SQLITE_PASSING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


def explain(error: BaseException) -> BiaslineError | None:
    """The error to show for a failure of the disk or the database; None for any other."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DiskFullError(f"The disk is full; {_KEPT}.")
    if isinstance(error, PoolTimeoutError):
        return UnavailableError("The database has no connection to spare; try again shortly.")
    if not isinstance(error, DBAPIError):
        return None
    state = getattr(error.orig, "sqlstate", None) or ""
    code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_FULL or state == "53100":
        return DiskFullError(f"The database's disk is full; {_KEPT}.")
    # PostgreSQL's class 54 is for a statement past a limit, which no wait will mend.
    passing = isinstance(error, OperationalError) and not state.startswith("54")
    if error.connection_invalidated or (code in _SQLITE_PASSING if code else passing):
        return UnavailableError("The database is not answering; try again once it is back.")
    return None


def first_line(error: BaseException) -> str:
    """What the driver or the system said, for an operator."""
    cause = error.__cause__ or error
    return str(getattr(cause, "orig", cause)).partition("\n")[0][:300].rstrip(".")


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if explanation := explain(error):
            raise explanation from error
        raise


def free_space(path: Path) -> int:
    return shutil.disk_usage(next(p for p in (path, *path.parents) if p.exists())).free


def require_room(folder: Path, size: int, reserve: int) -> None:
    """Large files stop short of the reserve, so that the database can still say what happened."""
    free = free_space(folder)
    if free - size < reserve:
        raise DiskFullError(
            f"The disk is full: {file_size(size)} is to be written and {file_size(free)} is free, "
            f"of which {file_size(reserve)} is held back (BIASLINE_DISK_RESERVE); {_KEPT}."
        )
