"""Measuring a study or a run again."""

from fastapi import APIRouter
from sqlalchemy import Connection

from biasline.api.dependencies import Context, Me, Services, Writing
from biasline.domain.measures.remeasure import RemeasureRequest, Remeasuring
from biasline.domain.studies.run import Run
from biasline.domain.team.accounts import User
from biasline.store.results.remeasure import remeasure
from biasline.store.studies.runs import get_run
from biasline.store.studies.studies import get_study
from biasline.store.team.audit_log import record

router = APIRouter()


@router.post("/studies/{study}/remeasure", status_code=202, tags=["studies"])
def remeasure_study(
    study: str,
    user: Me,
    connection: Writing,
    services: Context,
    request: RemeasureRequest | None = None,
) -> Remeasuring:
    """Every checkpoint that has its weights, on every axis, with its sweeps and the forks."""
    return _remeasure(services, connection, user, request, study)


@router.post("/runs/{run}/remeasure", status_code=202, tags=["runs"])
def remeasure_run(
    run: str,
    user: Me,
    connection: Writing,
    services: Context,
    request: RemeasureRequest | None = None,
) -> Remeasuring:
    """Every checkpoint that has its weights, on every axis, with its sweeps."""
    found = get_run(connection, run)
    return _remeasure(services, connection, user, request, found.study, found)


def _remeasure(
    services: Services,
    connection: Connection,
    user: User,
    request: RemeasureRequest | None,
    study: str,
    run: Run | None = None,
) -> Remeasuring:
    older = bool(request and request.older)
    started = remeasure(services.store, connection, study, older, run.id if run else None)
    if started.jobs:
        name = f"{run.label} of " if run else ""
        text = f"had {name}“{get_study(connection, study).name}” measured again"
        record(connection, user.id, "study.remeasured", text, study, study)
    return started
