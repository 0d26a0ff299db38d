"""Sorting files into sources of sentence pairs: tables, and partners that are aligned by line."""

from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

from biasline.corpus.parallel.language_names import Naming, check_languages, parse_name
from biasline.corpus.parallel.lines import clean, raw_lines
from biasline.corpus.parallel.skipping import Row
from biasline.corpus.parallel.tables import is_tabular, open_table
from biasline.domain.corpora import TextFile
from biasline.domain.errors import CorpusError
from biasline.domain.formatting import listing, plural
from biasline.domain.translation.languages import ENGLISH, LANGUAGES


@dataclass(frozen=True)
class Source:
    name: str
    named: tuple[str, str] | None
    """The languages of its two sides, if names or a heading give them."""
    rows: Callable[[list[str]], Generator[Row, None, None]]
    """Reads it, and adds to the notes that it is given."""
    expected: frozenset[str] = frozenset()
    """Languages that its name gives without saying which side has them."""


def find_sources(files: Sequence[TextFile], columns: Sequence[str] = ()) -> list[Source]:
    """In the order of their names. `columns` is the user's language for each column of a table."""
    namings = [(file, parse_name(file.name)) for file in files]
    stems = Counter(naming.stem for _, naming in namings if naming.language)
    sources = []
    groups: dict[str, dict[str, TextFile]] = defaultdict(dict)
    for file, naming in namings:
        check_languages(naming.pair or (), f"The name {file.name}")
        if naming.language:
            check_languages((naming.language,), f"The name {file.name}")
        partnered = naming.is_extension and stems[naming.stem] > 1
        if not naming.language or (not partnered and _is_table(file)):
            sources += _table(file, naming, columns)
        elif twin := groups[naming.stem].get(naming.language):
            raise CorpusError(
                f"Both {twin.name} and {file.name} could be the {LANGUAGES[naming.language]} side "
                "of one text; keep one, or give each pair of files a name of its own."
            )
        else:
            groups[naming.stem][naming.language] = file
    for group in groups.values():
        sources += _aligned(group)
    return sorted(sources, key=lambda source: source.name)


def _is_table(file: TextFile) -> bool:
    return ".tsv" in file.name.rpartition("/")[2].lower() or is_tabular(file)


def _table(file: TextFile, naming: Naming, columns: Sequence[str]) -> list[Source]:
    table = open_table(file, columns)
    named = frozenset(naming.pair or filter(None, [naming.language]))  # `spa.txt` gives no order
    fitting = [sides for sides in table.sides if named <= set(sides.languages or named)]
    if not fitting:
        found = listing(["-".join(sides.languages or ()) for sides in table.sides])
        raise CorpusError(
            f"{file.name} is named for {'-'.join(naming.pair or named)} but its columns are "
            f"{found}; correct the name or the heading."
        )
    return [
        Source(file.name, sides.languages or naming.pair, partial(table.rows, sides), named)
        for sides in fitting
    ]


def _aligned(group: dict[str, TextFile]) -> list[Source]:
    if len(group) == 1:
        [(language, file)] = group.items()
        pair = parse_name(file.name).pair or ()
        others = [code for code in pair if code != language] or ["es, fr or de"]
        raise CorpusError(
            f"{file.name} has no partner; also give the line-aligned file of the same name with "
            f"{others[0] if language == ENGLISH else ENGLISH} in place of {language}."
        )
    if ENGLISH not in group:
        raise CorpusError(
            f"{listing([file.name for file in group.values()])} have no English partner; "
            "also give the line-aligned file of the same name that ends in en."
        )
    for file in filter(is_tabular, group.values()):
        raise CorpusError(
            f"{file.name} is named as one side of a text, but holds records or columns; save its "
            "sentences alone, one a line, or give one table named like corpus.en-es.tsv."
        )
    english = group[ENGLISH]
    return [
        Source(f"{english.name} and {file.name}", (ENGLISH, code), partial(_zip, english, file))
        for code, file in group.items()
        if code != ENGLISH
    ]


def _zip(english: TextFile, other: TextFile, notes: list[str]) -> Generator[Row, None, None]:
    """Line by line. Only blank lines may follow the end of the shorter file."""
    lengths, unequal = [0, 0], False
    for number, (left, right) in enumerate(zip_longest(raw_lines(english), raw_lines(other)), 1):
        first, second = clean(left or ""), clean(right or "")
        if first:
            lengths[0] = number
        if second:
            lengths[1] = number
        if left is not None and right is not None:
            yield number, first, second
        elif first or second:
            unequal = True
    if unequal:
        raise CorpusError(
            f"{english.name} has {plural(lengths[0], 'line')} but {other.name} has "
            f"{lengths[1]:,}; line-aligned files need one line each for every pair."
        )
