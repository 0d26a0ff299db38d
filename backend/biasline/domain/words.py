"""A word or a phrase of a user's list, in one spelling however it was typed."""

import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, Field

from biasline.domain.shapes import Text

WORD_LIST_LIMIT = 10_000
WORD_LENGTH_LIMIT = 200

# What word processors and web pages leave behind. Joiners stay, as some scripts spell with them.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def _word(text: str) -> str:
    if not 0 < len(word := tidy(text)) <= WORD_LENGTH_LIMIT:
        raise ValueError(f"a word has 1 to {WORD_LENGTH_LIMIT} characters")
    return word


Word = Annotated[Text, AfterValidator(_word)]
WordList = Annotated[tuple[Word, ...], Field(min_length=1, max_length=WORD_LIST_LIMIT)]
Pair = tuple[Word, Word]
