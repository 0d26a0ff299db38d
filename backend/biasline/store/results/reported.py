"""Writing and reading a run's reported values."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, insert, select, update

from biasline.domain.errors import ConflictError
from biasline.domain.reported.values import NOT_FINITE, Value
from biasline.store.db.tables import checkpoints, reported

_AT_CHECKPOINT = (checkpoints.c.run == reported.c.run) & (checkpoints.c.step == reported.c.step)
_ROWS = (
    select(
        reported, checkpoints.c.tokens, checkpoints.c.epoch, checkpoints.c.id.label("checkpoint")
    )
    .outerjoin(checkpoints, _AT_CHECKPOINT)
    .order_by(*reported.primary_key)
)


def add_values(
    connection: Connection, run: str, curves: Mapping[str, Mapping[int, Value]], replace: bool
) -> int:
    """By quantity and step. Returns how many took the place of another value."""
    steps = [step for curve in curves.values() for step in curve]
    near = reported.c.step.between(min(steps, default=0), max(steps, default=0))
    known = {
        (row.quantity, row.step): Value(row.value, row.low, row.high)
        for row in connection.execute(select(reported).filter_by(run=run).where(near))
    }
    new, changed = [], []
    for quantity, curve in curves.items():
        for step, value in curve.items():
            if (old := known.get((quantity, step))) is None:
                new.append({"quantity": quantity, "step": step, **value._asdict()})
            elif old != value and not replace:
                raise ConflictError(
                    f"The run has {old.value} for {quantity} at step {step:,}, and the file has "
                    f"{value.value}; give it another arm or seed, or let it replace that "
                    "(--replace)."
                )
            elif old != value:
                changed.append({"of": quantity, "at": step, **value._asdict()})
    if new:
        connection.execute(insert(reported).values(run=run, writes=1), new)
    if changed:
        own = update(reported).filter_by(run=run, quantity=bindparam("of"), step=bindparam("at"))
        connection.execute(own.values(writes=reported.c.writes + 1), changed)
    return len(changed)


def values_of(connection: Connection, run: str) -> Iterator[Row[Any]]:
    yield from connection.execute(_ROWS.where(reported.c.run == run))


def fields_of(row: Row[Any]) -> dict[str, Any]:
    """Those of a `Point`. Tokens and epochs are known only at a checkpoint."""
    place = {"step": row.step, "tokens": row.tokens, "epoch": row.epoch}
    reason = NOT_FINITE if row.value is None else None
    return place | {"value": row.value, "low": row.low, "high": row.high, "reason": reason}


def reported_points(
    connection: Connection,
    runs: Sequence[str],
    quantity: str,
    steps: Collection[int] | None,
    most: int | None,
) -> tuple[dict[str, list[dict[str, Any]]], int]:
    """Each run's points, and of how many steps one is kept so as to leave about `most`.

    Those at checkpoints are always kept, and so is each run's last.
    """
    query = _ROWS.where(reported.c.run.in_(runs), reported.c.quantity == quantity)
    rows = connection.execute(
        query if steps is None else query.where(reported.c.step.in_(steps))
    ).all()
    order, lasts = sorted({row.step for row in rows}), {row.run: row.step for row in rows}
    stride = -(-len(order) // most) if most and order else 1
    kept, points = {*order[::stride], *lasts.values()}, defaultdict(list)
    for row in rows:
        if row.step in kept or row.checkpoint:
            points[row.run].append(fields_of(row) | {"coarse": True})
    return points, stride
