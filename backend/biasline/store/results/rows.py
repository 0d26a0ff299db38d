"""The rows of one quantity along some runs' checkpoints."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, Table, Text, cast, select

from biasline.domain.measures.results import Array
from biasline.store.db.tables import arrays, checkpoints, results, scalars

AnyRow = Row[*tuple[Any, ...]]
_POSITION = (checkpoints.c.run, checkpoints.c.step, checkpoints.c.tokens, checkpoints.c.epoch)
_STATE = (results.c.doubted, checkpoints.c.weights)


@dataclass(frozen=True)
class Rows:
    """Each starts with the run, step, tokens and epoch, and ends with whether its result is
    doubted and with the checkpoint's weights. They come in the order of each run's steps."""

    connection: Connection
    runs: Sequence[str]
    steps: Collection[int] | None = None

    def scalars(self, digest: str | None, name: str) -> Iterator[AnyRow]:
        columns = (scalars.c.k, scalars.c.value, scalars.c.low, scalars.c.high, scalars.c.reason)
        return self._rows(scalars, columns, digest, name)

    def arrays(self, digest: str | None, name: str) -> Iterator[tuple[AnyRow, Array]]:
        texts = [cast(arrays.c[key], Text) for key in ("labels", "columns", "shape")]
        for row in self._rows(arrays, (*texts, arrays.c.dtype, arrays.c.data), digest, name):
            labels, columns, shape = map(_decoded, row[4:7])
            yield row, Array(np.frombuffer(row.data, row.dtype).reshape(shape), labels, columns)

    def _rows(
        self, table: Table, columns: Sequence[Any], digest: str | None, name: str
    ) -> Iterator[AnyRow]:
        if digest is None:
            return
        query = (
            select(*_POSITION, *columns, *_STATE)
            .select_from(checkpoints)
            .join(results, results.c.subject == checkpoints.c.id)
            .join(table, table.c.result == results.c.id)
            .where(checkpoints.c.run.in_(self.runs))
            .where(results.c.signature == digest, table.c.name == name)
            .order_by(checkpoints.c.run, checkpoints.c.step, *table.primary_key)
        )
        if self.steps is not None:
            query = query.where(checkpoints.c.step.in_(self.steps))
        for rows in self.connection.execute(query).partitions(500):
            yield from rows


@lru_cache(maxsize=32)
def _decoded(text: str) -> tuple[Any, ...]:
    """Nearly every checkpoint has the labels of the one before."""
    return tuple(json.loads(text))
