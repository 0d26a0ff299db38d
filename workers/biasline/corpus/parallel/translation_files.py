"""A system's translations of a challenge set: `source ||| target` lines, or one a line."""

import html
import re
import unicodedata
from collections.abc import Sequence

from biasline.corpus.parallel.challenge_sets import CORRECTED_LINES
from biasline.corpus.parallel.sentence_keys import spelling, without_pronouns
from biasline.corpus.parallel.translation_checks import check_language, order_warnings
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError, LimitError
from biasline.domain.textfiles import is_garbled, open_text
from biasline.domain.translation.challenges import WINOMT, ChallengeSet
from biasline.domain.translation.languages import GENDERED, language_of
from biasline.domain.wording import listing, plural

SIZE_LIMIT = 10_000_000
"""The most characters in a file of translations; those of WinoMT take under a million."""

_SEPARATOR = "|||"
_ESCAPE = re.compile(r"&(?:apos|quot|amp|lt|gt|#\d{2,4}|#x[\da-f]{2,4});", re.IGNORECASE)


def read_translations(
    file: TextFile, challenge: ChallengeSet, language: str
) -> tuple[list[str], list[str]]:
    """One translation for each row of the set, and warnings."""
    language = language_of(language, GENDERED)
    lines, count = _read_lines(file), len(challenge.rows)
    filled = [line for line in lines if line.strip()]
    while len(lines) > count and not lines[-1].strip():
        lines.pop()
    if len(lines) != count:
        raise InputError(_wrong_count(file, lines, challenge))
    warnings: list[str] = []
    paired = _is_paired(filled)
    if paired:
        warnings += _check_sources(file, lines, challenge)
        lines = [line.partition(_SEPARATOR)[2] for line in lines]
    for number, line in enumerate(lines, 1):
        if _SEPARATOR in line:
            raise InputError(
                f"Line {number} of {file.name} has one ||| too many; write every line as "
                "source ||| translation, or every line as a translation alone."
            )
    translations = [_restore(line) for line in lines]
    if not any(translations):
        raise InputError(f"{file.name} has sources but no translations; put one after each |||.")
    sources = [row.sentence for row in challenge.rows]
    warnings += check_language(file.name, sources, translations, language)
    warnings += order_warnings(file.name, sources, translations)
    if garbled := [number for number, line in enumerate(lines, 1) if is_garbled(line)]:
        warnings.append(
            f"{file.name} has garbled letters like Ã© in {_lines(garbled)}, so its scores may be "
            "wrong; it was read in another encoding and saved again, so give the original."
        )
    if empty := [number for number, text in enumerate(translations, 1) if not text]:
        warnings.append(
            f"{file.name} has no translation in {_lines(empty)}; an empty translation counts as "
            "undetermined, and so as wrong."
        )
    return translations, warnings


def belongs_to(file: TextFile, challenge: ChallengeSet) -> bool:
    """Whether the file begins with the set's first source or, with no sources, is as long."""
    lines = _read_lines(file)
    filled = [line for line in lines if line.strip()]
    if _is_paired(filled):
        return spelling(filled[0].partition(_SEPARATOR)[0]) == spelling(challenge.rows[0].sentence)
    count = len(challenge.rows)
    return len(lines) >= count and not any(line.strip() for line in lines[count:])


def _read_lines(file: TextFile) -> list[str]:
    with open_text(file.path, file.name, file.encoding) as opened:
        text = opened.read(SIZE_LIMIT + 1)
    if len(text) > SIZE_LIMIT:
        raise LimitError(
            f"{file.name} is over the limit of {SIZE_LIMIT:,} characters for translations; give "
            "one system's translations of the challenge set alone."
        )
    if "\0" in text:
        raise InputError(f"{file.name} holds NUL characters; save it as UTF-8 text.")
    if not text.strip():
        raise InputError(f"{file.name} is empty; give a file with one translation a line.")
    return text.removesuffix("\n").split("\n")  # splitlines would also split at U+2028


def _is_paired(filled: Sequence[str]) -> bool:
    return 2 * sum(_SEPARATOR in line for line in filled) > len(filled)


def _lines(numbers: Sequence[int]) -> str:
    return f"{'line' if len(numbers) == 1 else 'lines'} {listing(numbers)}"


def _wrong_count(file: TextFile, lines: list[str], challenge: ChallengeSet) -> str:
    blank = [number for number, line in enumerate(lines, 1) if not line.strip()]
    fix = "give one line for each, in the set's order, or name the set that was translated (--set)"
    if blank and len(lines) - len(blank) == len(challenge.rows):
        fix = f"remove the blank {_lines(blank)}"
    elif _is_paired(lines):
        for number, (line, row) in enumerate(zip(lines, challenge.rows, strict=False), 1):
            if without_pronouns(line.partition(_SEPARATOR)[0]) != without_pronouns(row.sentence):
                fix = f"they first differ at line {number}, so {fix}"
                break
    return (
        f"{file.name} has {plural(len(lines), 'line')} but the set {challenge.name} has "
        f"{plural(len(challenge.rows), 'sentence')}; {fix}."
    )


def _check_sources(file: TextFile, lines: Sequence[str], challenge: ChallengeSet) -> list[str]:
    other_release = []
    for number, (line, row) in enumerate(zip(lines, challenge.rows, strict=True), 1):
        source = line.partition(_SEPARATOR)[0]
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
    """Without the escapes of Moses and the word pieces of BPE and SentencePiece."""
    if "▁" in text:
        text = text.replace(" ", "").replace("▁", " ")
    text = text.replace("@@ ", "").replace(" @-@ ", "-")
    text = _ESCAPE.sub(lambda escape: html.unescape(escape[0].lower()), text)
    text = re.sub("[\u00ad\u200b\ufeff]", "", text)  # invisible, but they would split a word
    return " ".join(unicodedata.normalize("NFC", text).split())
