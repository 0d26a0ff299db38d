"""Reading runs, and keeping a run's status in step with its jobs."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Select, Text, bindparam, func, select, update

from biasline.domain.responses import Page
from biasline.domain.studies.run import ACTIVE, Run, Status, overall_status
from biasline.domain.translation.study import KINDS
from biasline.store.db.queries import one, page_of
from biasline.store.db.tables import checkpoints, jobs, runs, studies

_NEWEST_STEP = select(func.max(checkpoints.c.step)).where(checkpoints.c.run == runs.c.id)
_RUNS: Select[*tuple[Any, ...]] = (
    select(runs, _NEWEST_STEP.scalar_subquery().label("step"))
    .join(studies)
    .order_by(studies.c.created_at.desc(), studies.c.id, *runs.c["arm_order", "arm", "seed"])
)
_LIVING = _RUNS.where(studies.c.deleted_at.is_(None))
_SUBJECT = bindparam("subject", type_=Text)
_OWNER = func.coalesce(select(runs.c.study).filter_by(id=_SUBJECT).scalar_subquery(), _SUBJECT)
_REVISION = select(studies.c.revision).where(studies.c.id == _OWNER)


def get_run(connection: Connection, run: str) -> Run:
    return Run.model_validate(one(connection, _LIVING, "run", run))


def runs_of(connection: Connection, study: str) -> list[Run]:
    return runs_by_study(connection, [study])[study]


def runs_by_study(connection: Connection, ids: Sequence[str]) -> dict[str, list[Run]]:
    """Of translation systems, those trained here come first, and baselines first among them."""
    found: dict[str, list[Run]] = {study: [] for study in ids}
    for row in connection.execute(_RUNS.where(runs.c.study.in_(ids))):
        found[row.study].append(Run.model_validate(row._asdict()))
    for members in found.values():
        members.sort(key=lambda r: (KINDS.index(r.system.kind), r.arm) if r.system else (0, ""))
    return found


def page_runs(
    connection: Connection, study: str | None, status: Status | None, limit: int, offset: int
) -> Page[Run]:
    query = _LIVING.where(runs.c.study == study) if study else _LIVING
    query = query.where(runs.c.status == status) if status else query
    return page_of(connection, query, limit, offset, Run.model_validate)


def touch(connection: Connection, run: str) -> None:
    """Raise the revision of the run's study.

    Call this first in any transaction that changes a run's jobs: the row lock that it takes makes
    such transactions wait for each other, so two jobs that end together cannot both miss that.
    """
    study = select(runs.c.study).where(runs.c.id == run).scalar_subquery()
    raised = update(studies).values(revision=studies.c.revision + 1)
    connection.execute(raised.where(studies.c.id == study))


def study_revision(connection: Connection, subject: str) -> int | None:
    """That of a study, or of a run's study; None if there is neither."""
    if "\0" in subject:
        return None
    found: int | None = connection.scalar(_REVISION, {"subject": subject})
    return found


def settle(connection: Connection, run: str) -> None:
    """Set a run's status from the jobs that it waits for.

    An added measure cannot fail it, and it is whole without the sweeps that were cancelled.
    """
    waited_for = select(jobs.c.status, jobs.c.error).filter_by(run=run, required=True)
    decisive = waited_for.where(
        (jobs.c.kind != "added_measure") | jobs.c.status.in_(ACTIVE),
        (jobs.c.kind != "sweep") | (jobs.c.status != "cancelled"),
    )
    rows = connection.execute(decisive.order_by(jobs.c.created_at)).all()
    status = overall_status([row.status for row in rows])
    error = next((row.error for row in rows if row.status == "failed"), None)
    own = update(runs).filter_by(id=run).values(status=status, error=error)
    # A run from a bundle has no jobs, and keeps the status that it came with.
    made_here = select(studies.c.id).where(studies.c.bundle.is_(None))
    connection.execute(own if rows else own.where(runs.c.study.in_(made_here)))
