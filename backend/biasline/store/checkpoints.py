"""Reading checkpoints."""

from typing import Any

from sqlalchemy import Connection, Select, select

from biasline.domain.errors import ConflictError
from biasline.domain.resources import Checkpoint, Page
from biasline.store.rows import one, page_of, row_of
from biasline.store.tables import checkpoints

_CHECKPOINTS: Select[*tuple[Any, ...]] = select(
    checkpoints, checkpoints.c.weights.is_not(None).label("has_weights")
).order_by(checkpoints.c.step)


def get_checkpoint(connection: Connection, checkpoint: str) -> Checkpoint:
    return Checkpoint.model_validate(one(connection, _CHECKPOINTS, "checkpoint", checkpoint))


def list_checkpoints(connection: Connection, run: str) -> list[Checkpoint]:
    rows = connection.execute(_CHECKPOINTS.where(checkpoints.c.run == run))
    return [Checkpoint.model_validate(row) for row in rows]


def page_checkpoints(connection: Connection, run: str, limit: int, offset: int) -> Page[Checkpoint]:
    query = _CHECKPOINTS.where(checkpoints.c.run == run)
    return page_of(connection, query, limit, offset, Checkpoint.model_validate)


def weights_of(connection: Connection, checkpoint: str) -> str:
    """The blob that holds a checkpoint."""
    row = row_of(connection, checkpoints, checkpoint)
    if row.weights is None:
        raise ConflictError(
            f"Only the results of step {row.step:,} are kept, as its weights were pruned or did "
            "not come with its bundle; train or import the run again to measure or download it."
        )
    return str(row.weights)
