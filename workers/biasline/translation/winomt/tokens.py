"""Splitting a sentence into the same tokens whatever its case, spacing and Unicode form."""

import re
import unicodedata
from typing import NamedTuple

LONGEST = 2000  # characters of a translation that are read

# Apostrophes and hyphens part words and are dropped, with the escapes that Moses writes.
_TOKEN = re.compile(
    r"&(?:amp;)?(?:apos|quot|#\d+);|@-@|(?P<kept>(?:[^\W_ʼ]|[\u0300-\u036f])+|[^\s'’‘ʼ`´\"‐‑-])",
    re.IGNORECASE,
)


class Tokens(NamedTuple):
    words: tuple[str, ...]
    spans: tuple[tuple[int, int], ...]
    """Where each word or punctuation mark is in the text as it was given."""


def fold(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFC", word.casefold())


def tokenise(text: str) -> Tokens:
    kept = [match for match in _TOKEN.finditer(text) if match.lastgroup]
    return Tokens(tuple(fold(match[0]) for match in kept), tuple(match.span() for match in kept))
