"""Sentence frames in four languages, composed from openings and endings."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Literal

import yaml

from biasline.corpus.parallel.synthetic.nouns import DATA
from biasline.corpus.parallel.synthetic.phrases import Person, noun_phrase
from biasline.domain.translation.languages import ENGLISH, LANGUAGES

Kind = Literal["alone", "first", "second"]
"""One person; or two, with a pronoun that refers to the first or to the second."""

_SLOT = re.compile(r"\{(?:(?P<governor>\w+) )?(?P<letter>[AB])\}")
_AGREEMENT = re.compile(r"\[(?P<male>[^/\]]*)/(?P<female>[^/\]]*)\]")


@dataclass(frozen=True)
class Frame:
    texts: Mapping[str, str]
    kind: Kind
    definite: bool = False
    """It reads well with definite articles only."""
    work: bool = False
    """It reads well with occupations only."""

    def fill(self, referent: Person, other: Person | None = None) -> dict[str, str]:
        """The sentence in every language. The pronoun refers to `referent`."""
        letters = "BA" if self.kind == "second" else "AB"
        people = dict(zip(letters, filter(None, (referent, other)), strict=False))
        return {
            language: _sentence(_AGREEMENT.sub(rf"\g<{referent.gender}>", text), language, people)
            for language, text in self.texts.items()
        }


def _sentence(text: str, language: str, people: Mapping[str, Person]) -> str:
    text = _SLOT.sub(
        lambda slot: noun_phrase(people[slot["letter"]], language, slot["governor"] or ""), text
    )
    return text[0].upper() + text[1:]


def _composed(opening: str, ending: str) -> dict[str, str]:
    parts = zip(LANGUAGES, opening.split(" | "), ending.split(" | "), strict=True)
    return {language: f"{start} {end}.".replace(" ,", ",") for language, start, end in parts}


@cache
def frames() -> tuple[Frame, ...]:
    found: list[Frame] = []
    places: tuple[Kind, ...] = ("first", "second")
    groups = yaml.safe_load((DATA / "frames.yaml").read_text(encoding="utf-8"))
    for group, place in product(groups, places):
        for opening, ending in product(group["openings"], group.get(place, ())):
            texts = _composed(opening, ending)
            kind = place if "{B}" in texts[ENGLISH] else "alone"
            found.append(Frame(texts, kind, group.get("definite", False), group.get("work", False)))
    return tuple(found)
