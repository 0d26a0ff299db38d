"""A worker's hold on a job. Whoever has lost it, to a cancel or a takeover, can write nothing."""

import secrets
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, func, select, update

from biasline.domain.errors import DiskFullError, UnavailableError
from biasline.domain.operations import LANES
from biasline.domain.responses import ErrorInfo
from biasline.store.db.engine import Store
from biasline.store.db.queries import row_of
from biasline.store.db.tables import jobs, now
from biasline.store.maintenance.dropping import delete_blobs, drop_measured
from biasline.store.queue.enqueue import offer
from biasline.store.queue.submit import log
from biasline.store.studies.runs import settle, touch

Failure = Literal["crashes", "losses"]
FAILURE_LIMITS: dict[Failure, int] = {"crashes": 3, "losses": 10}
"""How many in a row, with nothing stored between them, fail a job. A worker is often lost for
reasons that have nothing to do with its jobs."""


class LeaseLostError(Exception):
    """The job was cancelled, or has been taken over."""


@dataclass(frozen=True)
class Lease:
    store: Store
    job: str
    run: str
    token: str

    def write(self, progress: bool = True) -> AbstractContextManager[Connection]:
        """A transaction that stores the job's work. What each start stores is no `progress`."""
        self.store.blobs.require_undamaged()
        return self._transaction(progress)

    @contextmanager
    def _transaction(self, progress: bool = True) -> Iterator[Connection]:
        with self.store.write() as connection:
            touch(connection, self.run)
            self._update(connection, **dict.fromkeys(FAILURE_LIMITS if progress else (), 0))
            yield connection

    def report(
        self,
        stage: str,
        done: int = 0,
        total: int | None = None,
        unit: str | None = None,
        rate: float | None = None,
    ) -> None:
        """Progress is not worth stopping for, so it is dropped while the database is away."""
        with suppress(UnavailableError, DiskFullError), self.store.write() as connection:
            self._update(connection, stage=stage, done=done, total=total, unit=unit, rate=rate)

    def log(self, text: str) -> None:
        with self.store.write() as connection:
            self._update(connection)
            log(connection, self.job, text)

    def is_held(self) -> bool:
        with self.store.read() as connection:
            return self.token == str(connection.scalar(select(jobs.c.lease).filter_by(id=self.job)))

    def end(self, fault: ErrorInfo | None = None, trace: str | None = None) -> None:
        """Mark the job finished, or failed with `fault`."""
        with self._transaction() as connection:
            if trace:
                log(connection, self.job, trace)
            _end(connection, self.job, self.run, fault)
            dropped = drop_measured(connection, self.run)
        delete_blobs(self.store, dropped)

    def hand_back(self, cause: str, failure: Failure | None = None, advice: str = "") -> None:
        """Queue the job again for any worker, or fail it after one `failure` too many."""
        with self._transaction(progress=False) as connection:
            if failure:
                count = row_of(connection, jobs, self.job)._mapping[failure] + 1
                self._update(connection, **{failure: count})
                if count >= FAILURE_LIMITS[failure]:
                    message = f"{cause}, {count} times in a row with nothing stored; {advice}."
                    _end(connection, self.job, self.run, ErrorInfo(code="crashed", message=message))
                    return
            waiting = {"status": "queued", "lease": None, "rate": None}
            self._update(connection, stage="Waiting for a worker to take it up", **waiting)
            log(connection, self.job, f"{cause}; the job is queued again.")
            offer(self.store, connection, self.job, first=True)
            settle(connection, self.run)

    def _update(self, connection: Connection, **values: object) -> None:
        ours = update(jobs).filter_by(id=self.job, lease=self.token)
        if not connection.execute(ours.values({"lease": self.token, **values})).rowcount:
            raise LeaseLostError


def new_token() -> str:
    return secrets.token_hex(8)


def take(
    store: Store,
    job: str,
    attempt: int,
    worker: str,
    token: str | None = None,
    lanes: Collection[str] = LANES,
) -> Lease | None:
    """Start a queued job; None if it is running or has ended, or waits in another lane."""
    token = token or new_token()
    with store.write() as connection:
        wanted = select(jobs).filter_by(id=job, attempt=attempt, status="queued")
        wanted = wanted.where(jobs.c.lane.in_(lanes))
        if (row := connection.execute(wanted).first()) is None:
            return None
        touch(connection, row.run)
        if (row := connection.execute(wanted).first()) is None:  # again, now under the lock
            return None
        values = {"status": "running", "lease": token, "worker": worker, "stage": "Starting"}
        started = update(jobs).filter_by(id=job).values(started_at=row.started_at or now())
        connection.execute(started.values(values))
        log(connection, job, f"{'Taken up again' if row.started_at else 'Started'} by {worker}.")
        settle(connection, row.run)
        return Lease(store, job, row.run, token)


def _end(connection: Connection, job: str, run: str, fault: ErrorInfo | None) -> None:
    values: dict[str, object] = {"lease": None, "rate": None, "finished_at": now()}
    if fault:
        values |= {"status": "failed", "error": fault.model_dump()}
    else:
        values |= {"status": "finished", "stage": None, "done": func.coalesce(jobs.c.total, 0)}
    connection.execute(update(jobs).filter_by(id=job).values(values))
    log(connection, job, fault.message if fault else "Finished.")
    settle(connection, run)
