"""The rows of one quantity along some runs' checkpoints."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, Select, Table, Text, bindparam, cast, select

from biasline.domain.measures.results import Array
from biasline.store.db.tables import arrays, checkpoints, results, scalars

AnyRow = Row[*tuple[Any, ...]]
_POSITION = (checkpoints.c.run, checkpoints.c.step, checkpoints.c.tokens, checkpoints.c.epoch)
_STATE = (results.c.doubted, checkpoints.c.weights)
_COLUMNS: dict[Table, Sequence[Any]] = {
    scalars: scalars.c["k", "value", "low", "high", "reason"].values(),
    arrays: (
        *(cast(arrays.c[key], Text) for key in ("labels", "columns", "shape")),
        *arrays.c["dtype", "data"],
    ),
}


@dataclass(frozen=True)
class Rows:
    """Each starts with the run, step, tokens and epoch, and ends with whether its result is
    doubted and with the checkpoint's weights. They come in the order of each run's steps."""

    connection: Connection
    runs: Sequence[str]
    steps: Collection[int] | None = None

    def scalars(self, digest: str | None, name: str) -> Iterator[AnyRow]:
        return self._rows(scalars, digest, name)

    def arrays(self, digest: str | None, name: str) -> Iterator[tuple[AnyRow, Array]]:
        for row in self._rows(arrays, digest, name):
            labels, columns, shape, dtype, data = row[4:9]
            values = np.frombuffer(data, dtype).reshape(_decoded(shape))
            yield row, Array(values, _decoded(labels), _decoded(columns))

    def _rows(self, table: Table, digest: str | None, name: str) -> Iterator[AnyRow]:
        if digest is None:
            return
        query = _query(table, self.steps is not None)
        given = {"runs": self.runs, "digest": digest, "name": name, "steps": [*(self.steps or ())]}
        for rows in self.connection.execute(query, given).partitions(500):
            yield from rows


@cache
def _query(table: Table, has_steps: bool) -> Select[*tuple[Any, ...]]:
    """Kept, as building one takes longer than running it on a few checkpoints."""
    query = (
        select(*_POSITION, *_COLUMNS[table], *_STATE)
        .select_from(checkpoints)
        .join(results, results.c.subject == checkpoints.c.id)
        .join(table, table.c.result == results.c.id)
        .where(checkpoints.c.run.in_(bindparam("runs")))
        .where(results.c.signature == bindparam("digest"), table.c.name == bindparam("name"))
        .order_by(checkpoints.c.run, checkpoints.c.step, *table.primary_key)
    )
    return query.where(checkpoints.c.step.in_(bindparam("steps"))) if has_steps else query


@lru_cache(maxsize=32)
def _decoded(text: str) -> tuple[Any, ...]:
    """Nearly every checkpoint has the labels of the one before."""
    return tuple(json.loads(text))
