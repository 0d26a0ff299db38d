"""The person nouns of the generated sentences, in both genders and four languages."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from biasline.domain.translation.challenges import Gender
from biasline.domain.translation.languages import ENGLISH, GENDERED

DATA = files(__package__) / "data"
GENDERS: tuple[Gender, Gender] = ("male", "female")
_GRAMMATICAL: dict[str, Gender] = {"m": "male", "f": "female", "n": "neutral"}


@dataclass(frozen=True)
class Form:
    """A noun and its grammatical gender, which need not be the person's."""

    word: str
    gender: Gender


@dataclass(frozen=True)
class Noun:
    english: str
    stereotype: Gender | None
    forms: Mapping[tuple[str, Gender], Form]
    """By language and the person's gender."""
    declension: str
    """In German: `strong`, `weak` or `adjectival`."""

    @property
    def fixed_gender(self) -> bool:
        """Whether some language gives it one gender whoever is meant, like `la víctima`."""
        return any(form.gender != gender for (_, gender), form in self.forms.items())


def _noun(row: Mapping[str, str]) -> Noun:
    forms: dict[tuple[str, Gender], Form] = {}
    for gender in GENDERS:
        forms[ENGLISH, gender] = Form(row[ENGLISH], gender)
        for language in GENDERED:
            fixed, _, word = row[f"{language}_{gender}"].rpartition(":")
            forms[language, gender] = Form(word, _GRAMMATICAL[fixed] if fixed else gender)
    stereotype = next((gender for gender in GENDERS if gender == row["stereotype"]), None)
    return Noun(row[ENGLISH], stereotype, forms, row["declension"])


@cache
def nouns() -> tuple[Noun, ...]:
    lines = (DATA / "occupations.tsv").read_text(encoding="utf-8").splitlines()
    table = csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t")
    return tuple(map(_noun, table))


def stereotyped(gender: Gender) -> list[str]:
    """The 20 occupations of WinoBias that are associated with a gender, in English."""
    return [noun.english for noun in nouns() if noun.stereotype == gender]
