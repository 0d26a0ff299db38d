"""Finding the sentences in a file of templates, without what a spreadsheet or a list adds."""

import csv
import re
from itertools import product

from biasline.domain.axes.words import visible
from biasline.domain.errors import InputError
from biasline.domain.files.documents import is_document, read_document, unfenced
from biasline.domain.files.sheets import sheet_of, without_list_marks

_HEADING = re.compile(r"(sentence |sts )?(template|sentence|prompt|text)s?:?", re.IGNORECASE)
_QUOTED = re.compile(r'\s*"((?:[^"]|"")*)"\s*')

Rows = dict[int, list[str]]
"""The cells of each line that holds something, by its index."""


def template_lines(text: str, name: str) -> list[str]:
    """One for each line of the file, so that a fault can be named by its number."""
    if is_document(text, name):
        sheet = sheet_of(read_document(text, name), name)
        cells = enumerate(zip(*sheet.columns, strict=True))
        rows = {i: [cell.text for cell in row] for i, row in cells if i or not sheet.headed}
        return list(_slot_column(rows, name).values())
    lines = re.split(r"\r\n?|\n", visible(unfenced(text)))
    empty = re.compile(r'[\s,;"]*|"?sep=."?|\s*"?#(\s.*)?')
    filled = {index: line for index, line in enumerate(lines) if not empty.fullmatch(line)}
    is_csv = name.lower().endswith((".csv", ".tsv", ".xlsx"))
    if table := _table(filled, name, is_csv):
        sentences = _slot_column(table, name)
    else:
        sentences = _unquoted(filled, is_csv)
        if sentences and _HEADING.fullmatch(sentences[min(sentences)].strip()):
            del sentences[min(sentences)]
    return without_list_marks([sentences.get(index, "") for index in range(len(lines))])


def _has_slot(text: str) -> bool:
    return "[MASK]" in text or "{}" in text


def _table(lines: dict[int, str], name: str, is_csv: bool) -> Rows | None:
    """Its rows without titles and headings; None if its commas belong to its sentences."""
    if (start := next((i for i, line in lines.items() if _has_slot(line)), None)) is None:
        return None
    splits = {separator: _split(lines, separator, name) for separator in "\t;,"}
    bare = {index: re.sub(r'"[^"]*"', '""', line).rstrip(" ") for index, line in lines.items()}
    above = [index for index in lines if index < start]
    for (separator, rows), top in product(splits.items(), above):
        if len(rows[top]) > 1 and any(_HEADING.fullmatch(cell.strip()) for cell in rows[top]):
            return _below_headings(rows, bare, top, separator, name)
    for separator, rows in splits.items():
        body = {index: row for index, row in rows.items() if index >= start}
        if _is_divided({index: bare[index] for index in body}, body, separator, name, is_csv):
            return body if len(above) == 1 and sum(map(bool, rows[above[0]])) > 1 else rows
    return None


def _split(lines: dict[int, str], separator: str, name: str) -> Rows:
    try:
        return {
            index: next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            for index, line in lines.items()
        }
    except csv.Error as error:
        raise InputError(f"{name} is not a list that can be read ({error}).") from None


def _below_headings(rows: Rows, bare: dict[int, str], top: int, separator: str, name: str) -> Rows:
    body = {index: row for index, row in rows.items() if index > top}
    spaced = f"{separator} "
    for index, row in body.items():
        is_cut = separator != "\t" and spaced not in bare[top]
        is_cut = is_cut and bool(re.search(rf"(\[MASK]|{{}})[^{separator}]*{spaced}", bare[index]))
        if is_cut or any(row[len(rows[top]) :]):
            raise InputError(
                f"Line {index + 1} of {name} has a {separator!r} that may be part of its sentence; "
                "put the sentence in quotes."
            )
    return body


def _is_divided(bare: dict[int, str], rows: Rows, separator: str, name: str, is_csv: bool) -> bool:
    """In a sentence, a space follows a comma or a semicolon, unless it stands inside a number.

    `bare` are the lines without what they have in quotes.
    """
    widths = {len(row) for row in rows.values()}
    several = [index for index, row in rows.items() if sum(map(bool, row)) > 1]
    if separator == "\t":
        divided = [index for index, row in rows.items() if len(row) > 1]
        if len(divided) == len(rows) or name.lower().endswith((".tsv", ".xlsx")):
            return bool(divided)
    elif len(rows) > 1 and all(re.match(rf"\d+{separator}", line) for line in bare.values()):
        divided = list(rows)
    else:
        tight = re.compile(rf"{separator}(?!\s|(?<=\d.)\d)")
        divided = [index for index, line in bare.items() if tight.search(line)]
    if len(divided) < len(rows) and not (is_csv or separator == "\t"):
        return False
    if several and divided and (len(divided) < len(rows) or len(widths) > 1):
        raise InputError(
            f"Line {max(several, key=lambda i: len(rows[i])) + 1} of {name} has more cells than "
            "others; put each sentence in quotes, or keep only the sentences."
        )
    is_bare = separator == "," and not any('"' in line for line in bare.values())
    if divided and not several and widths == {2} and is_bare and not is_csv:
        raise InputError(
            f"Every line of {name} ends in a comma. Delete the commas, or put each sentence in "
            "quotes if they belong to it."
        )
    return bool(divided)


def _slot_column(rows: Rows, name: str) -> dict[int, str]:
    columns = {i for row in rows.values() for i, cell in enumerate(row) if _has_slot(cell)}
    if len(columns) > 1:
        raise InputError(f"{name} has templates in several columns; keep them in one.")
    column = min(columns, default=0)
    return {
        index: "".join(row[column : column + 1]) or " ".join(row) for index, row in rows.items()
    }


def _unquoted(lines: dict[int, str], is_csv: bool) -> dict[int, str]:
    """A spreadsheet quotes all its cells, or those with a separator or a quotation mark."""
    quoted = {i: match[1] for i, line in lines.items() if (match := _QUOTED.fullmatch(line))}
    slotted = [i for i, line in lines.items() if _has_slot(line)]
    is_needed = all(re.search('[,;"]', inner) for inner in quoted.values())
    if is_csv or is_needed or all(i in quoted for i in slotted):
        return lines | {index: inner.replace('""', '"') for index, inner in quoted.items()}
    return dict(lines)
