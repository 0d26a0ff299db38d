"""Giving up a checkpoint's weights, and doing so for a run that keeps few as it is measured."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Row, delete, select, update

from biasline.domain.errors import BiaslineError
from biasline.store.db.engine import Store
from biasline.store.db.queries import row_of
from biasline.store.db.tables import checkpoints, debiased, jobs, runs
from biasline.store.maintenance.gc import collect, release


def give_up_weights(connection: Connection, checkpoint: Row[Any]) -> list[str]:
    """Returns the blobs that it no longer refers to. Others may still do so."""
    own = update(checkpoints).filter_by(id=checkpoint.id)
    connection.execute(own.values(weights=None, base_weights=None))
    copies = delete(debiased).filter_by(checkpoint=checkpoint.id).returning(debiased.c.file)
    held = (checkpoint.weights, checkpoint.base_weights, *connection.scalars(copies))
    for blob in (blobs := [*filter(None, held)]):
        release(connection, blob)
    return blobs


def drop_measured(connection: Connection, run: str) -> list[str]:
    """All but the base, the newest, and those with a job that has yet to finish or be retried."""
    if not (row := row_of(connection, runs, run)).drop_weights:
        return []
    held = select(checkpoints).filter_by(run=run).where(checkpoints.c.weights.is_not(None))
    stored = connection.execute(held.order_by(checkpoints.c.step)).all()
    unfinished = select(jobs.c.checkpoint).filter_by(run=run).where(jobs.c.status != "finished")
    busy = set(connection.scalars(unfinished))
    spare = (each for each in stored[:-1] if each.id not in busy and (each.step or not row.base))
    return [blob for each in spare for blob in give_up_weights(connection, each)]


def delete_blobs(store: Store, blobs: Collection[str]) -> None:
    """Those that nothing else uses. What cannot be deleted now waits for `prune`."""
    with suppress(BiaslineError, OSError):
        if blobs:
            collect(store, only=blobs)
