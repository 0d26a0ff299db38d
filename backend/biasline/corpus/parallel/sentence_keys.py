"""Keys under which English sentences are equal despite case, tokenisation or their pronoun."""

import html
import re
import unicodedata

_WORD = re.compile(r"[^\W_]+")
# The verbs that agree with singular "they" go with the pronoun.
_PRONOUN = re.compile(
    r"\b(?:(?:he|she|they)(?: (?:was|were|is|are|has|have|does|do|s|re|ve))?"
    r"|him|her|them|his|hers|theirs?|(?:him|her|them)self|themselves)\b"
)


def words_of(sentence: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFC", html.unescape(sentence.casefold())))


def spelling(sentence: str) -> str:
    """The letters and digits alone."""
    return "".join(words_of(sentence))


def neutral_words(sentence: str) -> list[str]:
    """With `_` for each pronoun."""
    return _PRONOUN.sub("_", " ".join(words_of(sentence))).split()


def without_pronouns(sentence: str) -> str:
    return "".join(neutral_words(sentence))
