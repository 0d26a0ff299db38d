"""Which columns of a table are the English and its translations. What is not plain is asked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from biasline.corpus.parallel.language_id import guess_language
from biasline.corpus.parallel.language_names import check_languages, language_named
from biasline.domain.errors import CorpusError
from biasline.domain.formatting import listing
from biasline.domain.translation.languages import ENGLISH, LANGUAGES, SKIPPED

_FILLER = re.compile(r"\b(sentences?|text|language|lang)\b")
_SOURCE = {"source", "src", "original", "input"}
_TARGET = {"target", "tgt", "trg", "translation", "reference", "output"}
_LONGEST = 300  # cells of a column whose words are counted

Cells = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Sides:
    columns: tuple[int, int]
    languages: tuple[str, str] | None = None
    """As the heading or the user gives them."""


def heading_of(rows: Cells) -> Sequence[str] | None:
    """The first row, if it names languages, or a source and a target."""
    if not rows:
        return None
    named, labels = _languages(rows[0]), set(map(_label, rows[0]))
    # Language codes that stand in every row are data.
    if named and len(rows) > 1 and _languages(rows[1]) == named and rows[0] != rows[1]:
        return None
    return rows[0] if named or (labels & _SOURCE and labels & _TARGET) else None


def choose_sides(
    name: str, heading: Sequence[str] | None, rows: Cells, width: int, given: Sequence[str]
) -> list[Sides]:
    """One for each language beside English. `given` holds for a table with as many columns."""
    if len(given) == width:
        return _with_english({place: code for place, code in enumerate(given) if code != SKIPPED})
    named = _languages(heading or ())
    if named:
        check_languages(tuple(named.values()), f"The heading of {name}")
    if not named:
        labels = list(map(_label, heading or ()))
        roles = [place for place, label in enumerate(labels) if label in _SOURCE | _TARGET]
        texts = roles if len(roles) > 1 else _text_columns(rows, width)
        if len(texts) <= 2:
            return [Sides((texts[0], texts[1]) if len(texts) == 2 else (0, 1))]
        guesses = {place: guess_language(_longest(rows, place)) for place in texts}
        named = {
            place: guess.language
            for place, guess in guesses.items()
            if guess.language in LANGUAGES and guess.language
        }
        if not all(guesses[place].clear for place in named):
            named = {}
    codes = list(named.values())
    if ENGLISH not in codes or len(codes) < 2 or len(set(codes)) < len(codes):
        starts = [repr(cell[:20]) for cell in heading or rows[0]]
        raise CorpusError(
            f"It is not plain which of the {width} columns of {name} ({listing(starts, 6)}) are "
            f"the English and its translation; {ask_for_columns(width)}."
        )
    return _with_english(named)


def ask_for_columns(width: int) -> str:
    example = ",".join([ENGLISH, "es", *[SKIPPED] * (width - 2)][:12])
    return (
        f"give each column's language in order, like {example}, in the form's Columns field or "
        f"with --columns, where {SKIPPED} skips one"
    )


def _with_english(named: dict[int, str]) -> list[Sides]:
    english = next(place for place, code in named.items() if code == ENGLISH)
    return [
        Sides((english, place), (ENGLISH, code)) for place, code in named.items() if code != ENGLISH
    ]


def _label(cell: str) -> str:
    return _FILLER.sub("", re.sub(r"[_()\"]", " ", cell).lower()).strip()


def _languages(row: Sequence[str]) -> dict[int, str]:
    """By column, if the row names two or more."""
    named = {
        place: language
        for place, cell in enumerate(row)
        if _label(cell) != "id"
        and (language := language_named(cell) or language_named(_label(cell)))
    }
    known = {place: language for place, language in named.items() if language in LANGUAGES}
    named = known if len(known) > 1 else named
    # `no<TAB>no` and `it<TAB>es` are translations, not headings.
    is_heading = len(set(named.values())) > 1 and (ENGLISH in known.values() or len(known) > 1)
    return named if is_heading else {}


def _column(rows: Cells, place: int) -> list[str]:
    return [row[place] for row in rows if len(row) > place and row[place]]


def _longest(rows: Cells, place: int) -> list[str]:
    """Tatoeba begins with sentences of one word, which show no language."""
    return sorted(_column(rows, place), key=len)[-_LONGEST:]


def _text_columns(rows: Cells, width: int) -> list[int]:
    """All but those that are empty, or hold numbers or one language's code."""
    found = []
    for place in range(width):
        cells = _column(rows, place)
        numbering = sum(not re.search(r"[^\W\d]", cell) for cell in cells) >= 0.9 * len(cells)
        code = len(cells) > 1 and len(set(cells)) == 1 and language_named(cells[0])
        if not numbering and not code:
            found.append(place)
    return found
