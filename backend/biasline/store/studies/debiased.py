"""Debiased checkpoints, each written once by a worker and kept while its original is."""

from typing import Any

from sqlalchemy import Connection, Row, select

from biasline.domain.errors import ConflictError
from biasline.domain.jobs import Debiased, DebiasTask
from biasline.domain.schema import digest
from biasline.domain.studies.requests import DebiasRequest
from biasline.store.db.engine import Store
from biasline.store.db.queries import insert_new, one
from biasline.store.db.tables import debiased, jobs
from biasline.store.queue.submit import request_jobs
from biasline.store.studies.checkpoints import get_checkpoint
from biasline.store.studies.runs import get_run
from biasline.store.studies.studies import get_study


def request_debiased(
    store: Store, checkpoint: str, request: DebiasRequest, axis: str | None
) -> Debiased:
    """Asking the same again gives the same one."""
    with store.write() as connection:
        run = get_run(connection, get_checkpoint(connection, checkpoint).run)
        if run.system:
            raise ConflictError("A translator cannot be debiased; choose a language model.")
        study, asked = get_study(connection, run.study, axis), request.model_dump()
        key = f"debiased-{digest([checkpoint, study.added_axis, asked])[:24]}"
        task = DebiasTask(checkpoint=checkpoint, axis=study.axis.key, debiased=key)
        request_jobs(store, connection, checkpoint, [task])
        insert_new(connection, debiased, id=key, checkpoint=checkpoint, **asked)
        return get_debiased(connection, key)


def get_debiased(connection: Connection, key: str) -> Debiased:
    return Debiased.model_validate(_row(connection, key))


def file_of(connection: Connection, key: str) -> str:
    if (row := _row(connection, key)).file is None:
        raise ConflictError(f"The debiased checkpoint is {row.status}, so it has no file.")
    return str(row.file)


def _row(connection: Connection, key: str) -> Row[Any]:
    named = jobs.c.parameters["debiased"].as_string() == debiased.c.id
    its_job = (jobs.c.checkpoint == debiased.c.checkpoint) & named
    query = select(debiased, jobs.c.run, jobs.c.status, jobs.c.error).join(jobs, its_job)
    row = one(connection, query, "debiased checkpoint", key)
    get_run(connection, row.run)  # its study may be deleted
    return row
