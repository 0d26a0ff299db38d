"""Sentence pairs from a table: tab-separated text, CSV, JSON or Parquet."""

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice

from biasline.corpus.parallel.columns import Sides, choose_sides, heading_of
from biasline.corpus.parallel.lines import LINE_LIMIT, clean, is_markup, mixed_line_ends, raw_lines
from biasline.corpus.parallel.quoting import is_escaped, is_quoted, records, unquote
from biasline.corpus.parallel.skipping import Row, Tally
from biasline.corpus.records import Records, find_records
from biasline.domain.corpora import TextFile
from biasline.domain.errors import CorpusError, LimitError
from biasline.domain.formatting import plural
from biasline.domain.translation.languages import LANGUAGES

_SAMPLE = 5000
_HEADINGS = (*LANGUAGES, *map(str.lower, LANGUAGES.values()), "source", "src")

Cells = Generator[tuple[int, list[str]], None, None]


@dataclass(frozen=True)
class Table:
    name: str
    cells: Callable[[], Cells]
    """Each row's line number and cells."""
    width: int
    """The usual number of columns."""
    heading: Sequence[str] | None
    sides: list[Sides]

    def rows(self, sides: Sides, notes: list[str]) -> Generator[Row, None, None]:
        uneven, count, (left, right) = Tally(), 0, sides.columns
        heading = self.heading and (self.heading[left], self.heading[right])
        for number, cells in self.cells():
            if len(cells) == 1:
                # Titles above the table are no rows of it.
                if (count or not heading) and (text := clean(cells[0])) and not is_markup(text):
                    uneven.add(number)
            elif len(cells) > self.width and any(map(str.strip, cells[self.width :])):
                uneven.add(number)  # a tab inside a sentence would put its end in the next column
            else:
                count += 1
                cells += [""] * (self.width - len(cells))
                if (pair := (clean(cells[left]), clean(cells[right]))) != heading:
                    yield number, *pair
        if uneven.count > max(count // 100, 2 * (count >= 5)):
            raise CorpusError(
                f"{self.name} has {plural(uneven.count, 'row')} without a tab or with too many "
                f"({uneven.lines()}); put one tab between each sentence and its translation, or "
                "name line-aligned files like train.en and train.es."
            )
        sentence = "Skipped {count} of {name} without a tab or with too many ({lines})."
        uneven.report(notes, sentence, "row", self.name)


def other_records(file: TextFile) -> Records | None:
    """Tab-separated text is read by rules of its own, which keep Europarl's stray CRs."""
    found = find_records(file, _HEADINGS)
    return None if found and found.layout and found.layout.separator == "\t" else found


def _first_lines(file: TextFile) -> list[str]:
    with closing(raw_lines(file)) as lines:
        texts = (line for line in lines if line.strip() and not is_markup(line.strip()))
        return list(islice(texts, _SAMPLE))


def is_tabular(file: TextFile) -> bool:
    if other_records(file):
        return True
    lines = _first_lines(file)
    return 2 * sum("\t" in line.strip() for line in lines) > len(lines)


def open_table(file: TextFile, given: Sequence[str] = ()) -> Table:
    """Work out the layout from the first rows. `given` is the user's language for each column."""
    heading: Sequence[str] | None = None
    if found := other_records(file):
        with closing(found.read()) as first:
            names = list({name: None for _, row in islice(first, _SAMPLE) for name in row})
        if len(names) < 2:
            raise CorpusError(
                f"The records of {file.name} hold no sentence pairs; give each an English field "
                "and one with its translation, named like en and es."
            )
        cells, width = partial(_record_cells, file, found, names), len(names)
        heading = None if all(map(str.isdigit, names)) else names
    else:
        widths = Counter(line.count("\t") + 1 for line in _first_lines(file) if "\t" in line)
        width = min(widths, key=lambda size: (-widths[size], size), default=2)
        cells = partial(_tab_cells, file, width, is_quoted(file, width))
    with closing(cells()) as start:
        rows = [list(map(clean, row)) for _, row in islice(start, _SAMPLE)]
    rows = [row for row in rows if sum(map(bool, row)) > 1]
    if heading := heading or heading_of(rows):
        width = max(width, len(heading))
        heading = [*heading, *[""] * (width - len(heading))]
    sides = choose_sides(file.name, heading, rows, width, given)
    return Table(file.name, cells, width, heading, sides)


def _record_cells(file: TextFile, found: Records, names: Sequence[str]) -> Cells:
    for number, record in found.read():
        cells = [text if isinstance(text := record.get(name), str) else "" for name in names]
        if sum(map(len, cells)) > LINE_LIMIT:
            raise LimitError(
                f"{found.unit} {number:,} of {file.name} is over the limit of {LINE_LIMIT:,} "
                "characters; give one sentence pair a record."
            )
        yield number, cells


def _tab_cells(file: TextFile, width: int, quoted: bool) -> Cells:
    is_first = True
    for number, line, cells in records(file, quoted):
        if len(cells) > 1 and (len(cells) != width or is_first):
            if "\n" not in line and _holds_several_rows(line, 2 if is_first else width):
                raise mixed_line_ends(file, number)
            is_first = False
        if quoted:
            cells = list(map(unquote, cells))
        elif '""' in line and any(map(is_escaped, cells)):
            # Doubled marks inside a quoted cell are a spreadsheet's, whatever the other rows are.
            cells = [unquote(cell) if is_escaped(cell) else cell for cell in cells]
        yield number, cells


def _holds_several_rows(line: str, width: int) -> bool:
    pieces = line.strip().split("\r")
    return len(pieces) > 1 and all(piece.count("\t") >= width - 1 for piece in pieces[:2])
