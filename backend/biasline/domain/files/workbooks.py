"""An Excel workbook's sheet as the tab-separated text that copying its visible cells would give."""

import csv
import io
import re
import warnings
import zipfile
from dataclasses import dataclass
from typing import Any

from biasline.domain.errors import BiaslineError, DamagedError, InputError, LimitError
from biasline.domain.files.cells import DATE, UNCALCULATED, number_text
from biasline.domain.files.questions import Answers
from biasline.domain.files.sheets import ROW_LIMIT, SHEET_LIMIT

HIDDEN_NOTE = "What is hidden"

_COLUMNS = 64
_SHEETS = 50
_EXPANDED = 20 * SHEET_LIMIT
_TABLE_ROWS = 3


@dataclass(frozen=True)
class _Worksheet:
    title: str
    cells: list[list[str]]
    hidden: list[str]
    """The hidden rows and columns that hold something, like `row 7`."""


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def read_workbook(
    data: bytes, name: str, answers: Answers, columns: int = 1
) -> tuple[str, list[str]]:
    """The one sheet with a table of so many columns, or the chosen one; and what was left out."""
    sheets, titles = _visible_sheets(data, name)
    filled = [sheet for sheet in sheets if sheet.cells]
    if not filled:
        raise InputError(f"{name} holds no words on a visible sheet.")
    tables = [
        sheet
        for sheet in filled
        if sum(sum(map(bool, row)) >= columns for row in sheet.cells) >= _TABLE_ROWS
    ]
    sheet, *others = tables or filled
    if others or answers.get("sheet", name):
        named = {each.title: each for each in filled}
        sheet = named[answers.choose("sheet", name, f"Which sheet of {name} is meant?", [*named])]
    if len(sheet.cells) > ROW_LIMIT or max(map(len, sheet.cells)) > _COLUMNS:
        raise LimitError(f"{name} is over the limit of {ROW_LIMIT:,} rows or {_COLUMNS} columns.")
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(sheet.cells)
    notes = [f"Only the sheet “{sheet.title}” of {name} was read."] * (len(titles) > 1)
    if hidden := sheet.hidden:
        more = f" and {len(hidden) - 8:,} more" * (len(hidden) > 8)
        notes.append(f"{HIDDEN_NOTE} in {name} was left out: {', '.join(hidden[:8])}{more}.")
    return text.getvalue(), notes


def _visible_sheets(data: bytes, name: str) -> tuple[list[_Worksheet], list[str]]:
    """With the titles of all its sheets."""
    from openpyxl import load_workbook  # it takes a fifth of a second

    try:
        _check_archive(data, name)
        with warnings.catch_warnings(action="ignore"):  # about styles and features that it skips
            values, formulas = (
                load_workbook(io.BytesIO(data), read_only=True, data_only=computed)
                for computed in (True, False)
            )
            if len(values.worksheets) > _SHEETS:
                raise LimitError(f"{name} is over the limit of {_SHEETS} sheets.")
            pairs = zip(values.worksheets, formulas.worksheets, strict=True)
            sheets = [_read(*pair) for pair in pairs if pair[0].sheet_state == "visible"]
            return sheets, values.sheetnames
    except BiaslineError:
        raise
    except Exception:  # openpyxl lets through whatever its zip and XML readers raise
        raise DamagedError(f"{name} is cut short or damaged; save it again.") from None


def _check_archive(data: bytes, name: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _EXPANDED:
            raise LimitError(
                f"{name} expands past the limit of {_EXPANDED:,} bytes for a workbook."
            )
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{name} is not an Excel workbook; save it as .xlsx or “CSV UTF-8”.")


def _read(values: Any, formulas: Any) -> _Worksheet:
    """A hidden cell becomes an empty one, so that rows keep their numbers."""
    from openpyxl.utils import get_column_letter

    hidden_rows, hidden_columns = _hidden(values)
    cells: list[list[str]] = []
    hidden = {}
    for number, pair in enumerate(zip(_rows(values), _rows(formulas), strict=True), start=1):
        row = [_text(cell, source) for cell, source in zip(*pair, strict=True)]
        for index, text in enumerate(row):
            if text and number in hidden_rows:
                row[index], hidden[f"row {number}"] = "", True
            elif text and index + 1 in hidden_columns:
                row[index], hidden[f"column {get_column_letter(index + 1)}"] = "", True
        while row and not row[-1]:
            row.pop()
        cells.append(row)
    while cells and not cells[-1]:
        cells.pop()
    return _Worksheet(values.title, cells, list(hidden))


def _hidden(sheet: Any) -> tuple[set[int], set[int]]:
    """Rows and columns. openpyxl tells them only of a sheet that it holds whole, at any size."""
    from openpyxl.xml.functions import iterparse

    rows: set[int] = set()
    columns: set[int] = set()
    number = 0
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            kind, size = element.tag.rpartition("}")[2], element.get("ht") or element.get("width")
            if kind not in ("row", "col"):
                continue
            is_hidden = element.get("hidden") in ("1", "true") or float(size or 1) == 0
            if kind == "row":
                number = int(float(element.get("r") or number + 1))
                rows.update([number] * is_hidden)
            elif is_hidden:
                first, last = (int(element.get(end) or 1) for end in ("min", "max"))
                columns.update(range(max(first, 1), min(last, _COLUMNS + 1) + 1))
            element.clear()
    return rows, columns


def _rows(sheet: Any) -> Any:
    return sheet.iter_rows(min_row=1, max_row=ROW_LIMIT + 1, min_col=1, max_col=_COLUMNS + 1)


def _text(cell: Any, source: Any) -> str:
    value = cell.value
    if value is None:
        return UNCALCULATED if source.data_type == "f" and cell.data_type != "str" else ""
    if cell.is_date:
        return DATE
    if isinstance(value, bool):  # what the words "true" and "false" become
        return str(value).lower()
    if isinstance(value, int | float):
        is_share = "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format)
        return f"{100 * value:.15g}%" if is_share else number_text(f"{value:.15g}")
    return str(value)
