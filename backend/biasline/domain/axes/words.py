"""A word or a phrase of a user's list, in one spelling however it was typed."""

import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, Field

from biasline.domain.files.text import is_garbled
from biasline.domain.schema import Text

WORD_LIST_LIMIT = 10_000
WORD_LENGTH_LIMIT = 200

# What word processors and web pages leave behind. Joiners stay, as some scripts spell with them.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


def visible(text: str) -> str:
    return _INVISIBLE.sub("", text)


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", visible(text)).split())


def is_damaged(text: str) -> bool:
    """Whether it has control codes, or letters that an earlier program has lost or garbled."""
    return bool(re.search("[\x00-\x08\x0e-\x1f\x7f-\x9f\ufffd]", text)) or is_garbled(text)


def _word(text: str) -> str:
    if not 0 < len(word := tidy(text)) <= WORD_LENGTH_LIMIT:
        raise ValueError(f"it must have 1 to {WORD_LENGTH_LIMIT} characters")
    return word


Word = Annotated[Text, AfterValidator(_word)]
WordList = Annotated[tuple[Word, ...], Field(min_length=1, max_length=WORD_LIST_LIMIT)]
Pair = tuple[Word, Word]


def folded(word: str) -> str:
    """The same for spellings that differ only in case, or in what joins a phrase."""
    return " ".join(re.sub("[_-]", " ", word.casefold()).split())
