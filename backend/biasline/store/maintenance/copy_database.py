"""Copying every row from one database to another, of either kind."""

from collections.abc import Callable

from sqlalchemy import Connection, Table, func, insert, select, update

from biasline.store.db import tables
from biasline.store.db.team_tables import findings, login_attempts

Progress = Callable[[str, int, int | None], object]

_OF_THE_PLACE = (tables.workers, tables.blob_writes, tables.installation, login_attempts)
CONTENTS = [table for table in tables.metadata.sorted_tables if table not in _OF_THE_PLACE]
"""What users made, each table after those that it refers to."""

_BATCH = 500


def count_rows(connection: Connection) -> dict[str, int]:
    return {t.name: connection.scalar(select(func.count()).select_from(t)) or 0 for t in CONTENTS}


def copy_rows(source: Connection, target: Connection, progress: Progress) -> dict[str, int]:
    """Returns each table's number of rows. `target` is in a transaction, and empty."""
    counts, done = count_rows(source), 0
    for table in CONTENTS:
        later = {"replaces": None} if table is findings else {}  # it may name a later row
        query = select(table).order_by(*table.primary_key).execution_options(yield_per=_BATCH)
        for rows in source.execute(query).mappings().partitions():
            target.execute(insert(table), [{**row, **later} for row in rows])
            progress("Copying rows", done := done + len(rows), sum(counts.values()))
        _continue_numbering(target, table)
    replacing = select(findings.c.id, findings.c.replaces).where(findings.c.replaces.is_not(None))
    for key, replaced in source.execute(replacing):
        target.execute(update(findings).filter_by(id=key).values(replaces=replaced))
    return counts


def _continue_numbering(connection: Connection, table: Table) -> None:
    """PostgreSQL's sequences do not notice rows that bring their own ids."""
    column = table.autoincrement_column
    if column is not None and connection.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(select(func.setval(sequence, func.max(column))))
