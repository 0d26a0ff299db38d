"""Reverts, each worked out once by a worker. One stays readable after its run is pruned."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Select, func, select

from biasline.domain.errors import ConflictError, InputError
from biasline.domain.jobs import RevertTask
from biasline.domain.responses import Page
from biasline.domain.schema import digest
from biasline.domain.studies.bundles import BundledRevert
from biasline.domain.studies.reverts import METHOD, Revert, RevertRequest
from biasline.domain.studies.run import Run
from biasline.store.db.engine import Store
from biasline.store.db.queries import insert_new, one, page_of
from biasline.store.db.tables import checkpoints, jobs, reverts, runs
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
    .add_columns(jobs.c.id.label("job"), jobs.c.error)
    .add_columns(func.coalesce(jobs.c.status, "finished").label("status"))
    .join_from(reverts, checkpoints, checkpoints.c.id == reverts.c.checkpoint)
    .join(_EARLIER, _EARLIER.c.id == reverts.c.earlier)
    .outerjoin(jobs, _ITS_JOB)  # one from a bundle has no job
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
        key = _key(task, earlier.id)
        known = connection.execute(_REVERTS.where(reverts.c.id == key)).first()
        if not (known and known.status == "finished"):
            weights_of(connection, earlier.id)
            request_jobs(
                store, connection, later.id, [RevertTask.model_validate(task | {"revert": key})]
            )
            insert_new(connection, reverts, id=key, earlier=earlier.id, **task)
        return get_revert(connection, key)


def _key(task: Mapping[str, str], earlier: str) -> str:
    return f"revert-{digest([METHOD, task, earlier])[:24]}"


def bundled_reverts(connection: Connection, members: Sequence[Run]) -> list[BundledRevert]:
    """The finished ones among these runs."""
    seeds = {run.id: (run.arm, run.seed) for run in members}
    among = checkpoints.c.run.in_(seeds), _EARLIER.c.run.in_(seeds)
    return [
        BundledRevert(
            later=(*seeds[row.run], row.step),
            earlier=(*seeds[row.to_run], row.to_step),
            axis=row.axis,
            gaps=row.gaps,
        )
        for row in connection.execute(_REVERTS.add_columns(reverts.c.axis).where(*among))
        if row.gaps
    ]


def import_reverts(connection: Connection, study: str, bundled: Sequence[BundledRevert]) -> None:
    places = select(checkpoints.c.id, runs.c.arm, runs.c.seed, checkpoints.c.step)
    rows = connection.execute(places.join_from(checkpoints, runs).where(runs.c.study == study))
    ids = {(row.arm, row.seed, row.step): row.id for row in rows}
    for each in bundled:
        task, earlier = {"checkpoint": ids[each.later], "axis": each.axis}, ids[each.earlier]
        gaps = each.gaps.model_dump(mode="json")
        insert_new(connection, reverts, id=_key(task, earlier), earlier=earlier, gaps=gaps, **task)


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
