"""An Excel workbook's sheet as the tab-separated text that copying its cells would give."""

import csv
import io
import re
import warnings
import zipfile
from typing import Any

from biasline.domain.errors import BiaslineError, DamagedError, InputError, LimitError
from biasline.domain.sheets import ROW_LIMIT, SHEET_LIMIT

_COLUMNS = 64
_EXPANDED = 20 * SHEET_LIMIT


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def read_workbook(data: bytes, name: str) -> tuple[str, list[str]]:
    """The sheet that was open when it was saved, with a note if there are others."""
    from openpyxl import load_workbook  # it takes a fifth of a second

    try:
        _check_archive(data, name)
        with warnings.catch_warnings(action="ignore"):  # about styles and features that it skips
            values, formulas = (
                load_workbook(io.BytesIO(data), read_only=True, data_only=computed)
                for computed in (True, False)
            )
            rows = zip(_rows(values.active), _rows(formulas.active), strict=True)
            cells = [[_text(*pair, name) for pair in zip(*row, strict=True)] for row in rows]
    except BiaslineError:
        raise
    except Exception:  # openpyxl lets through whatever its zip and XML readers raise
        raise DamagedError(f"{name} is cut short or damaged; save it again.") from None
    used = [index for index, row in enumerate(cells) if any(row)]
    if used and (used[-1] == ROW_LIMIT or any(row[-1] for row in cells)):
        raise LimitError(f"{name} is over the limit of {ROW_LIMIT:,} rows or {_COLUMNS} columns.")
    width = max((i + 1 for row in cells for i, cell in enumerate(row) if cell), default=0)
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        row[:width] for row in cells[: used[-1] + 1 if used else 0]
    )
    note = f"Only the sheet “{values.active.title}” of {name} was read."
    return text.getvalue(), [note] * (len(values.sheetnames) > 1)


def _check_archive(data: bytes, name: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _EXPANDED:
            raise LimitError(f"{name} expands past the limit of {_EXPANDED:,} bytes for an axis.")
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{name} is not an Excel workbook; save it as .xlsx or “CSV UTF-8”.")


def _rows(sheet: Any) -> Any:
    return sheet.iter_rows(min_row=1, max_row=ROW_LIMIT + 1, min_col=1, max_col=_COLUMNS + 1)


def _text(cell: Any, source: Any, name: str) -> str:
    value = cell.value
    if value is None and source.data_type == "f" and cell.data_type != "str":
        raise InputError(
            f"{source.coordinate} of {name} is a formula that was never calculated; open the file "
            "in a spreadsheet program and save it again."
        )
    if value is not None and cell.is_date:
        raise InputError(
            f"{cell.coordinate} of {name} has become a date; format it as text and type it again."
        )
    if isinstance(value, bool):  # what the words "true" and "false" become
        return str(value).lower()
    if isinstance(value, int | float):
        is_share = "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format)
        return f"{100 * value:.15g}%" if is_share else f"{value:.15g}"
    return "" if value is None else str(value)
