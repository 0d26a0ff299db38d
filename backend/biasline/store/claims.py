"""A worker's hold on a job. Whoever has lost it, to a cancel or a restart, can write nothing."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection, func, select, update

from biasline.domain.resources import ACTIVE, Fault
from biasline.store.database import Store
from biasline.store.rows import row_of
from biasline.store.runs import settle, touch
from biasline.store.submission import log
from biasline.store.tables import jobs, now

MAX_STARTS = 5


class ClaimLostError(Exception):
    """The job was cancelled, or has been started again elsewhere."""


@dataclass(frozen=True)
class Claim:
    store: Store
    job: str
    run: str
    token: str

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that stores the job's work, which also counts as making headway."""
        with self.store.write() as connection:
            touch(connection, self.run)
            self._update(connection, starts=1)
            yield connection

    def report(
        self,
        stage: str,
        done: int = 0,
        total: int | None = None,
        unit: str | None = None,
        rate: float | None = None,
    ) -> None:
        with self.store.write() as connection:
            self._update(connection, stage=stage, done=done, total=total, unit=unit, rate=rate)

    def log(self, text: str) -> None:
        with self.store.write() as connection:
            log(connection, self.job, text)

    def is_held(self) -> bool:
        with self.store.read() as connection:
            return self.token == str(connection.scalar(select(jobs.c.claim).filter_by(id=self.job)))

    def end(self, fault: Fault | None = None) -> None:
        """Mark the job finished, or failed with `fault`."""
        with self.write() as connection:
            _end(connection, self.job, self.run, fault)

    def _update(self, connection: Connection, **values: object) -> None:
        ours = update(jobs).filter_by(id=self.job, claim=self.token)
        if not connection.execute(ours.values(values)).rowcount:
            raise ClaimLostError


def take(store: Store, job: str, attempt: int, worker: str) -> Claim | None:
    """Start a job, or take it up after a crash; None if it has ended or keeps crashing."""
    with store.write() as connection:
        run = row_of(connection, jobs, job).run
        touch(connection, run)
        row = row_of(connection, jobs, job)
        if row.attempt != attempt or row.status not in ACTIVE:
            return None
        if row.starts >= MAX_STARTS:
            message = (
                f"The job was killed {MAX_STARTS} times in a row without storing anything; check "
                "that the worker has enough memory, then retry."
            )
            _end(connection, job, run, Fault(code="crashed", message=message))
            return None
        token = secrets.token_hex(8)
        values = {"status": "running", "claim": token, "worker": worker, "starts": row.starts + 1}
        started = (
            update(jobs).filter_by(id=job).values(started_at=row.started_at or now(), **values)
        )
        connection.execute(started)
        log(connection, job, f"{'Taken up again' if row.starts else 'Started'} by {worker}.")
        settle(connection, run)
        return Claim(store, job, run, token)


def _end(connection: Connection, job: str, run: str, fault: Fault | None) -> None:
    values: dict[str, object] = {"claim": None, "rate": None, "finished_at": now()}
    if fault:
        values |= {"status": "failed", "error": fault.model_dump()}
    else:
        values |= {"status": "finished", "stage": None, "done": func.coalesce(jobs.c.total, 0)}
    connection.execute(update(jobs).filter_by(id=job).values(values))
    log(connection, job, fault.message if fault else "Finished.")
    settle(connection, run)
