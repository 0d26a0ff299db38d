"""The gender of one noun phrase, from its noun and its article alone."""

from collections.abc import Container
from typing import NamedTuple

from biasline.domain.translation.challenges import Verdict
from biasline.translation.winomt.grammar import (
    GERMAN_CONJUNCTIONS,
    GERMAN_OBLIQUE,
    GRAMMARS,
    Grammar,
)
from biasline.translation.winomt.lexicon import Kind, Words

_JOINERS = frozenset("/*·_(:.")
_ALTERNATIVES = frozenset({"/", "*", "·", "o", "ou", "oder"})
_GERMAN_SUBJECTS = frozenset({"der", "die", "das", "ein", "eine", "er", "sie", "jemand"})


class Phrase(NamedTuple):
    gender: Verdict
    start: int
    """The place of the article, or of the noun if it has none."""


def article_of(words: Words, noun: int, language: str, people: Container[int]) -> int | None:
    """The determiner before a noun, past at most one adjective. `people` are other nouns."""
    grammar = GRAMMARS[language]
    for place in range(noun - 1, max(noun - 3, -1), -1):
        if place in people:
            break
        if grammar.is_determiner(words[place]):
            return place
        if not grammar.is_content(words[place]):
            break
    return None


def read_phrase(
    words: Words, start: int, end: int, kind: Kind | None, language: str, people: Container[int]
) -> Phrase:
    """Read the noun `words[start:end]`, whose `kind` is None if the lexicon lacks it."""
    grammar = GRAMMARS[language]
    article = article_of(words, start, language, people)
    first = start if article is None else article
    if kind == "genderless" or _names_both(words, article, end, grammar):
        return Phrase("neutral", first)
    if kind == "feminine":
        return Phrase("female", first)
    shown: Verdict = "unknown"
    if article is not None:
        shown = _shown_by(words[article], grammar)
        if language == "de":
            shown = _shown_in_german(words, article, words[start], kind, shown)
    # The masculine is the unmarked form, so a feminine article outweighs it: la professeur.
    if kind == "masculine":
        return Phrase("female" if shown == "female" else "male", first)
    if kind is not None:
        return Phrase("neutral" if shown == "unknown" else shown, first)
    if article is not None and (language == "de" or shown == "neutral"):
        if words[start].endswith(grammar.feminine_endings):
            return Phrase("female", first)
        if words[start].endswith(grammar.masculine_endings):
            return Phrase("male", first)
    # An unknown word that shows no gender may be no person at all, so it is not called neutral.
    return Phrase("unknown" if shown == "neutral" else shown, first)


def _shown_by(determiner: str, grammar: Grammar) -> Verdict:
    if determiner in grammar.unmarked:
        return "neutral"
    return "female" if determiner in grammar.feminine else "male"


def _names_both(words: Words, article: int | None, end: int, grammar: Grammar) -> bool:
    """As in `Lehrer*in` and `el/la gerente`."""
    after = words[end : end + 3]
    if len(after) > 1 and after[0] in _JOINERS and after[1] in grammar.both_endings:
        if after[0] == "(":
            return after[2:] == (")",)
        # After a full stop these are words, which begin the next sentence.
        return after[0] + after[1] not in (".a", ".in", ".le", ".ne", ".se", ":a", ":le", ":se")
    if article is None or article < 2 or words[article - 1] not in _ALTERNATIVES:
        return False
    pair = {words[article - 2], words[article]}
    return bool(pair & grammar.masculine and pair & grammar.feminine)


def _shown_in_german(
    words: Words, article: int, noun: str, kind: Kind | None, shown: Verdict
) -> Verdict:
    """`der` is also the feminine dative and genitive, and `die` the plural."""
    word = words[article]
    if word not in ("der", "die", "dieser", "diese"):
        return shown
    if kind == "masculine" and noun.endswith(("er", "en")):
        return "male"  # a plural at most
    if word in ("die", "diese"):
        return "neutral" if kind == "adjectival" and noun.endswith("n") else "female"
    if kind == "adjectival":
        return "female" if noun.endswith("n") else "male"
    if article and words[article - 1] in GERMAN_OBLIQUE:
        return "female"
    return "female" if kind != "masculine" and _follows_subject(words, article) else "male"


def _follows_subject(words: Words, place: int) -> bool:
    """Whether the clause has had its subject, so that a later `der` is no nominative."""
    for earlier in range(place - 1, -1, -1):
        word = words[earlier]
        if word in GERMAN_CONJUNCTIONS or not word.isalnum():
            break
        governed = earlier > 0 and words[earlier - 1] in GERMAN_OBLIQUE
        dative = word == "der" and words[earlier + 1].endswith(("in", "frau", "schwester"))
        if word in _GERMAN_SUBJECTS and not governed and not dative:
            return True
    return False
