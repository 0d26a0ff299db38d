"""Telling CSV and TSV from prose that has commas, and reading their rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.files.text import LIST_LIMIT, open_text

csv.field_size_limit(max(csv.field_size_limit(), LIST_LIMIT))  # a cell may hold a whole book

_SEPARATORS = "\t,;|"
_TITLE_ROWS = 10
_NAME = re.compile(r"[\w#(][\w./#():%-]{0,40}(?<![.:])(?::? [\w./#()%-]{1,40}(?<!\.)){0,3}|")
_TABLE_NAME = re.compile(r"\.(csv|tsv|tab)(\.(gz|xz|bz2))?$", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    heading: tuple[str, ...] | None = None
    """In lower case."""
    skipped: int = 0
    """How many filled rows come before the data: titles and the heading."""
    quoted: bool = True


def find_layout(file: TextFile, start: str, names: Collection[str]) -> Layout | None:
    """That of a file which begins with `start`, or None for prose.

    A row with one of `names` among other names is a heading.
    """
    is_named = _TABLE_NAME.search(file.name) is not None
    samples = {separator: _sample(start, separator) for separator in _SEPARATORS}
    found = [_headed(rows, separator, names, is_named) for separator, rows in samples.items()]
    found += [_regular(rows, separator, is_named, start) for separator, rows in samples.items()]
    found.append(_single(samples, names, is_named))
    layout = next(filter(None, found), None)
    if layout and layout.separator == "\t" and not _is_quoted(file, layout):
        return replace(layout, quoted=False)
    return layout


def delimited_rows(file: TextFile, layout: Layout) -> Generator[tuple[int, list[str]], None, None]:
    """The line number and cells of each row of data. An empty line is no row."""
    with open_text(file.path, file.name, file.encoding) as stream:
        lines = iter(lambda: stream.readline(LIST_LIMIT), "")
        reader = csv.reader(
            lines,
            delimiter=layout.separator,
            quoting=csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE,
            strict=True,
            skipinitialspace=True,
        )
        number, skipped = 1, 0
        try:
            for cells in reader:
                if skipped < layout.skipped:
                    skipped += _is_filled(cells)
                elif _is_filled(cells[layout.width :]):
                    raise InputError(
                        f"Line {number:,} of {file.name} has {len(cells)} cells where the table "
                        f"has {layout.width}; put quotation marks around a cell that holds "
                        f"{layout.separator!r}, or export the table again."
                    )
                elif cells and tuple(map(_label, cells)) != layout.heading:
                    yield number, (cells + [""] * layout.width)[: layout.width]
                number = reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"The row at line {number:,} of {file.name} has a quotation mark that is not "
                "closed or not doubled; correct it, or export the table again."
            ) from None


def _label(cell: str) -> str:
    return cell.replace("\ufeff", "").strip().lower()


def _is_filled(cells: Sequence[str]) -> bool:
    return any(map(str.strip, cells))


def _sample(start: str, separator: str) -> list[list[str]]:
    text = io.StringIO(start)
    rows = list(filter(_is_filled, csv.reader(text, delimiter=separator, skipinitialspace=True)))
    return rows[:1000]


def _are_names(row: Sequence[str]) -> bool:
    return all(_NAME.fullmatch(cell.strip()) for cell in row)


def _headed(
    rows: list[list[str]], separator: str, names: Collection[str], is_named: bool
) -> Layout | None:
    for place, row in enumerate(rows[:_TITLE_ROWS]):
        heading, below = tuple(map(_label, row)), rows[place + 1 :]
        if len(row) > 1 and _are_names(row) and any(label in names for label in heading):
            fitting = sum(len(other) == len(row) for other in below)
            if (is_named and not place) or 2 * fitting > len(below):
                return Layout(separator, len(row), heading, place + 1)
    return None


def _regular(rows: list[list[str]], separator: str, is_named: bool, start: str) -> Layout | None:
    """A table with other names or none: nearly all its rows are equally wide."""
    filled = [row for row in rows if sum(bool(cell.strip()) for cell in row) > 1]
    if not filled:
        return None
    [(width, count)] = Counter(map(len, filled)).most_common(1)
    if count < 0.8 * len(rows) or (count < 3 and not is_named):
        return None
    has_heading = _are_names(rows[0]) and not all(map(_are_names, rows[1:10]))
    if separator != "\t" and not (is_named and has_heading):
        # Prose has a space after its commas, or else they stand inside numbers.
        mark = re.escape(separator)
        bare = len(re.findall(rf"(?m)^(?:.*?[^\d\s{mark}]{mark}[^\s{mark}]|\d+{mark}\S)", start))
        if bare < 0.8 * len(rows) or (separator == "|" and re.search(r"\|\|\||<\|\w+\|>", start)):
            return None
    if has_heading and len(rows[0]) == width and not any(c.strip().isdigit() for c in rows[0]):
        return Layout(separator, width, tuple(map(_label, rows[0])), 1)
    return Layout(separator, width)


def _single(
    samples: dict[str, list[list[str]]], names: Collection[str], is_named: bool
) -> Layout | None:
    """One column, whose cells are quoted where they hold a separator or a quotation mark."""
    rows = samples["\t"]
    if not rows:
        return None
    for place, row in enumerate(rows[: _TITLE_ROWS if is_named else 1]):
        if len(row) == 1 and _label(row[0]) in names:
            return Layout("\t", 1, (_label(row[0]),), place + 1)
    return Layout("\t", 1) if is_named and all(len(row) == 1 for row in rows) else None


def _is_quoted(file: TextFile, layout: Layout) -> bool:
    """Tab-separated text is as often written without quoting, and then its marks are text."""
    with suppress(InputError):
        cells = (cell for _, row in delimited_rows(file, layout) for cell in row)
        marks = sum(cell.count('"') for cell in cells)
        with open_text(file.path, file.name, file.encoding) as stream:
            # Each mark that is part of a quoted cell's text is written twice.
            return sum(line.count('""') for line in stream) >= marks
    return False
