"""Reverts, each worked out once by a worker. One stays readable after its run is pruned."""

from typing import Any

from sqlalchemy import Connection, Select, select

from biasline.domain.errors import ConflictError, InputError
from biasline.domain.jobs import RevertTask
from biasline.domain.responses import Page
from biasline.domain.schema import digest
from biasline.domain.studies.reverts import METHOD, Revert, RevertRequest
from biasline.domain.studies.run import Run
from biasline.store.db.engine import Store
from biasline.store.db.queries import insert_new, one, page_of
from biasline.store.db.tables import checkpoints, jobs, reverts
from biasline.store.queue.submit import request_jobs
from biasline.store.studies.checkpoints import get_checkpoint, list_checkpoints, weights_of
from biasline.store.studies.runs import get_run
from biasline.store.studies.study_axes import get_study_axis

_EARLIER = checkpoints.alias("earlier_checkpoint")
_ITS_JOB = (jobs.c.checkpoint == reverts.c.checkpoint) & (
    jobs.c.parameters["revert"].as_string() == reverts.c.id
)
_REVERTS: Select[*tuple[Any, ...]] = (
    select(*reverts.c["id", "checkpoint", "gaps"], reverts.c.earlier.label("to"))
    .add_columns(checkpoints.c.run, checkpoints.c.step)
    .add_columns(_EARLIER.c.run.label("to_run"), _EARLIER.c.step.label("to_step"))
    .add_columns(jobs.c.id.label("job"), jobs.c.status, jobs.c.error)
    .join_from(reverts, checkpoints, checkpoints.c.id == reverts.c.checkpoint)
    .join(_EARLIER, _EARLIER.c.id == reverts.c.earlier)
    .join(jobs, _ITS_JOB)
    .order_by(jobs.c.created_at.desc(), reverts.c.id)
)


def request_revert(
    store: Store, checkpoint: str, request: RevertRequest, axis: str | None
) -> Revert:
    """Asking the same again gives the same one."""
    with store.write() as connection:
        later = get_checkpoint(connection, checkpoint)
        earlier = get_checkpoint(
            connection, request.to or list_checkpoints(connection, later.run)[0].id
        )
        run, other = (get_run(connection, each.run) for each in (later, earlier))
        _require_blocks(run, other)
        if earlier.id == later.id:
            raise InputError("A checkpoint cannot be reverted to itself; choose two.")
        task = {
            "checkpoint": later.id,
            "axis": get_study_axis(connection, run.study, axis).axis.key,
        }
        key = f"revert-{digest([METHOD, task, earlier.id])[:24]}"
        known = connection.execute(_REVERTS.where(reverts.c.id == key)).first()
        if not (known and known.status == "finished"):
            weights_of(connection, earlier.id)
            request_jobs(
                store, connection, later.id, [RevertTask.model_validate(task | {"revert": key})]
            )
            insert_new(connection, reverts, id=key, earlier=earlier.id, **task)
        return get_revert(connection, key)


def get_revert(connection: Connection, key: str) -> Revert:
    row = one(connection, _REVERTS, "revert", key)
    get_run(connection, row.run)  # its study may be deleted
    return Revert.model_validate(row)


def page_reverts(
    connection: Connection, run: str, axis: str, limit: int, offset: int
) -> Page[Revert]:
    query = _REVERTS.where(checkpoints.c.run == run, reverts.c.axis == axis)
    return page_of(connection, query, limit, offset, Revert.model_validate)


def _require_blocks(run: Run, other: Run) -> None:
    """The worker compares their shapes."""
    if run.system or other.system or run.family not in ("recurrent", "causal", "masked"):
        raise ConflictError("Only a language model has blocks to revert.")
    if run.family != other.family:
        raise ConflictError("The two checkpoints are not of one model, so they share no blocks.")
