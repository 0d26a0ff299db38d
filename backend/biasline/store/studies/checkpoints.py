"""Reading checkpoints."""

from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, Select, func, select

from biasline.domain.errors import ConflictError
from biasline.domain.responses import Page
from biasline.domain.studies.run import Checkpoint, Run
from biasline.store.db.queries import one, page_of, row_of
from biasline.store.db.tables import checkpoints

_CHECKPOINTS: Select[*tuple[Any, ...]] = select(
    checkpoints, checkpoints.c.weights.is_not(None).label("has_weights")
).order_by(checkpoints.c.step)
_MANY = TypeAdapter(list[Checkpoint])


def get_checkpoint(connection: Connection, checkpoint: str) -> Checkpoint:
    return Checkpoint.model_validate(one(connection, _CHECKPOINTS, "checkpoint", checkpoint))


def list_checkpoints(connection: Connection, run: str) -> list[Checkpoint]:
    return checkpoints_of(connection, [run]).get(run, [])


def checkpoints_of(connection: Connection, runs: Sequence[str]) -> dict[str, list[Checkpoint]]:
    """By run, for the runs that have any."""
    found: dict[str, list[Checkpoint]] = {}
    if runs:
        rows = connection.execute(_CHECKPOINTS.where(checkpoints.c.run.in_(runs)))
        keys = list(rows.keys())  # pydantic reads a dictionary far faster than a row
        for each in _MANY.validate_python(
            [dict(zip(keys, row, strict=True)) for row in rows.all()]
        ):
            found.setdefault(each.run, []).append(each)
    return found


def steps_of(connection: Connection, runs: Sequence[str]) -> set[int]:
    """Those at which any of the runs has a checkpoint."""
    return set(connection.scalars(select(checkpoints.c.step).where(checkpoints.c.run.in_(runs))))


def count_checkpoints(connection: Connection, run: str) -> int:
    return connection.scalar(select(func.count()).where(checkpoints.c.run == run)) or 0


def page_checkpoints(connection: Connection, run: str, limit: int, offset: int) -> Page[Checkpoint]:
    query = _CHECKPOINTS.where(checkpoints.c.run == run)
    return page_of(connection, query, limit, offset, Checkpoint.model_validate)


def weights_of(connection: Connection, checkpoint: str) -> str:
    """The blob that holds a checkpoint."""
    row = row_of(connection, checkpoints, checkpoint)
    if row.weights is None:
        raise ConflictError(
            f"Only the results of step {row.step:,} are kept, as its weights were pruned or never "
            "sent here; train or import the run again to measure or download it."
        )
    return str(row.weights)


def blobs_of(connection: Connection, checkpoint: str) -> list[str]:
    """Its own blob, and after an adapter's that of its base."""
    base = row_of(connection, checkpoints, checkpoint).base_weights
    return [weights_of(connection, checkpoint), *filter(None, [base])]


def base_of(connection: Connection, run: Run) -> Checkpoint:
    """The run's step 0, if that is its base and has its weights."""
    stored = list_checkpoints(connection, run.id)
    if not (run.base and stored and stored[0].step == 0 and stored[0].has_weights):
        raise ConflictError(f"The run {run.name!r} has no stored base; give the base's files.")
    return stored[0]
