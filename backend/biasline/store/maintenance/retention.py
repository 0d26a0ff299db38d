"""The retention rule: old, finished runs keep a few checkpoints' weights, and every result."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, TypeVar

from sqlalchemy import Connection, Row, func, select

from biasline.domain.formatting import plural
from biasline.domain.studies.run import ACTIVE
from biasline.store.db.engine import Store
from biasline.store.db.tables import checkpoints, jobs, now, runs, studies
from biasline.store.maintenance.dropping import give_up_weights
from biasline.store.studies.runs import touch
from biasline.store.team.audit_log import OPERATOR, record
from biasline.store.team.findings import approved_on

T = TypeVar("T")

KEEP_TAG = "keep"


@dataclass(frozen=True)
class Pruned:
    run: str
    name: str
    steps: list[int]
    checkpoints: list[str]


def spread(items: Sequence[T], count: int) -> list[T]:
    """The last; from two on the first too; and the others evenly between them."""
    if count >= len(items):
        return list(items)
    if count < 2:
        return list(items[len(items) - count :])
    return [items[round(i * (len(items) - 1) / (count - 1))] for i in range(count)]


def prune_runs(
    store: Store,
    age: timedelta,
    keep: int,
    dry_run: bool = False,
    study: str | None = None,
    actor: str = OPERATOR.id,
) -> list[Pruned]:
    """Their blobs are then unreferenced, for `collection` to delete."""
    before, pruned = now() - age, []
    with store.read() as connection:
        stored = select(checkpoints.c.run).where(checkpoints.c.weights.is_not(None))
        stored = stored.join(runs).where(runs.c.study == study) if study else stored
        over = stored.group_by(checkpoints.c.run).having(func.count() > keep)
        candidates = [
            run for run in connection.scalars(over).all() if _due(connection, run, before)
        ]
    for run in candidates:
        with store.read() if dry_run else store.write() as connection:
            if not dry_run:
                touch(connection, run)  # so that no job is queued for it meanwhile
            if row := _due(connection, run, before):
                pruned.append(_prune(connection, row, keep, dry_run, actor))
    return pruned


def _due(connection: Connection, run: str, before: datetime) -> Row[Any] | None:
    """A failed or cancelled run is spared, as a retry needs its weights, until it is deleted."""
    about = (studies.c.tags, studies.c.created_at, studies.c.deleted_at)
    row = connection.execute(select(runs, *about).join(studies).where(runs.c.id == run)).one()
    own = select(jobs.c.status, jobs.c.finished_at).filter_by(run=run)
    work = connection.execute(own).all()
    moments = [row.created_at, row.deleted_at, *(job.finished_at for job in work)]
    is_over = row.deleted_at or (row.status == "finished" and not row.open)
    is_idle = is_over and not any(job.status in ACTIVE for job in work)
    is_wanted = KEEP_TAG in map(str.casefold, row.tags) or approved_on(connection, row.study)
    return row if is_idle and not is_wanted and max(filter(None, moments)) <= before else None


def _prune(connection: Connection, run: Row[Any], keep: int, dry_run: bool, actor: str) -> Pruned:
    query = select(checkpoints).filter_by(run=run.id).where(checkpoints.c.weights.is_not(None))
    stored = connection.execute(query.order_by(checkpoints.c.step)).all()
    kept = {row.id for row in spread(stored, keep)}
    needed = {row.base_weights for row in stored if row.id in kept}  # so dropping it frees nothing
    dropped = [row for row in stored if row.id not in kept and row.weights not in needed]
    if dropped and not dry_run:
        for row in dropped:
            give_up_weights(connection, row)
        text = f"pruned the weights of {plural(len(dropped), 'checkpoint')} of “{run.name}”"
        record(connection, actor, "run.pruned", text, run.study, run.id)
    return Pruned(run.id, run.name, [row.step for row in dropped], [row.id for row in dropped])
