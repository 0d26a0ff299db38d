"""A sheet's columns under their headings, and which of them hold words or numbers."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from biasline.domain.errors import InputError
from biasline.domain.files.cells import Cell, is_number, is_numeric, read_numbers, require_sound
from biasline.domain.files.questions import Answers
from biasline.domain.files.sheets import Sheet, is_target_heading, says_targets

_ASIDES = re.compile(r"(note|comment|remark|source|translation|gloss)s?|id|#", re.IGNORECASE)
_ROW_NUMBERS = re.compile(r"(n[or]?|n°|row|index|unnamed: 0)\.?", re.IGNORECASE)
_TOTAL = re.compile(r"(grand |sub)?(total(es|s)?|totaal|(ins)?gesamt)\b.*", re.IGNORECASE)
_AGGREGATE = re.compile(r"(sum|summe|suma|average|avg|mean|all)\W*", re.IGNORECASE)
_SPREADSHEET = (".csv", ".tsv", ".xlsx")
_NONE = "none"


@dataclass(frozen=True, eq=False)
class Column:
    heading: str
    """In a table with no headings, the column's number."""
    cells: list[Cell]

    @property
    def words(self) -> list[str]:
        return [cell.text for cell in self.cells if cell.text]

    @property
    def holds_heading(self) -> bool:
        """As the group “old” holds the word “old”."""
        return self.heading.casefold() in map(str.casefold, self.words)


@dataclass(frozen=True)
class Table:
    name: str
    headed: bool
    worded: list[Column]
    numeric: list[Column]
    notes: list[str]

    def show(self, columns: Sequence[Column]) -> str:
        """For a question about columns that have only their numbers."""
        starts = ", ".join(f"column {c.heading} with {c.words[0][:40]!r}" for c in columns[:6])
        return "" if self.headed else f" They begin: {starts}."

    def choose_numbers(self, answers: Answers) -> tuple[Column | None, list[float | None]]:
        """The column of reference statistics, with its values."""
        if not self.numeric:
            return None, []
        named = {column.heading: column for column in self.numeric}
        chosen = self.numeric[0].heading
        if len(named) > 1 or answers.get("reference_column", self.name):
            text = (
                f"Which column of {self.name} holds the reference statistics?"
                f"{self.show(self.numeric)}"
            )
            chosen = answers.choose("reference_column", self.name, text, [*named, _NONE])
        if chosen not in named:
            return None, []
        return named[chosen], read_numbers(named[chosen].cells, self.name, answers, chosen)


def read_table(sheet: Sheet, name: str, answers: Answers) -> Table:
    notes = [f"“{title}” was read as a title." for title in sheet.titles]
    notes += [f"“{footnote}” was read as a footnote." for footnote in sheet.footnotes]
    headed = _has_headings(sheet, name, answers)
    if sheet.titles and not headed:
        raise InputError(
            f"{name} has {sheet.titles[0][:40]!r} alone on a line above longer ones; put # before "
            "it if it is a title, or else give every line the same columns."
        )
    rows = [list(row) for row in zip(*sheet.columns, strict=True)]
    heads = [cell.text if headed else str(i) for i, cell in enumerate(rows[0], start=1)]
    body = rows[headed:]
    if len(heads) > 1 and any(map(is_target_heading, heads)):  # files that were joined repeat it
        body = [row for row in body if [cell.text for cell in row] != heads]
    if len(body) > 2 and (label := _total_label(body)):
        notes.append(f"Row {body.pop()[0].row}, “{label}”, was left out as a total.")
    if not body:
        raise InputError(f"{name} has headings but no words below them.")
    columns = [Column(head, [row[i] for row in body]) for i, head in enumerate(heads)]
    asides = {column for column in columns if _ASIDES.fullmatch(column.heading)}
    first = columns[0]
    if is_numeric(first.cells) and (not first.heading or _counts_rows(first, headed)):
        asides.add(first)
    if len(asides) < len(columns):
        notes += [left_out(column) for column in columns if column in asides]
        columns = [column for column in columns if column not in asides]
    _require_headings(columns, sheet.separator, name)
    numeric: list[Column] = []
    worded: list[Column] = []
    for column in columns:
        (numeric if is_numeric(column.cells) else worded).append(column)
    if not headed and sheet.separator == "," and len(numeric) > 1:
        _require_whole_numbers(numeric, name)
    if not worded:
        raise InputError(f"{name} has no column of words.")
    return Table(name, headed, worded, numeric, notes)


def left_out(column: Column) -> str:
    return f"The column “{column.heading or 'row number'}” was left out."


def sound_cells(column: Column, name: str) -> list[Cell]:
    for cell in column.cells:
        require_sound(cell, name)
    return column.cells


def _has_headings(sheet: Sheet, name: str, answers: Answers) -> bool:
    shown = sheet.headed if sheet.headed is not None else _shows_headings(sheet, name)
    if shown is not None and not answers.only_for("headings", name):
        return shown
    first = ", ".join(column[0].text[:40] for column in sheet.columns[:6])
    text = f"Is the first row of {name} ({first}) a row of headings?"
    return answers.choose("headings", name, text, ["yes", "no"]) == "yes"


def _shows_headings(sheet: Sheet, name: str) -> bool | None:
    """None where the first row could be headings as well as words."""
    heads = [column[0].text for column in sheet.columns]
    above = [column[0] for column in sheet.columns if is_numeric(column[1:] or column)]
    values = [cell.text for cell in above if cell.has_value]
    if any(map(says_targets, heads)) or not all(map(is_number, values)):
        return True
    years = [value for value in values if re.fullmatch(r"(19|20)\d\d", value)]
    if len(values) > len(years):
        return False if sum(map(is_number, heads)) == len(values) else None
    is_list = len(heads) == 1 and not name.lower().endswith(_SPREADSHEET)
    if any(map(is_target_heading, heads)):
        return None if is_list else True  # a list may well begin with the word "job"
    if sum(Column(c[0].text, c[1:]).holds_heading for c in sheet.columns) > 1:
        return True
    return False if is_list else None


def _total_label(rows: list[list[Cell]]) -> str | None:
    """Of the last row, if it sums up the others. “mean” and “average” may be targets too."""
    label, *rest = (cell.text for cell in rows[-1] if cell.text)
    if not rest or not all(map(is_number, rest)):
        return None
    if _TOTAL.fullmatch(label):
        return label
    if not _AGGREGATE.fullmatch(label):
        return None
    index = next(i for i, cell in enumerate(rows[-1]) if is_number(cell.text))
    try:
        *values, last = (
            float(row[index].text.replace(",", ".").rstrip("%")) for row in rows if row[index].text
        )
    except ValueError:
        return None
    sums = (sum(values), sum(values) / max(len(values), 1))
    return label if any(math.isclose(last, each, rel_tol=0.01) for each in sums) else None


def _counts_rows(column: Column, headed: bool) -> bool:
    """As pandas and R write before the first column."""
    texts = [cell.text for cell in column.cells]
    counts = any(texts == [str(start + i) for i in range(len(texts))] for start in (0, 1))
    return (
        counts and len(texts) > 1 and (not headed or bool(_ROW_NUMBERS.fullmatch(column.heading)))
    )


def _require_headings(columns: Sequence[Column], separator: str, name: str) -> None:
    for column in columns:
        if not column.words:
            raise InputError(f"The column {column.heading!r} of {name} is empty; fill or drop it.")
        if not column.heading:
            cell = next(cell for cell in column.cells if cell.text)
            if separator == "," and is_numeric(column.cells):
                raise split_number(cell, name)
            raise InputError(
                f"Row {cell.row} of {name} has {cell.text[:40]!r} in a column with no heading; "
                "give it a row of headings: each group's name, “targets”, and the numbers' name."
            )
    if len({column.heading.casefold() for column in columns}) < len(columns):
        raise InputError(f"Two columns of {name} have the same heading; name each its own way.")


def _require_whole_numbers(numeric: Sequence[Column], name: str) -> None:
    """With no headings to count, `golf,12,5` may hold one number."""
    if all(word.lstrip("-").isdigit() for column in numeric for word in column.words):
        raise split_number(next(cell for cell in numeric[1].cells if cell.text), name)


def split_number(cell: Cell, name: str) -> InputError:
    return InputError(
        f"Row {cell.row} of {name} has a cell too many, as if commas marked both columns and "
        "decimals; save it with semicolons, or with decimal points."
    )
