"""Opening the store: one database, shared with the job engine, and the blobs."""

import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from dbos import DBOSClient
from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError

from biasline.domain.errors import InputError
from biasline.domain.settings import Settings
from biasline.store.blobs.files import hash_of
from biasline.store.blobs.store import Blobs
from biasline.store.db.errors import explained
from biasline.store.db.tables import blob_writes, now

APPLICATION = "biasline"
_SQLITE_CACHE_KB = 24_000  # a connection's; enough for the rows of a large study

# A host that vanishes must show as an error within a minute, not after TCP's two hours.
NETWORK_LIMITS = {
    "connect_timeout": 10,
    "keepalives_idle": 20,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60_000,
}


class Store:
    """A full disk comes out of its transactions as `DiskFullError`, an outage as
    `UnavailableError`."""

    def __init__(self, settings: Settings, for_worker: bool = False) -> None:
        try:
            settings.home.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot create {settings.home} ({error.strerror}); set BIASLINE_HOME to a "
                "folder that you can write to."
            ) from None
        self.settings, self._for_worker = settings, for_worker
        self.engine = _engine(_database_url(settings), kept=1 if for_worker else 10)
        self.blobs = Blobs(settings)

    @property
    def url(self) -> str:
        """With the password, for the job engine; never show it."""
        return self.engine.url.render_as_string(hide_password=False)

    @property
    def label(self) -> str:
        """The database's address, fit to be shown."""
        url = self.engine.url.set(drivername=self.engine.name, query={})
        return str(self.file or url.render_as_string(hide_password=True))

    @property
    def file(self) -> Path | None:
        """None for PostgreSQL."""
        return Path(self.engine.url.database or "") if self.engine.name == "sqlite" else None

    @property
    def stall_limit(self) -> str:
        """The setting by which PostgreSQL frees the locks of a worker that froze holding them."""
        return f"idle_in_transaction_session_timeout={self.settings.takeover_seconds * 1000:.0f}"

    @cached_property
    def job_engine(self) -> DBOSClient:
        return DBOSClient(system_database_url=self.url, application_name=APPLICATION, lazy=True)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One snapshot, so that several queries agree with each other."""
        with explained(), self.engine.connect() as connection:
            if self.engine.name == "sqlite":
                yield connection
                return
            connection.execution_options(
                isolation_level="REPEATABLE READ", postgresql_readonly=True
            )
            yield connection
            # After a rollback psycopg forgets its prepared statements, and each is planned anew.
            connection.commit()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that commits unless the block raises."""
        with (
            explained(),
            self.engine.connect().execution_options(writes=True) as connection,
            connection.begin(),
        ):
            if self._for_worker and not self.file:
                connection.exec_driver_sql(f"SET LOCAL {self.stall_limit}")
            yield connection

    @contextmanager
    def exclusively(self, task: str) -> Iterator[None]:
        """Wait until no other process, on any machine, is at this task."""
        if self.file:
            with FileLock(self.file.with_name(f".{self.file.name}.{task}.lock")):
                yield
            return
        with explained(), self.engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            try:
                # Polled: a waiting statement would hold up the holder's CREATE INDEX CONCURRENTLY.
                attempt = select(func.pg_try_advisory_lock(zlib.crc32(task.encode())))
                while not connection.scalar(attempt):
                    time.sleep(0.2)
                yield
            finally:
                connection.invalidate()  # closing it frees the lock

    def keep(self, content: bytes | Path, connection: Connection | None = None) -> str:
        """Store a blob that a row is about to refer to. Inside a transaction, pass `connection`.

        The write is noted first, which keeps the collector off the blob until that row exists.
        """
        key = hash_of(content)
        dialect = sqlite if self.file else postgresql
        noted = dialect.insert(blob_writes).values(key=key, time=now(), writes=1)
        again = {"time": now(), "writes": blob_writes.c.writes + 1}
        with nullcontext(connection) if connection else self.write() as writing:
            writing.execute(noted.on_conflict_do_update(index_elements=["key"], set_=again))
        return self.blobs.put(content, key)

    def close(self) -> None:
        if "job_engine" in vars(self):
            self.job_engine.destroy()
        self.engine.dispose()


def clock(connection: Connection) -> datetime:
    """The database's time, on which machines agree whatever their own clocks say."""
    if connection.dialect.name == "sqlite":
        return now()
    moment: datetime = connection.execute(select(func.clock_timestamp())).scalar_one()
    return moment


def _database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.home / "biasline.sqlite"))
    try:
        url = make_url(settings.database_url)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        if settings.database_url.partition("?")[0].count("@") > 1:
            raise InputError(
                "BIASLINE_DATABASE_URL has an @ in its user or password; write it as %40, or give "
                "the password in PGPASSWORD."
            )
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise InputError("BIASLINE_DATABASE_URL must be sqlite:///FILE or postgresql://USER@HOST/NAME.")


def _engine(url: URL, kept: int) -> Engine:
    """`kept` connections stay open between uses. Errors leave out the values of a statement."""
    if url.get_backend_name() != "sqlite":
        limits = {name: value for name, value in NETWORK_LIMITS.items() if name not in url.query}
        pool = {"pool_pre_ping": True, "pool_size": kept, "max_overflow": 35}
        return create_engine(url, connect_args=limits, hide_parameters=True, **pool)
    pool = {"max_overflow": -1, "pool_use_lifo": True}  # the last one used has the warmest cache
    engine = create_engine(url, connect_args={"timeout": 60}, hide_parameters=True, **pool)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.isolation_level = None  # transactions begin below, not in the driver
        for pragma in ("journal_mode=WAL", "foreign_keys=ON", f"cache_size=-{_SQLITE_CACHE_KB}"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A transaction that takes the write lock only midway fails at once instead of waiting.
        writes = connection.get_execution_options().get("writes")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine
