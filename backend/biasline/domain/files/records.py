"""A table's rows under their headings, with each cell's text as it was written."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError, LimitError
from biasline.domain.files.cells import Cell, number_text, require_sound
from biasline.domain.files.documents import unfenced
from biasline.domain.files.questions import Answers
from biasline.domain.files.text import LIST_LIMIT, open_bytes, read_text
from biasline.domain.files.workbooks import is_workbook, read_workbook
from biasline.domain.measures.names import storable

TABLE_SUFFIX = re.compile(r"\.(csv|tsv|jsonl?|xlsx)(\.(gz|xz|bz2))?$", re.IGNORECASE)
_TITLE_ROWS = 12
_COLUMN_LIMIT = 2_000

Numbered = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Record:
    """`values` are by `key_of` their headings. In JSON they may be lists and objects."""

    file: str
    row: int
    values: dict[str, Any]

    @property
    def where(self) -> str:
        return f"Row {self.row:,} of {self.file}"

    def text(self, key: str | None) -> str:
        """Without spaces around it; empty if there is no such column."""
        value = self.values.get(key) if key is not None else None
        if isinstance(value, list | dict):
            raise InputError(f"{self.where} has a list or an object under “{key}”; give one value.")
        if isinstance(value, float):
            return str(int(value)) if value.is_integer() else number_text(repr(value))
        text = "" if value is None else str(value).strip()
        require_sound(Cell(self.row, text), self.file)
        if text != storable(text):
            raise InputError(f"{self.where} has a character that is no text; delete it.")
        return text


@dataclass(frozen=True)
class Records:
    """`headings` are as written, by their keys. `separator` is empty for JSON and workbooks."""

    name: str
    headings: dict[str, str]
    rows: list[Record]
    separator: str
    notes: list[str]


def key_of(heading: str) -> str:
    """`Anti-Stereotype` and `anti stereotype` are one column."""
    return re.sub(r"[\s_-]+", "_", heading.strip().casefold())


def read_records(
    file: TextFile, answers: Answers, is_header: Callable[[Sequence[str]], bool], most: int
) -> Records:
    """CSV, TSV, a workbook, JSON Lines or a list in JSON, of at `most` so many rows.

    The headings are in the first row whose keys satisfy `is_header`, or else in the very first.
    """
    with open_bytes(file.path, file.name) as stream:
        data = stream.read(LIST_LIMIT) if is_workbook(stream.peek(4)) else None
    if data:
        text, notes = read_workbook(data, file.name, answers, columns=2)
        return _table(_rows(text, "\t", file.name), file.name, is_header, most, "", notes)
    text = read_text(file.path, file.name, file.encoding)
    text = unfenced(text) if text.lstrip().startswith("```") else text
    if "\0" in text:
        raise InputError(f"{file.name} is a binary file, not text; save it as “CSV UTF-8”.")
    if re.match(r'\s*(\[\s*)?\{\s*"', text):
        return _objects(text, file.name, most)
    text = re.sub(r'\A"?sep=.{1,2}\n', "\n", text)  # as Excel is told

    def fit(separator: str) -> tuple[bool, int]:
        lines = text[:100_000].split("\n")[:_TITLE_ROWS]
        rows = [
            next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines
        ]
        rows = [[key_of(cell) for cell in row if cell.strip()] for row in rows]
        return any(map(is_header, rows)), len(next(filter(None, rows), ()))

    separator = max(",\t;", key=fit)
    return _table(_rows(text, separator, file.name), file.name, is_header, most, separator, [])


def _rows(text: str, separator: str, name: str) -> Numbered:
    """In tab-separated text, quotation marks that no spreadsheet would write are the writer's."""

    def read(**dialect: Any) -> Iterator[tuple[int, list[str]]]:
        reader, line = csv.reader(io.StringIO(text), delimiter=separator, **dialect), 1
        try:
            for cells in reader:
                # A quotation that opens in one row and closes in a later one swallows whole rows.
                if separator == "\t" and any("\n" in cell and "\t" in cell for cell in cells):
                    raise csv.Error
                yield line, cells
                line = reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"Row {line:,} of {name} has a quotation mark that is not closed, or text after a "
                "closing one; save the file from a spreadsheet program, which writes them right."
            ) from None

    try:
        return [*read(strict=True, skipinitialspace=True)]
    except InputError:
        if separator != "\t":
            raise
        return [*read(quoting=csv.QUOTE_NONE)]


def _table(
    rows: Numbered,
    name: str,
    is_header: Callable[[Sequence[str]], bool],
    most: int,
    separator: str,
    notes: list[str],
) -> Records:
    rows = [(line, cells) for line, cells in rows if any(map(str.strip, cells))]
    if not rows:
        raise InputError(f"{name} is empty.")
    tops = (n for n, (_, row) in enumerate(rows[:_TITLE_ROWS]) if is_header([*map(key_of, row)]))
    (_, header), *body = rows[next(tops, 0) :]
    keys = [*map(key_of, header)]
    _require_limits(name, len(body), most, len(keys))
    for key in {key for key in keys if key and keys.count(key) > 1}:
        raise InputError(f"Two columns of {name} are headed “{key[:60]}”; rename or delete one.")
    width = max((place + 1 for place, key in enumerate(keys) if key), default=0)
    records = []
    for line, cells in body if is_header(keys) else ():
        if separator and any(map(str.strip, cells[width:])):
            raise InputError(
                f"Row {line:,} of {name} has more cells than there are headings; put quotation "
                f"marks around a cell that holds {separator!r}, and give every column a heading."
            )
        if [*map(key_of, cells)] != keys:  # files that were joined repeat their headings
            # Of the columns with no heading, the first may number the rows.
            records.append(Record(name, line, dict(reversed([*zip(keys, cells, strict=False)]))))
    return Records(
        name, dict(zip(keys, map(str.strip, header), strict=True)), records, separator, notes
    )


def _objects(text: str, name: str, most: int) -> Records:
    decoder, found, place, line = json.JSONDecoder(), list[tuple[int, Any]](), 0, 1
    while start := re.compile(r"[^\s,]").search(text, place):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            where = f"Line {error.lineno:,} of " if isinstance(error, json.JSONDecodeError) else ""
            raise InputError(
                f"{where}{name} is not valid JSON; correct it or copy it again."
            ) from None
        line += text.count("\n", place, start.start())
        found += (
            islice(enumerate(value, 1), most + 1) if isinstance(value, list) else [(line, value)]
        )
        line, place = line + text.count("\n", start.start(), end), end
        _require_limits(name, len(found), most, 0)
    headings: dict[str, str] = {}
    records = []
    for line, value in found:
        if not isinstance(value, dict):
            raise InputError(f"Row {line:,} of {name} is no JSON object; give keys with values.")
        for key in value:
            if (known := headings.setdefault(key_of(key), key)) != key:
                raise InputError(
                    f"{name} has the keys {known[:40]!r} and {key[:40]!r}; rename one."
                )
            if key != storable(key):
                raise InputError(f"A key in {name} has a character that is no text; delete it.")
        records.append(Record(name, line, {key_of(key): each for key, each in value.items()}))
    _require_limits(name, 0, most, len(headings))
    return Records(name, headings, records, "", [])


def _require_limits(name: str, rows: int, most: int, columns: int) -> None:
    if rows > most or columns > _COLUMN_LIMIT:
        raise LimitError(f"{name} is over the limit of {most:,} rows or {_COLUMN_LIMIT:,} columns.")
