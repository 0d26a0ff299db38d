"""Queueing, cancelling and retrying jobs. A job is enqueued in the transaction that makes it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from biasline.domain.errors import ConflictError
from biasline.domain.jobs import Task, is_sweep
from biasline.domain.measures.catalogue import TRANSLATION_MEASURES
from biasline.domain.studies.run import ACTIVE, Status
from biasline.store.db.engine import Store
from biasline.store.db.queries import row_of
from biasline.store.db.tables import (
    TASK_COLUMNS,
    checkpoints,
    job_log,
    jobs,
    new_id,
    now,
    runs,
)
from biasline.store.queue.enqueue import offer
from biasline.store.studies.checkpoints import get_checkpoint, weights_of
from biasline.store.studies.runs import get_run, runs_of, settle, touch

_RETRYABLE: tuple[Status, ...] = ("failed", "cancelled")
_FRESH = {
    "status": "queued",
    "crashes": 0,
    "losses": 0,
    "done": 0,
    **dict.fromkeys(("lease", "stage", "total", "rate", "error", "started_at", "finished_at")),
}


def submit(
    store: Store, connection: Connection, run: str, task: Task, required: bool = True
) -> str:
    """Queue a job, unless the run has one for this task; returns its id.

    A job that is not `required` was asked for by a person, who is waiting for it. It goes on the
    interactive queue, and the run's status does not depend on it.
    """
    parameters = task.model_dump(exclude_none=True)
    identity = {"run": run} | {key: parameters.pop(key, None) for key in TASK_COLUMNS}
    for alike in connection.execute(
        select(jobs.c.id, jobs.c.parameters).filter_by(**identity)
    ).all():
        if alike.parameters == parameters:
            return str(alike.id)
    job = new_id("job")
    queue = "train" if task.kind == "train" else "analysis" if required else "interactive"
    if parameters.get("measure") in TRANSLATION_MEASURES:  # typed sentences must not wait for it
        queue = "analysis"
    fields = {"id": job, "queue": queue, "required": required, "attempt": 1, "created_at": now()}
    connection.execute(insert(jobs).values(identity | fields | _FRESH | {"parameters": parameters}))
    offer(store, connection, job)
    return job


def run_again(store: Store, connection: Connection, run: str, ids: Collection[str]) -> None:
    """Queue those of these jobs that have ended. They skip each result that they have stored."""
    ended = connection.execute(select(jobs).filter_by(run=run).where(jobs.c.status.not_in(ACTIVE)))
    wanted = set(ids)
    requeue(store, connection, run, [row for row in ended if row.id in wanted])


def request_jobs(
    store: Store, connection: Connection, checkpoint: str, tasks: Iterable[Task]
) -> list[str]:
    """Queue what a person asks of one checkpoint; what failed or was cancelled runs again."""
    run = get_run(connection, get_checkpoint(connection, checkpoint).run).id
    weights_of(connection, checkpoint)
    touch(connection, run)
    ids = [submit(store, connection, run, task, required=False) for task in tasks]
    ended = select(jobs).where(jobs.c.id.in_(ids), jobs.c.status.in_(_RETRYABLE))
    requeue(store, connection, run, connection.execute(ended).all())
    return ids


def cancel(store: Store, *, run: str | None = None, job: str | None = None) -> None:
    """Cancel a job, or all of a run's. A running job is stopped within a second or so."""
    with store.write() as connection:
        _cancel(connection, *_choose(connection, run, job, ACTIVE, "cancel"))


def cancel_study(store: Store, study: str, only_sweeps: bool = False) -> int:
    """All its queued and running jobs, or only those that judge the erasers. Returns how many."""
    with store.write() as connection:
        chosen = _of_study(connection, study, ACTIVE, only_sweeps)
        if not chosen:
            noun = "sweep" if only_sweeps else "job"
            raise ConflictError(f"No {noun} of the study is queued or running.")
        for run, own in chosen.items():
            _cancel(connection, run, own)
    return sum(map(len, chosen.values()))


def retry_study(store: Store, study: str) -> int:
    """All its failed and cancelled jobs. Returns how many."""
    with store.write() as connection:
        if not (chosen := _of_study(connection, study, _RETRYABLE)):
            raise ConflictError("No job of the study has failed or was cancelled.")
        for run, own in chosen.items():
            requeue(store, connection, run, own)
    return sum(map(len, chosen.values()))


def cancel_all(connection: Connection, run: str) -> None:
    active = select(jobs).where(jobs.c.status.in_(ACTIVE)).filter_by(run=run)
    _cancel(connection, run, connection.execute(active).all())


def withdraw(connection: Connection, run: str, chosen: Sequence[Row[Any]], why: str) -> None:
    """Jobs whose work is no longer wanted have none left. A running one loses its lease."""
    for row in (row for row in chosen if row.status != "finished"):
        ending = {"status": "finished", "lease": None, "error": None, "finished_at": now()}
        connection.execute(update(jobs).filter_by(id=row.id).values(ending))
        log(connection, row.id, why)
    settle(connection, run)


def retry(store: Store, *, run: str | None = None, job: str | None = None) -> None:
    """Queue a failed or cancelled job again, or all of a run's. Training goes on where it was."""
    with store.write() as connection:
        requeue(store, connection, *_choose(connection, run, job, _RETRYABLE, "retry"))


def measure_again(store: Store, connection: Connection, run: str) -> None:
    """Queue a run's measures and sweeps anew. They skip each result that is still current."""
    kinds = "measure", "added_measure", "sweep"
    wanted = select(jobs).where(jobs.c.kind.in_(kinds), jobs.c.status != "cancelled")
    kept = wanted.filter_by(run=run).join(checkpoints).where(checkpoints.c.weights.is_not(None))
    requeue(store, connection, run, connection.execute(kept).all())


def log(connection: Connection, job: str, text: str) -> None:
    connection.execute(insert(job_log).values(job=job, time=now(), text=text.replace("\0", "")))


def _choose(
    connection: Connection, run: str | None, job: str | None, statuses: Sequence[Status], verb: str
) -> tuple[str, Sequence[Row[Any]]]:
    """The run, and those of its jobs that the request is about."""
    query = select(jobs).where(jobs.c.status.in_(statuses)).order_by(jobs.c.created_at)
    if job is not None:
        run, query = row_of(connection, jobs, job).run, query.filter_by(id=job)
    owner = get_run(connection, run or "")
    touch(connection, owner.id)
    chosen = connection.execute(query.filter_by(run=owner.id)).all()
    if not chosen:
        noun, status = (
            ("job", row_of(connection, jobs, job).status) if job else ("run", owner.status)
        )
        raise ConflictError(f"The {noun} is {status}, so there is nothing to {verb}.")
    return owner.id, chosen


def _of_study(
    connection: Connection, study: str, statuses: Sequence[Status], only_sweeps: bool = False
) -> dict[str, list[Row[Any]]]:
    """By run, under the study's lock."""
    for run in runs_of(connection, study)[:1]:
        touch(connection, run.id)
    own = select(jobs).join(runs).where(runs.c.study == study, jobs.c.status.in_(statuses))
    found = defaultdict(list)
    for row in connection.execute(own.order_by(jobs.c.created_at)):
        if not only_sweeps or is_sweep(row.kind, row.parameters.get("measure")):
            found[row.run].append(row)
    return found


def _cancel(connection: Connection, run: str, chosen: Sequence[Row[Any]]) -> None:
    for row in chosen:
        ending = {"status": "cancelled", "lease": None, "rate": None, "finished_at": now()}
        connection.execute(update(jobs).filter_by(id=row.id).values(ending))
        log(connection, row.id, "Cancelled.")
    settle(connection, run)


def requeue(store: Store, connection: Connection, run: str, chosen: Sequence[Row[Any]]) -> None:
    for row in chosen:
        attempt = row.attempt + 1
        connection.execute(update(jobs).filter_by(id=row.id).values(_FRESH | {"attempt": attempt}))
        log(connection, row.id, f"Queued again, as attempt {attempt}.")
        offer(store, connection, row.id)
    settle(connection, run)
