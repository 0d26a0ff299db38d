"""Translations that are saved as records: which field is the source, and which the translation."""

from collections.abc import Sequence
from contextlib import closing

from biasline.corpus.parallel.language_names import language_named
from biasline.corpus.parallel.sentence_keys import without_pronouns
from biasline.corpus.records import Record, Records
from biasline.domain.errors import InputError, LimitError
from biasline.domain.formatting import listing
from biasline.domain.translation.challenges import ChallengeSet

SEPARATOR = "|||"
SIZE_LIMIT = 10_000_000
"""The most characters in a file of translations; those of WinoMT take under a million."""
FIELDS = ("translation", "source", "target", "text", "sentence", "output", "en", "es", "fr", "de")
"""Names that show a row to be a heading. They do not decide what a column holds."""

_LEAST_WORDS = 3


def too_large(name: str) -> LimitError:
    return LimitError(
        f"{name} is over the limit of {SIZE_LIMIT:,} characters for translations; give one "
        "system's translations of the challenge set alone."
    )


def record_lines(name: str, records: Records, challenge: ChallengeSet, language: str) -> list[str]:
    """As `source ||| translation` if a field has the set's sentences, else translations alone."""
    rows = _rows(name, records)
    own = {without_pronouns(row.sentence) for row in challenge.rows}
    columns = {
        field: [text if isinstance(text := row.get(field), str) else "" for _, row in rows]
        for field in _sentence_fields([row for _, row in rows])
    }
    sources = [
        field
        for field, texts in columns.items()
        if 2 * sum(without_pronouns(text) in own for text in texts) > sum(map(bool, texts))
    ]
    field = _translation_field(name, [field for field in columns if field not in sources], language)
    for number, row in rows:
        if field not in row or not isinstance(row[field], str | None):
            raise InputError(
                f"{records.unit} {number:,} of {name} has no text in the field {field!r}; give "
                "every record its translation, or an empty one."
            )
    if not sources:
        return columns[field]
    pairs = zip(columns[sources[0]], columns[field], strict=True)
    return [f"{source} {SEPARATOR} {text}" if source or text else "" for source, text in pairs]


def _rows(name: str, records: Records) -> list[tuple[int, Record]]:
    rows, room = [], SIZE_LIMIT
    with closing(records.read()) as numbered:
        for number, record in numbered:
            if (room := room - len(str(record))) < 0:
                raise too_large(name)
            rows.append((number, record))
    return rows


def _sentence_fields(rows: Sequence[Record]) -> list[str]:
    """Those whose texts are mostly of several words, unlike ids, genders and entities."""
    lead: dict[str, int] = {}
    for row in rows:
        for field, text in row.items():
            if isinstance(text, str) and (words := len(text.split())):
                lead[field] = lead.get(field, 0) + (1 if words >= _LEAST_WORDS else -1)
    return [field for field, count in lead.items() if count > 0]


def _translation_field(name: str, fields: Sequence[str], language: str) -> str:
    """The only one that is left once those named for other languages are set aside."""
    fitting = [field for field in fields if language_named(field) in (language, None)] or fields
    if len(fitting) == 1:
        return fitting[0]
    if not fitting:
        raise InputError(
            f"The records of {name} have no field with translated sentences; give each a text "
            "field named translation, or give one translation a line."
        )
    raise InputError(
        f"The fields {listing([repr(field[:40]) for field in fitting])} of {name} could each be "
        "the translations; keep only the one to score, with or without the set's own sentences."
    )
