"""Runs: one seed each."""

from typing import Annotated

from fastapi import APIRouter, Depends

from biasline.api.dependencies import AxisName, Context, Me, Paging, Reading, note
from biasline.domain.importing.imports import Closing
from biasline.domain.measures.series import Series
from biasline.domain.responses import Page
from biasline.domain.studies.run import Checkpoint, Run, Status
from biasline.store.queue import submit
from biasline.store.results.curves import Curves
from biasline.store.studies import closing as closed_runs
from biasline.store.studies import runs
from biasline.store.studies.checkpoints import page_checkpoints
from biasline.store.studies.study_axes import get_study_axis

router = APIRouter(prefix="/runs", tags=["runs"])


@router.get("")
def list_runs(
    connection: Reading, paging: Paging, study: str | None = None, status: Status | None = None
) -> Page[Run]:
    return runs.page_runs(connection, study, status, paging.limit, paging.offset)


@router.get("/{run}")
def get_run(run: str, connection: Reading) -> Run:
    """A run is `finished` once its checkpoints are measured too."""
    return runs.get_run(connection, run)


TheRun = Annotated[Run, Depends(get_run)]


def _axis_inputs(run: TheRun, connection: Reading, axis: AxisName = None) -> dict[str, str]:
    return get_study_axis(connection, run.study, axis).inputs


AxisInputs = Annotated[dict[str, str], Depends(_axis_inputs)]


@router.get("/{run}/checkpoints")
def list_checkpoints(run: TheRun, connection: Reading, paging: Paging) -> Page[Checkpoint]:
    return page_checkpoints(connection, run.id, paging.limit, paging.offset)


@router.get("/{run}/series")
def get_series(
    run: str, services: Context, measure: str, axis: AxisName = None, signature: str | None = None
) -> Series:
    """One scalar along the run's checkpoints, under one signature."""
    with services.store.read() as connection:  # each dependency would take a turn in a thread
        found = runs.get_run(connection, run)
        inputs = get_study_axis(connection, found.study, axis).inputs
        curves = Curves(connection, [found], [measure], signature=signature, inputs=inputs)
        return curves.series(measure)[run]


@router.post("/{run}/cancel")
def cancel_run(run: str, services: Context, user: Me) -> Run:
    """Stop training and measuring. What is stored stays."""
    submit.cancel(services.store, run=run)
    return _noted(services, user, run, "cancelled")


@router.post("/{run}/retry")
def retry_run(run: str, services: Context, user: Me) -> Run:
    """Go on from the last checkpoint of a failed or cancelled run."""
    submit.retry(services.store, run=run)
    return _noted(services, user, run, "retried")


@router.post("/{run}/close")
def close_run(run: str, services: Context, closing: Closing | None = None) -> Run:
    """Say that a logged or watched run has all its checkpoints, so that it can be judged."""
    closed_runs.close_run(services.store, run, closing.unsent if closing else ())
    with services.store.read() as connection:
        return runs.get_run(connection, run)


def _noted(services: Context, user: Me, run: str, verb: str) -> Run:
    with services.store.read() as connection:
        found = runs.get_run(connection, run)
    note(services, user, f"run.{verb}", f"{verb} {found.label} of {{}}", found.study)
    return found
