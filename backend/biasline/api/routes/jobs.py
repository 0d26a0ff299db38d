"""Jobs: reading, cancelling and retrying them."""

from typing import Annotated

from fastapi import APIRouter, Query

from biasline.api.dependencies import Context, Me, Paging, Reading, note
from biasline.api.routes.studies import TheStudy
from biasline.domain.formatting import plural
from biasline.domain.jobs import Job, JobCount, JobKind, LogLine
from biasline.domain.responses import Page
from biasline.domain.studies.run import Status
from biasline.store.queue import jobs, submit

router = APIRouter(tags=["jobs"])


@router.get("/jobs")
def list_jobs(
    connection: Reading,
    paging: Paging,
    status: Annotated[list[Status], Query(default_factory=list)],
    kind: Annotated[list[JobKind], Query(default_factory=list)],
    study: str | None = None,
) -> Page[Job]:
    return jobs.page_jobs(connection, study, status, kind, paging.limit, paging.offset)


@router.get("/jobs/{job}")
def get_job(job: str, connection: Reading) -> Job:
    return jobs.get_job(connection, job)


@router.get("/jobs/{job}/log")
def get_log(job: str, connection: Reading, paging: Paging) -> Page[LogLine]:
    return jobs.page_log(connection, job, paging.limit, paging.offset)


@router.post("/jobs/{job}/cancel")
def cancel_job(job: str, services: Context, user: Me) -> Job:
    submit.cancel(services.store, job=job)
    return _noted(services, user, job, "cancelled")


@router.post("/jobs/{job}/retry")
def retry_job(job: str, services: Context, user: Me) -> Job:
    submit.retry(services.store, job=job)
    return _noted(services, user, job, "retried")


@router.post("/studies/{study}/cancel")
def cancel_study(
    study: TheStudy,
    services: Context,
    user: Me,
    only_sweeps: Annotated[bool, Query(description="The study still finishes.")] = False,
) -> JobCount:
    """All its queued and running jobs, or only those that judge the erasers."""
    count = submit.cancel_study(services.store, study.id, only_sweeps)
    text = f"cancelled {plural(count, 'sweep' if only_sweeps else 'job')} of {{}}"
    note(services, user, "study.cancelled", text, study.id)
    return JobCount(jobs=count)


@router.post("/studies/{study}/retry")
def retry_study(study: TheStudy, services: Context, user: Me) -> JobCount:
    """All its failed and cancelled jobs."""
    count = submit.retry_study(services.store, study.id)
    note(services, user, "study.retried", f"retried {plural(count, 'job')} of {{}}", study.id)
    return JobCount(jobs=count)


def _noted(services: Context, user: Me, job: str, verb: str) -> Job:
    with services.store.read() as connection:
        found = jobs.get_job(connection, job)
    note(services, user, f"job.{verb}", f"{verb} a {found.kind} job of {{}}", found.study)
    return found
