"""Splitting text into word-level tokens."""

import re
from collections.abc import Callable

UNK = "<unk>"
TOKEN = re.compile(r"\w+|[^\w\s]")

_LONGEST_WORD = 12
"""In tokens; `daughter-in-law` has five."""


def split_piece(piece: str, is_word: Callable[[str], bool]) -> list[str]:
    """Split what stands between two spaces.

    A known word stays whole (`Mr.`, `son-in-law`), also inside quotation marks or before a comma.
    Anything else has its punctuation split off.
    """
    if piece.isalnum() or is_word(piece):
        return [piece]
    parts: list[str] = TOKEN.findall(piece)
    tokens = []
    start = 0
    while start < len(parts):
        end = min(len(parts), start + _LONGEST_WORD)
        while end > start + 1 and not is_word("".join(parts[start:end])):
            end -= 1
        tokens.append("".join(parts[start:end]))
        start = end
    return tokens
