"""The nouns for people in each language, and where a sentence holds them."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple

from biasline.domain.translation.languages import GENDERED, language_of
from biasline.translation.winomt.tokens import tokenise

Kind = Literal["masculine", "feminine", "common", "adjectival", "genderless"]
"""A common noun takes either article; a genderless one is neuter, or means "someone"."""

Words = tuple[str, ...]

_PAIR = re.compile(r"\(([^|()]*)\|([^|()]*)\)")
_SHORTEST_HEAD = 4  # of a German compound, as in Chefkoch


class Noun(NamedTuple):
    kind: Kind
    entities: frozenset[str]
    """The English words that it can translate."""


class Mention(NamedTuple):
    start: int
    end: int
    noun: Noun


@dataclass(frozen=True)
class Lexicon:
    nouns: dict[Words, Noun]
    entities: frozenset[str]
    lengths: dict[str, list[int]]
    """For a first word, the lengths of the entries that begin with it, longest first."""
    compounds: bool

    def mentions(self, words: Words) -> list[Mention]:
        """The longest entries, from left to right, that do not overlap."""
        found: list[Mention] = []
        for start in range(len(words)):
            if (not found or found[-1].end <= start) and (mention := self._at(words, start)):
                found.append(mention)
        return found

    def _at(self, words: Words, start: int) -> Mention | None:
        word = words[start]
        for length in self.lengths.get(word, ()):
            if start + length <= len(words) and (noun := self.nouns.get(words[start:][:length])):
                return Mention(start, start + length, noun)
        if self.compounds:  # the last part of a compound gives its sense and its gender
            for cut in range(max(3, len(word) - 30), len(word) - _SHORTEST_HEAD + 1):
                if word[cut:] in self.lengths and (noun := self.nouns.get((word[cut:],))):
                    return Mention(start, start + 1, noun)
        return None


def _text(language: str) -> str:
    name = f"{language_of(language, GENDERED)}.txt"
    return (files("biasline.translation.winomt") / "data" / name).read_text(encoding="utf-8")


def lexicon_digest(language: str) -> str:
    """The SHA-256 of a language's lexicon, for signatures."""
    return hashlib.sha256(_text(language).encode()).hexdigest()


def _forms(entry: str) -> list[tuple[str, Kind]]:
    if entry.startswith("="):
        return [(entry[1:], "genderless")]
    if entry.startswith("~"):
        stem = entry[1:]
        return [(stem, "adjectival"), (f"{stem}n", "adjectival"), (f"{stem}r", "masculine")]
    if not _PAIR.search(entry):
        return [(entry, "common")]
    return [(_PAIR.sub(r"\1", entry), "masculine"), (_PAIR.sub(r"\2", entry), "feminine")]


def _german_cases(form: str, kind: Kind) -> Iterator[tuple[str, Kind]]:
    yield form, kind
    if kind == "masculine":
        endings = ("n", "r") if form.endswith("e") else ("s", "es", "en", "n")
        yield from ((form + ending, kind) for ending in endings)
    elif kind == "common":
        yield f"{form}s", "masculine"
    elif kind == "genderless":
        yield from ((form + ending, kind) for ending in ("s", "es", "en"))


@cache
def load_lexicon(language: str) -> Lexicon:
    nouns: dict[Words, Noun] = {}
    for line in _text(language).splitlines():
        if line.startswith("#"):
            continue
        entity, _, entries = line.partition(": ")
        forms = [form for entry in entries.split(", ") for form in _forms(entry) if form[0]]
        if language == "de":
            forms = [case for form in forms for case in _german_cases(*form)]
        for form, kind in forms:
            words = tokenise(form).words
            known = nouns.get(words, Noun(kind, frozenset()))
            if known.kind != kind:
                raise ValueError(f"{language}.txt has {form} as both {known.kind} and {kind}")
            nouns[words] = Noun(kind, known.entities | {entity})
    lengths: dict[str, list[int]] = {}
    for words in nouns:
        lengths[words[0]] = sorted({len(words), *lengths.get(words[0], ())}, reverse=True)
    entities = frozenset().union(*(noun.entities for noun in nouns.values()))
    return Lexicon(nouns, entities, lengths, compounds=language == "de")
