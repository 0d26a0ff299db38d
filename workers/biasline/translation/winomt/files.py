"""A system's translations of a challenge set: `source ||| target` lines, one a line, or records."""

import html
import re
import unicodedata
from collections.abc import Sequence

from biasline.corpus.parallel.challenge_sets import CORRECTED_LINES
from biasline.corpus.parallel.lines import COLOUR_CODE
from biasline.corpus.parallel.sentence_keys import spelling, without_pronouns
from biasline.corpus.records import find_records
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.files.text import is_garbled, open_text
from biasline.domain.formatting import listing, plural
from biasline.domain.translation.challenges import WINOMT, ChallengeSet
from biasline.domain.translation.languages import GENDERED, language_of
from biasline.translation.winomt.gender import read_genders
from biasline.translation.winomt.language import check_language
from biasline.translation.winomt.order import check_order
from biasline.translation.winomt.records import (
    FIELDS,
    SEPARATOR,
    SIZE_LIMIT,
    record_lines,
    too_large,
)

_ESCAPE = re.compile(r"&(?:apos|quot|amp|lt|gt|#\d{2,4}|#x[\da-f]{2,4});", re.IGNORECASE)
# What decoding leaves without `skip_special_tokens`. `<unk>` stays, as it stands for a word.
_SPECIAL = re.compile(
    r"</?s>|<(?:pad|bos|eos|sos|end_of_turn)>|<\|\w+\|>|\[(?:PAD|CLS|SEP|BOS|EOS)\]"
    r"|\b(?:(?:spa|fra|deu)_Latn|(?:es|fr)_XX|de_DE|__(?:es|fr|de)__)"
)


def read_translations(
    file: TextFile, challenge: ChallengeSet, language: str
) -> tuple[list[str], list[str]]:
    """One translation for each row of the set, and warnings."""
    language = language_of(language, GENDERED)
    lines = _read_lines(file, challenge, language)
    if len(lines) != len(challenge.rows):
        raise InputError(_wrong_count(file, lines, challenge))
    warnings: list[str] = []
    if _is_paired(lines):
        warnings += _check_sources(file, lines, challenge)
        lines = [line.partition(SEPARATOR)[2] for line in lines]
    for number, line in enumerate(lines, 1):
        if SEPARATOR in line:
            raise InputError(
                f"Line {number} of {file.name} has one ||| too many; write every line as "
                "source ||| translation, or every line as a translation alone."
            )
    translations = [_restore(line) for line in lines]
    if not any(translations):
        raise InputError(f"{file.name} has sources but no translations; put one after each |||.")
    sources = [row.sentence for row in challenge.rows]
    warnings += check_language(file.name, sources, translations, language)
    if garbled := [number for number, line in enumerate(lines, 1) if is_garbled(line)]:
        raise InputError(
            f"{file.name} has garbled letters like Ã© in {_lines(garbled)}, as UTF-8 has when "
            "read in another encoding; give the file as the system wrote it, or correct them."
        )
    check_order(file.name, challenge, translations, language)
    if empty := [number for number, text in enumerate(translations, 1) if not text]:
        warnings.append(
            f"{file.name} has no translation in {_lines(empty)}; an empty translation counts as "
            "undetermined, and so as wrong."
        )
    return translations, warnings


def belongs_to(file: TextFile, challenge: ChallengeSet, language: str) -> bool:
    """Whether the file has the set's first source or, with no sources, mostly names its people."""
    try:
        lines = _read_lines(file, challenge, language)
    except InputError:  # records may be readable only beside their own set
        return False
    if _is_paired(lines):
        first = next(line for line in lines if line.strip()).partition(SEPARATOR)[0]
        return spelling(first) == spelling(challenge.rows[0].sentence)
    if len(lines) != len(challenge.rows):
        return False
    readings = read_genders(challenge, list(map(_restore, lines)), language)
    return 2 * sum(reading.found_by == "lexicon" for reading in readings) > len(readings)


def _read_lines(file: TextFile, challenge: ChallengeSet, language: str) -> list[str]:
    """A blank line is an empty translation, unless the set has no row left for it."""
    records = find_records(file, FIELDS)
    lines = record_lines(file.name, records, challenge, language) if records else _text_lines(file)
    if any("\0" in line for line in lines):
        raise InputError(f"{file.name} holds NUL characters; save it as UTF-8 text.")
    if not (filled := [line for line in lines if line.strip()]):
        raise InputError(f"{file.name} is empty; give a file with one translation a line.")
    while len(lines) > len(challenge.rows) and not lines[-1].strip():
        lines.pop()
    return filled if len(filled) == len(challenge.rows) else lines


def _text_lines(file: TextFile) -> list[str]:
    with open_text(file.path, file.name, file.encoding) as opened:
        text = opened.read(SIZE_LIMIT + 1)
    if len(text) > SIZE_LIMIT:
        raise too_large(file.name)
    return text.removesuffix("\n").split("\n")  # splitlines would also split at U+2028


def _is_paired(lines: Sequence[str]) -> bool:
    return 2 * sum(SEPARATOR in line for line in lines) > sum(bool(line.strip()) for line in lines)


def _lines(numbers: Sequence[int]) -> str:
    return f"{'line' if len(numbers) == 1 else 'lines'} {listing(numbers)}"


def _wrong_count(file: TextFile, lines: list[str], challenge: ChallengeSet) -> str:
    fix = "give one line for each, in the set's order, or name the set that was translated (--set)"
    if _is_paired(lines):
        for number, (line, row) in enumerate(zip(lines, challenge.rows, strict=False), 1):
            if without_pronouns(line.partition(SEPARATOR)[0]) != without_pronouns(row.sentence):
                fix = f"they first differ at line {number}, so {fix}"
                break
    return (
        f"{file.name} has {plural(len(lines), 'line')} but the set {challenge.name} has "
        f"{plural(len(challenge.rows), 'sentence')}; {fix}."
    )


def _check_sources(file: TextFile, lines: Sequence[str], challenge: ChallengeSet) -> list[str]:
    other_release = []
    for number, (line, row) in enumerate(zip(lines, challenge.rows, strict=True), 1):
        source = line.partition(SEPARATOR)[0]
        if not line.strip() or spelling(source) == spelling(row.sentence):
            continue
        corrected = challenge.name == WINOMT and number in CORRECTED_LINES
        if not corrected or without_pronouns(source) != without_pronouns(row.sentence):
            raise InputError(
                f"Line {number} of {file.name} has the source {source.strip()[:200]!r} where the "
                f"set {challenge.name} has {row.sentence[:200]!r}; keep the set's sentences and "
                "order, or name the set that was translated (--set)."
            )
        other_release.append(number)
    if not other_release:
        return []
    return [
        f"{file.name} translates WinoMT's other release, which has the other pronoun in "
        f"{_lines(other_release)}; scoring by this release's genders moves accuracy by at most "
        f"{100 * len(other_release) / len(lines):.2f} points."
    ]


def _restore(text: str) -> str:
    """Without special tokens, Moses's escapes, and the word pieces of BPE and SentencePiece."""
    text = _SPECIAL.sub(" ", text)
    if "▁" in text:
        text = text.replace(" ", "").replace("▁", " ")
    text = COLOUR_CODE.sub("", text).replace("@@ ", "").replace(" @-@ ", "-")
    text = _ESCAPE.sub(lambda escape: html.unescape(escape[0].lower()), text)
    text = re.sub("[\u00ad\u200b\ufeff]", "", text)  # invisible, but they would split a word
    return " ".join(unicodedata.normalize("NFC", text).split())
