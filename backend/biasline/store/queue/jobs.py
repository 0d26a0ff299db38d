"""Reading jobs and their logs."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, Select, case, select

from biasline.domain.jobs import Job, JobKind, LogLine
from biasline.domain.responses import Page
from biasline.domain.studies.run import ACTIVE, Status, run_label
from biasline.domain.translation.study import System
from biasline.store.db.queries import one, page_of, row_of
from biasline.store.db.tables import (
    TASK_COLUMNS,
    checkpoints,
    job_log,
    jobs,
    runs,
    studies,
    study_axes,
)

_JOBS: Select[*tuple[Any, ...]] = (
    select(
        jobs, runs.c.study, runs.c.seed, runs.c.arm, runs.c.system, runs.c.clock, checkpoints.c.step
    )
    .add_columns(studies.c.name.label("study_name"), study_axes.c.entry, study_axes.c.position)
    .select_from(jobs)
    .join(runs, runs.c.id == jobs.c.run)
    .join(studies)
    .outerjoin(checkpoints, checkpoints.c.id == jobs.c.checkpoint)
    .outerjoin(study_axes, (study_axes.c.study == runs.c.study) & (study_axes.c.key == jobs.c.axis))
    .where(studies.c.deleted_at.is_(None))
)
_ORDER = (
    case({"running": 0, "queued": 1}, value=jobs.c.status, else_=2),
    case((jobs.c.status.in_(ACTIVE), jobs.c.created_at)),
    jobs.c.finished_at.desc(),
    jobs.c.id,
)


def _job(row: Row[Any]) -> Job:
    left = (row.total - row.done) / row.rate if row.rate and row.total else None
    label = run_label(row.arm, row.seed, row.system and System.model_validate(row.system))
    more = {
        "seconds_left": left,
        "run_label": label,
        "task": {key: row._mapping[key] for key in TASK_COLUMNS} | row.parameters,
        "measure": row.parameters.get("measure"),
        "axis": row.axis if row.position else None,
        "axis_label": row.entry["label"] if row.position else None,
    }
    return Job.model_validate({**row._mapping, **more})


def get_job(connection: Connection, job: str) -> Job:
    return _job(one(connection, _JOBS, "job", job))


def page_jobs(
    connection: Connection,
    study: str | None,
    statuses: Sequence[Status],
    kinds: Sequence[JobKind],
    limit: int,
    offset: int,
) -> Page[Job]:
    """Running jobs, then the queue in its order, then what ended, latest first."""
    # The page is chosen from `jobs` alone, so that only its own rows are joined to the others.
    theirs = select(runs.c.id).join(studies)
    if study:
        owned = jobs.c.run.in_(theirs.where(runs.c.study == study, studies.c.deleted_at.is_(None)))
    else:
        owned = jobs.c.run.not_in(theirs.where(studies.c.deleted_at.is_not(None)))
    query = select(jobs.c.id).where(owned).order_by(*_ORDER)
    query = query.where(jobs.c.status.in_(statuses)) if statuses else query
    query = query.where(jobs.c.kind.in_(kinds)) if kinds else query
    page = page_of(connection, query, limit, offset, lambda row: row.id)
    found = {row.id: row for row in connection.execute(_JOBS.where(jobs.c.id.in_(page.items)))}
    items = [_job(found[key]) for key in page.items if key in found]
    return Page(items=items, total=page.total, limit=limit, offset=offset)


def page_log(connection: Connection, job: str, limit: int, offset: int) -> Page[LogLine]:
    query = select(job_log).filter_by(job=row_of(connection, jobs, job).id).order_by(job_log.c.id)
    return page_of(connection, query, limit, offset, LogLine.model_validate)
