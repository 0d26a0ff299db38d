"""Opening the store: one database, shared with the job engine, and the blobs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from dbos import DBOSClient
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from biasline.domain.errors import InputError
from biasline.domain.settings import Settings
from biasline.store.blobs import Blobs

APPLICATION = "biasline"


class Store:
    def __init__(self, settings: Settings) -> None:
        try:
            settings.home.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot create {settings.home} ({error.strerror}); set BIASLINE_HOME to a "
                "folder that you can write to."
            ) from None
        self.settings = settings
        self.engine = _engine(_database_url(settings))
        self.blobs = Blobs(settings)

    @property
    def url(self) -> str:
        """With the password, for the job engine; never show it."""
        return self.engine.url.render_as_string(hide_password=False)

    @cached_property
    def job_engine(self) -> DBOSClient:
        return DBOSClient(system_database_url=self.url, application_name=APPLICATION, lazy=True)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One snapshot, so that several queries agree with each other."""
        with self.engine.connect() as connection:
            if self.engine.name == "postgresql":
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that commits unless the block raises."""
        with self.engine.connect().execution_options(writes=True) as connection, connection.begin():
            yield connection

    def close(self) -> None:
        if "job_engine" in vars(self):
            self.job_engine.destroy()
        self.engine.dispose()


def _database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.home / "biasline.sqlite"))
    try:
        url = make_url(settings.database_url)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise InputError("BIASLINE_DATABASE_URL must be sqlite:///FILE or postgresql://USER@HOST/NAME.")


def _engine(url: URL) -> Engine:
    if url.get_backend_name() != "sqlite":
        return create_engine(url, pool_pre_ping=True, max_overflow=40)
    engine = create_engine(url, max_overflow=-1, connect_args={"timeout": 60})

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.isolation_level = None  # transactions begin below, not in the driver
        for pragma in ("journal_mode=WAL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A transaction that takes the write lock only midway fails at once instead of waiting.
        writes = connection.get_execution_options().get("writes")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine
