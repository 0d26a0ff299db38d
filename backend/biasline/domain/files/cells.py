"""What a table's cells hold: words, or numbers with either decimal mark."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from biasline.domain.errors import InputError
from biasline.domain.files.questions import Answers

DATE, UNCALCULATED = "#DATE!", "#FORMULA!"
"""They stand for a workbook's cells that cannot be trusted, which matters only if one is used."""

_FAULTS = {
    DATE: "a cell that has become a date; format it as text and type it again",
    UNCALCULATED: "a formula that was never calculated; open the file in a spreadsheet program "
    "and save it again",
}
_ERROR = re.compile(r"#(N/A|NAME\?|[A-Z/0]+!)")
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_NO_VALUE = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_GROUPED = r"[-+]?[1-9]\d{{0,2}}([{0}]\d{{3}})+"
_MARKS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class Cell:
    row: int  # as an editor or a spreadsheet counts
    text: str

    @property
    def has_value(self) -> bool:
        return self.text.lower() not in _NO_VALUE


def require_sound(cell: Cell, name: str) -> None:
    if _ERROR.fullmatch(cell.text):
        fault = _FAULTS.get(cell.text, f"the spreadsheet error {cell.text}; correct that cell")
        raise InputError(f"Row {cell.row} of {name} has {fault}.")


def number_text(text: str) -> str:
    """A number that is known to have a decimal point, written so that it shows: `1.2340`."""
    return text + "0" * bool(re.fullmatch(_GROUPED.format("."), text))


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("٫", ",")
    return re.sub(r"[\s'’]|%$", "", text)


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain(text)))


def is_numeric(cells: Sequence[Cell]) -> bool:
    """Whether most of the values are numbers."""
    values = [cell.text for cell in cells if cell.has_value and not _ERROR.fullmatch(cell.text)]
    return 2 * sum(map(is_number, values)) > len(values)


def read_numbers(
    cells: Sequence[Cell], name: str, answers: Answers, heading: str = ""
) -> list[float | None]:
    """The whole column decides what a comma and a point mean, or else the user does."""
    given = {cell: _plain(cell.text) for cell in cells if cell.has_value}
    for cell in given:
        require_sound(cell, name)
        if not is_number(cell.text):
            raise InputError(f"Row {cell.row} of {name} has {cell.text[:40]!r} among its numbers.")
    signs = {cell.text.endswith("%") for cell, text in given.items() if text != "0"}
    if len(signs) > 1:
        raise InputError(f"Only some numbers of {name} are percentages; write all in one way.")
    is_share = True in signs or bool(re.search("%|pct|percent", heading, re.IGNORECASE))
    decimal = _decimal_mark(given, name, answers, is_share)
    numbers = {}
    for cell, text in given.items():
        thousands = "," if decimal == "." else "."
        whole, _, fraction = text.partition(decimal)
        is_sound = thousands not in whole or re.fullmatch(_GROUPED.format(thousands), whole)
        plain = f"{whole.replace(thousands, '')}.{fraction}".removesuffix(".")
        if not is_sound or re.search("[.,]", fraction) or not math.isfinite(float(plain)):
            raise InputError(
                f"Row {cell.row} of {name} has {cell.text[:40]!r}, which is not written like its "
                "other numbers; use decimal points throughout, or decimal commas."
            )
        numbers[cell] = float(plain)
    return [numbers.get(cell) for cell in cells]


def _decimal_mark(given: dict[Cell, str], name: str, answers: Answers, is_share: bool) -> str:
    marked = {cell: marks for cell, text in given.items() if (marks := re.findall("[.,]", text))}
    if not marked:
        return "."
    if not answers.get("decimal_mark", name):
        for cell, marks in marked.items():
            if shown := _shown_mark(given[cell], marks):
                return shown
        if is_share and len(kinds := {marks[0] for marks in marked.values()}) == 1:
            return str(kinds.pop())  # no percentage is above a thousand
    cell = next(iter(marked))
    text = (
        f"Row {cell.row} of {name} has {cell.text!r}, where the mark may stand for decimals or "
        "thousands. Which is the decimal mark?"
    )
    return _MARKS[answers.choose("decimal_mark", name, text, list(_MARKS))]


def _shown_mark(text: str, marks: list[str]) -> str | None:
    """The decimal mark, if this one number shows it."""
    if len(set(marks)) == 2 or not re.fullmatch(_GROUPED.format(marks[0]), text):
        return marks[-1]
    return None if len(marks) == 1 else "," if marks[0] == "." else "."
