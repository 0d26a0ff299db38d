"""Splitting text into word-level tokens."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

UNK = "<unk>"
TOKEN = re.compile(r"\w+|[^\w\s]")

_LONGEST_WORD = 12
"""In tokens; `daughter-in-law` has five."""


@cache
def marked_token() -> re.Pattern[str]:
    """`TOKEN` with combining marks and joiners as letters: Hindi and Tamil spell vowels so."""
    marks = "".join(c for c in map(chr, range(0x300, 0x1F000)) if unicodedata.category(c)[0] == "M")
    return re.compile(rf"\w[\w{marks}\u200c\u200d]*|[^\w\s]")


def split_piece(piece: str, is_word: Callable[[str], bool]) -> list[str]:
    """Split what stands between two spaces.

    A known word stays whole (`Mr.`, `son-in-law`), also inside quotation marks or before a comma.
    Anything else has its punctuation split off.
    """
    if piece.isalnum() or is_word(piece):
        return [piece]
    parts: list[str] = (TOKEN if piece.isascii() else marked_token()).findall(piece)
    tokens = []
    start = 0
    while start < len(parts):
        end = min(len(parts), start + _LONGEST_WORD)
        while end > start + 1 and not is_word("".join(parts[start:end])):
            end -= 1
        tokens.append("".join(parts[start:end]))
        start = end
    return tokens
