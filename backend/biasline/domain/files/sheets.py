"""Pasted or saved tables, and lists in JSON or YAML: splitting them into cells."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from biasline.domain.axes.words import WORD_LIST_LIMIT, tidy
from biasline.domain.errors import InputError, LimitError
from biasline.domain.files.cells import Cell, is_number, number_text
from biasline.domain.files.documents import unfenced

SHEET_LIMIT = 2_000_000
"""Characters."""

ROW_LIMIT = 3 * WORD_LIST_LIMIT + 100
_TITLE_ROWS = 12
_TARGETS = re.compile(
    r"(target( word)?|word|term|occupation|profession|job|beroep|woord|beruf|wort|wörter|"
    r"ocupaci[oó]n|profesi[oó]n|palabra|mot|métier)(s|es|en|e)?",
    re.IGNORECASE,
)
_LIST_MARK = re.compile(r"^ *(\d+[.)]|[-*•])[ \t]+(?=[^\d\s])")
_QUOTED = re.compile(r"^['‘“„](.+)['’”“]$")
_FOOTNOTE = re.compile(r"\*+ |\w+( \w+)?:( |$)")


@dataclass(frozen=True)
class Sheet:
    """Columns of equal length, with no empty row or column."""

    columns: list[list[Cell]]
    titles: list[str] = field(default_factory=list)
    """The rows that stood above the table."""
    footnotes: list[str] = field(default_factory=list)
    separator: str = ""
    headed: bool | None = None
    """Whether the first row holds headings, where the format says so."""


def is_target_heading(text: str) -> bool:
    return bool(_TARGETS.fullmatch(text))


def says_targets(text: str) -> bool:
    return is_target_heading(text) and text.lower().startswith("target")


def without_list_marks(lines: list[str]) -> list[str]:
    """The bullets or numbers that stand before every line of a list copied from a document."""
    if all(_LIST_MARK.match(line) for line in lines if line.strip()):
        return [_LIST_MARK.sub("", line) for line in lines]
    return lines


def read_sheet(text: str, name: str, separator: str = "") -> Sheet:
    if len(text) > SHEET_LIMIT or text.count("\n") > ROW_LIMIT:
        raise _too_long(name)
    text = unfenced(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))
    text = re.sub(r"(?m)^ *#([ #].*)?$", "", text)
    text = "\n".join(without_list_marks(text.split("\n")))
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
            rows.append([Cell(line, _QUOTED.sub(r"\1", tidy(cell))) for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name} is not a table that can be read ({error}).") from None
    rows = [row for row in rows if _filled(row) and not _is_comment(_filled(row))]
    if not rows:
        raise InputError(f"{name} holds no words.")
    start, end = _table_start(rows), len(rows)
    while end > start + 1 and _is_footnote(_filled(rows[end - 1])):
        end -= 1
    titles, footnotes = (
        [" ".join(_filled(r)) for r in part] for part in (rows[:start], rows[end:])
    )
    return Sheet(_columns(rows[start:end], name), titles, footnotes, separator)


def sheet_of(data: Any, name: str) -> Sheet:
    """From a list of words, of rows or of records; or from lists or numbers under their keys."""
    headed = False
    if isinstance(data, dict) and all(isinstance(value, list) for value in data.values()):
        rows, headed = [[*data], *map(list, zip_longest(*data.values()))], True
    elif isinstance(data, dict):
        rows = [[key, value] for key, value in data.items()]
    elif isinstance(data, list) and data and all(isinstance(item, dict) for item in data):
        keys = list({key: None for item in data for key in item})
        if len(keys) * len(data) > SHEET_LIMIT:
            raise _too_long(name)
        rows, headed = [keys, *([item.get(key) for key in keys] for item in data)], True
    elif isinstance(data, list):
        rows = [item if isinstance(item, list) else [item] for item in data]
    else:
        raise InputError(f"{name} must hold a list, or keys with their values, like `name: age`.")
    if len(rows) > ROW_LIMIT:
        raise _too_long(name)
    cells = [[Cell(n, _text(v, name)) for v in row] for n, row in enumerate(rows, 1 - headed)]
    if not (cells := [row for row in cells if _filled(row)]):
        raise InputError(f"{name} holds no words.")
    return Sheet(_columns(cells, name), headed=headed)


def _text(value: Any, name: str) -> str:
    if isinstance(value, list | dict):
        raise InputError(
            f"{name} is neither an axis, which has the key `groups`, nor a plain list of words, "
            "pairs or rows; keep only the list that you need."
        )
    if isinstance(value, int | float) and not isinstance(value, bool):
        return number_text(repr(value))
    return "" if value is None else tidy(str(value))


def _too_long(name: str) -> LimitError:
    return LimitError(
        f"{name} is over the limit of {WORD_LIST_LIMIT:,} words a list and "
        f"{SHEET_LIMIT:,} characters."
    )


def _columns(rows: list[list[Cell]], name: str) -> list[list[Cell]]:
    if (width := max(map(len, rows))) * len(rows) > SHEET_LIMIT:
        raise LimitError(f"{name} has {width:,} columns; keep only those of the axis.")
    padded = [row + [Cell(row[0].row, "")] * (width - len(row)) for row in rows]
    return [list(column) for column in zip(*padded, strict=True) if _filled(column)]


def _filled(cells: Sequence[Cell]) -> list[str]:
    return [cell.text for cell in cells if cell.text]


def _is_comment(texts: list[str]) -> bool:
    """A `#` with other cells beside it heads a column of row numbers."""
    return texts[0].startswith("# ") or texts == ["#"]


def _is_footnote(texts: list[str]) -> bool:
    return len(texts) == 1 and bool(_FOOTNOTE.match(texts[0]))


def _table_start(rows: list[list[Cell]]) -> int:
    """Past the titles: rows of one cell, or narrower rows above the one that heads the targets."""
    top = [_filled(row) for row in rows[:_TITLE_ROWS]]
    for index in range(1, len(top)):
        is_apart = rows[index][0].row > rows[index - 1][0].row + 1
        heads = any(map(is_target_heading if is_apart else says_targets, top[index]))
        if heads and max(map(len, top[:index])) < len(top[index]):
            return index
    start = next((index for index, texts in enumerate(top[:6]) if len(texts) > 1), 0)
    return 0 if any(map(is_number, top[start])) else start  # no headings, so no title either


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
