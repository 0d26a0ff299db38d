"""Fetching one row by its id or one page of a query, and inserting a row that may exist."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from sqlalchemy import Connection, Row, Select, Table, bindparam, func, select
from sqlalchemy.dialects import postgresql, sqlite

from biasline.domain.errors import NotFoundError
from biasline.domain.responses import Item, Page


def one(connection: Connection, query: Select[*tuple[Any, ...]], noun: str, key: str) -> Row[Any]:
    """The row of `query` whose `id` is `key`."""
    row = None if "\0" in key else connection.execute(_by_id(query), {"wanted_id": key}).first()
    if row is None:
        raise NotFoundError(f"There is no {noun} {key[:80]!r}; check the id.")
    return row


@lru_cache(maxsize=64)
def _by_id(query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    """Kept, as building a statement takes longer than fetching a row."""
    return query.where(query.selected_columns.id == bindparam("wanted_id"))


@cache
def _all_of(table: Table) -> Select[*tuple[Any, ...]]:
    return select(table)


def row_of(connection: Connection, table: Table, key: str) -> Row[Any]:
    noun = {"studies": "study", "corpora": "corpus", "inquiries": "inquiry"}.get(
        table.name, table.name[:-1]
    )
    return one(connection, _all_of(table), noun, key)


def page_of(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    limit: int,
    offset: int,
    build: Callable[[Row[Any]], Item],
) -> Page[Item]:
    total = connection.scalar(select(func.count()).select_from(query.order_by(None).subquery()))
    rows = connection.execute(query.limit(limit).offset(offset)).all()
    return Page(items=[build(row) for row in rows], total=total or 0, limit=limit, offset=offset)


def insert_new(connection: Connection, table: Table, **values: Any) -> Any:
    """Insert a row and return its key, or None if an equal key or unique value is there."""
    dialect = postgresql if connection.dialect.name == "postgresql" else sqlite
    statement = dialect.insert(table).values(values).on_conflict_do_nothing()
    return connection.scalar(statement.returning(*table.primary_key))
