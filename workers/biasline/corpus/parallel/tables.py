"""Sentence pairs from a tab-separated file: its heading, its text columns and stray rows."""

import re
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from biasline.corpus.parallel.lines import clean, is_markup, mixed_line_ends, raw_lines
from biasline.corpus.parallel.naming import check_languages, language_named
from biasline.corpus.parallel.quoting import is_escaped, is_quoted, records, unquote
from biasline.corpus.parallel.skipping import Row, Tally
from biasline.domain.corpora import TextFile
from biasline.domain.errors import CorpusError
from biasline.domain.translation.languages import ENGLISH, LANGUAGES
from biasline.domain.wording import plural

_SAMPLE = 200
_FILLER = re.compile(r"\b(sentences?|text|language|lang)\b")
_SOURCE = {"source", "src", "original", "input"}
_TARGET = {"target", "tgt", "trg", "translation", "reference", "output"}


@dataclass(frozen=True)
class Table:
    file: TextFile
    columns: tuple[int, int]
    width: int
    """The usual number of columns."""
    heading: tuple[str, str] | None
    languages: tuple[str, str] | None
    """As the heading gives them."""
    quoted: bool

    def rows(self, notes: list[str]) -> Generator[Row, None, None]:
        tabless, wide, escaped = Tally(), Tally(), Tally()
        (left, right), count = self.columns, 0
        for number, line, cells in records(self.file, self.quoted):
            if len(cells) == 1:
                if (text := clean(line)) and not is_markup(text):
                    tabless.add(number)
                continue
            count += 1
            if len(cells) != self.width or count == 1:
                if "\n" not in line and _holds_several_rows(line, self.width if count > 1 else 2):
                    raise mixed_line_ends(self.file, number)
                if any(map(str.strip, cells[self.width :])):
                    wide.add(number)
                cells += [""] * right
            first, second = cells[left], cells[right]
            if self.quoted:
                first, second = unquote(first), unquote(second)
            elif '""' in line and (is_escaped(first) or is_escaped(second)):
                escaped.add(number)
            first, second = clean(first), clean(second)
            if (first, second) != self.heading:
                yield number, first, second
        if tabless.count > max(count // 100, count >= 5):
            raise CorpusError(
                f"{self.file.name} has {plural(tabless.count, 'row')} without a tab "
                f"({tabless.lines()}); put a tab between each sentence and its translation, "
                "or name line-aligned files like train.en and train.es."
            )
        name = self.file.name
        tabless.report(notes, "Skipped {count} of {name} without a tab ({lines}).", "row", name)
        sentence = (
            "{name} has {count} with more columns than the rest ({lines}); the extra columns were "
            "ignored, so check for a tab inside a sentence."
        )
        wide.report(notes, sentence, "row", name)
        sentence = (
            "{name} has {count} with quotation marks doubled as a spreadsheet does ({lines}); "
            "they were kept as text, because the rest of the file is not quoted that way."
        )
        escaped.report(notes, sentence, "row", name)


def _first_lines(file: TextFile) -> list[str]:
    with closing(raw_lines(file)) as lines:
        texts = (line for line in lines if line.strip() and not is_markup(line.strip()))
        return list(islice(texts, _SAMPLE))


def is_tabular(file: TextFile) -> bool:
    lines = _first_lines(file)
    return 2 * sum("\t" in line.strip() for line in lines) > len(lines)


def open_table(file: TextFile) -> Table:
    """Work out the layout from the first rows."""
    split = [line.split("\t") for line in _first_lines(file) if "\t" in line]
    widths = Counter(map(len, split))
    width = min(widths, key=lambda size: (-widths[size], size), default=2)
    quoted = is_quoted(file, width)
    rows = [[clean(unquote(cell) if quoted else cell) for cell in row] for row in split]
    rows = [row for row in rows if sum(map(bool, row)) > 1]
    found = _heading(rows[0], file) if rows else None
    # Language codes that stand in every row are data.
    if found and not (len(rows) > 1 and _heading(rows[1], file) == found and rows[0] != rows[1]):
        (left, right), languages = found
        return Table(file, (left, right), width, (rows[0][left], rows[0][right]), languages, quoted)
    return Table(file, _text_columns(rows, width), width, None, None, quoted)


def _heading(
    row: list[str], file: TextFile
) -> tuple[tuple[int, int], tuple[str, str] | None] | None:
    """The two text columns and their languages, if this row is a heading."""
    spaced = [re.sub(r"[_()\"]", " ", cell) for cell in row]
    labels = [_FILLER.sub("", cell.lower()).strip() for cell in spaced]
    named = {
        column: language
        for column, (cell, label) in enumerate(zip(row, labels, strict=True))
        if label != "id" and (language := language_named(cell) or language_named(label))
    }
    known = {column: language for column, language in named.items() if language in LANGUAGES}
    named = known if len(known) > 1 else named
    # `no<TAB>no` and `it<TAB>es` are translations, not headings.
    if len(set(named.values())) > 1 and (ENGLISH in known.values() or len(known) > 1):
        english = [column for column in named if named[column] == ENGLISH][:1]
        left, right = sorted([*english, *(c for c in named if named[c] != ENGLISH)][:2])
        check_languages((named[left], named[right]), f"The heading of {file.name}")
        return (left, right), (named[left], named[right])
    sources = [column for column, label in enumerate(labels) if label in _SOURCE]
    targets = [column for column, label in enumerate(labels) if label in _TARGET]
    if sources and targets:
        left, right = sorted((sources[0], targets[0]))
        return (left, right), None
    return None


def _text_columns(rows: list[list[str]], width: int) -> tuple[int, int]:
    """The first two, apart from those of sentence numbers or language codes, as Tatoeba has."""
    columns: list[int] = []
    for column in range(width):
        cells = [row[column] for row in rows if len(row) > column and row[column]]
        numbering = sum(map(str.isdigit, cells)) > 0.9 * len(cells)
        code = len(cells) > 1 and len(set(cells)) == 1 and language_named(cells[0])
        if not numbering and not code and (cells or columns):
            columns.append(column)
    return (columns[0], columns[1]) if len(columns) > 1 else (0, 1)


def _holds_several_rows(line: str, width: int) -> bool:
    pieces = line.strip().split("\r")
    return len(pieces) > 1 and all(piece.count("\t") >= width - 1 for piece in pieces[:2])
