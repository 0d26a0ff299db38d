"""Data sets that are saved as records: JSON, CSV, TSV or Parquet. Their content tells which."""

from collections.abc import Callable, Collection, Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from biasline.corpus.delimited import Layout, delimited_rows, find_layout
from biasline.corpus.json_records import is_json, json_values
from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError
from biasline.domain.files.archives import Limits
from biasline.domain.files.text import open_bytes, open_text
from biasline.domain.settings import load_settings

Record = dict[str, Any]
"""By field name in lower case. Columns without names are 1, 2, …; a bare value is under `BARE`."""
Numbered = Generator[tuple[int, Record], None, None]

BARE = ""

_SAMPLE = 1 << 18


@dataclass(frozen=True)
class Records:
    read: Callable[[], Numbered]
    unit: str = "Line"
    """What the records' numbers count."""
    layout: Layout | None = None
    """That of CSV or TSV."""


def find_records(file: TextFile, names: Collection[str]) -> Records | None:
    """None for plain text. `names` are the fields that the caller looks for."""
    with open_bytes(file.path, file.name) as raw:
        if raw.peek(5)[:5] == b"PAR1\x15":
            return Records(partial(_parquet_records, file), "Row")
    with open_text(file.path, file.name, file.encoding) as stream:
        start = stream.read(_SAMPLE)
    if len(start) == _SAMPLE and start.count("\n") > 10:
        start = start.rpartition("\n")[0]  # the last line is cut off
    if is_json(start, file.name):
        return Records(partial(_json_records, file))
    if layout := find_layout(file, start, names):
        return Records(partial(_table_records, file, layout), layout=layout)
    return None


def _flat(value: Any) -> Record:
    """The hub's translation sets keep their languages inside a field `translation`."""
    if not isinstance(value, dict):
        return {BARE: value}
    record = {key.lower(): item for key, item in value.items()}
    if len(record) < len(value):  # `Text` beside `text`
        record = dict(value)
    if isinstance(record.get("translation"), dict):
        record |= {key.lower(): item for key, item in record.pop("translation").items()}
    return record


def _json_records(file: TextFile) -> Numbered:
    for number, value in json_values(file):
        yield number, _flat(value)


def _table_records(file: TextFile, layout: Layout) -> Numbered:
    names = _distinct(layout.heading or [""] * layout.width)
    if layout.width == 1 and not layout.heading:
        names = [BARE]
    for number, cells in delimited_rows(file, layout):
        yield number, dict(zip(names, cells, strict=True))


def _distinct(heading: Sequence[str]) -> list[str]:
    """A name that stands twice says nothing, so it gets its column's number."""
    return [
        name if name and heading.count(name) == 1 else f"{name} {place}".strip()
        for place, name in enumerate(heading, 1)
    ]


def _parquet_records(file: TextFile) -> Numbered:
    import pyarrow as pa
    from pyarrow import parquet  # slow to import, and seldom needed

    limits, number, size = Limits.of(load_settings()), 0, 0
    try:
        with parquet.ParquetFile(file.path) as table:
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            limits.check_size(sum(group.total_byte_size for group in groups), file)
            for batch in table.iter_batches(64):
                limits.check_size(size := size + batch.nbytes, file)
                for row in batch.to_pylist():
                    yield (number := number + 1), _flat(row)
    except (pa.ArrowException, OSError, ValueError):
        raise DamagedError(
            f"{file.name} is a Parquet file that is cut short, damaged or compressed again; give "
            "it as it was exported."
        ) from None
