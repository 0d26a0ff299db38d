"""Pasted or saved tables: splitting them into cells, and reading a column of numbers."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from biasline.domain.errors import InputError, LimitError
from biasline.domain.words import WORD_LIST_LIMIT, tidy

SHEET_LIMIT = 2_000_000
"""Characters."""

ROW_LIMIT = 3 * WORD_LIST_LIMIT + 100
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_NO_VALUE = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_GROUPED = r"[-+]?[1-9]\d{{0,2}}([{0}]\d{{3}})+"


@dataclass(frozen=True)
class Cell:
    row: int  # as an editor or a spreadsheet counts
    text: str


@dataclass(frozen=True)
class Sheet:
    """Columns of equal length, with no empty row or column. `titles` stood alone above them."""

    columns: list[list[Cell]]
    titles: list[str]
    separator: str


def read_sheet(text: str, name: str) -> Sheet:
    if len(text) > SHEET_LIMIT or text.count("\n") > ROW_LIMIT:
        raise LimitError(
            f"{name} is over the limit of {WORD_LIST_LIMIT:,} words a list and "
            f"{SHEET_LIMIT:,} characters."
        )
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    text = unfenced(text)
    separator = ""
    if hint := re.match(r'"?sep=([,;\t])"?\n', text):  # as Excel is told
        separator, text = hint[1], text[hint.end() - 1 :]
    if not separator:
        text, separator = _separated(text)
    try:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows, line = [], 1
        for cells in reader:
            if any(cell.count("\n") > 2 for cell in cells):
                raise InputError(f"Row {line} of {name} opens a quotation mark; close or drop it.")
            rows.append([Cell(line, tidy(cell)) for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name} is not a table that can be read ({error}).") from None
    rows = [r for r in rows if _filled(r) and not re.match(r"#( |$)", _filled(r)[0])]
    if not rows:
        raise InputError(f"{name} holds no words.")
    start = next((i for i, row in enumerate(rows[:6]) if len(_filled(row)) > 1), 0)
    if any(is_number(text) for text in _filled(rows[start])):  # no headings, so no title either
        start = 0
    titles, rows = [_filled(row)[0] for row in rows[:start]], rows[start:]
    if (width := max(map(len, rows))) * len(rows) > SHEET_LIMIT:
        raise LimitError(f"{name} has {width:,} columns; keep only those of the axis.")
    padded = [row + [Cell(row[0].row, "")] * (width - len(row)) for row in rows]
    columns = [list(column) for column in zip(*padded, strict=True) if _filled(column)]
    return Sheet(columns, titles, separator)


def unfenced(text: str) -> str:
    """Without the lines of backticks that copying from a chat or a README brings along."""
    return re.sub(r"(?m)^ *```\w* *$", "", text)


def _filled(cells: Sequence[Cell]) -> list[str]:
    return [cell.text for cell in cells if cell.text]


def _separated(text: str) -> tuple[str, str]:
    """A comma may be a decimal one, so any other separator comes first."""
    lines = [line for line in text.split("\n") if line.strip()]
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]

    def is_usual(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in bare) >= len(bare)

    tabbed = sum(bool(re.search(r"\S *\t+ *\S", line)) for line in lines)
    if tabbed > 1 or (tabbed and not (len(lines) > 2 and all(re.search("[,;]", b) for b in bare))):
        return text, "\t"
    if is_usual(r"^\s*\|"):  # Markdown
        cells = re.sub(r"(?m)^[ |:-]+$", "", text)
        return cells.replace("|", "\t"), "\t"
    if is_usual(";") or sum(";" in line for line in bare) >= 3:
        return text, ";"
    if is_usual(r"[^\s,] +[-+−]?[\d.,]*\d ?%?\s*$") and not is_usual(r"[^\d\s] *,"):
        return re.sub(r"(?m) {2,}| (?=[-+−]?[\d.,]*\d ?%? *$)", "\t", text), "\t"
    if not any("," in line for line in bare) and is_usual(r"\S {2,}\S"):
        return re.sub(r" {2,}", "\t", text), "\t"
    return re.sub("[，、،]", ",", text), ","


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("٫", ",")
    return re.sub(r"[\s'’]|%$", "", text)


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain(text)))


def is_numeric(cells: Sequence[Cell]) -> bool:
    """Whether most of the values are numbers."""
    values = [cell.text for cell in cells if cell.text.lower() not in _NO_VALUE]
    return 2 * sum(map(is_number, values)) > len(values)


def read_numbers(cells: Sequence[Cell], name: str) -> list[float | None]:
    """The whole column decides what a comma and a point mean."""
    given = {cell: _plain(cell.text) for cell in cells if cell.text.lower() not in _NO_VALUE}
    for cell in given:
        if not is_number(cell.text):
            raise InputError(f"Row {cell.row} of {name} has {cell.text[:40]!r} among its numbers.")
    if len({cell.text.endswith("%") for cell, text in given.items() if text != "0"}) > 1:
        raise InputError(f"Only some numbers of {name} are percentages; write all in one way.")
    decimal = _decimal_mark(given, name)
    numbers = {}
    for cell, text in given.items():
        thousands = "," if decimal == "." else "."
        whole = text.partition(decimal)[0]
        is_sound = thousands not in text or re.fullmatch(_GROUPED.format(thousands), whole)
        plain = text.replace(thousands, "").replace(decimal, ".")
        if not is_sound or plain.count(".") > 1 or not math.isfinite(float(plain)):
            raise InputError(
                f"Row {cell.row} of {name} has {cell.text[:40]!r}, which is not written like its "
                "other numbers; use decimal points throughout, or decimal commas."
            )
        numbers[cell] = float(plain)
    return [numbers.get(cell) for cell in cells]


def _decimal_mark(given: dict[Cell, str], name: str) -> str:
    for text in given.values():
        marks = re.findall(r"[.,]", text)
        if len(set(marks)) == 2 or (marks and not re.fullmatch(_GROUPED.format(marks[0]), text)):
            return str(marks[-1])
        if len(marks) > 1:
            return "," if marks[0] == "." else "."
    for cell, text in given.items():
        if "," in text:
            raise InputError(
                f"Row {cell.row} of {name} has {cell.text!r}, where the comma may mark decimals or "
                "thousands; write the numbers with a decimal point and no thousands mark."
            )
    return "."
