"""Word-embedding association tests (Caliskan et al. 2017): their lists, and their quantities."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator

from biasline.domain.axes.words import Word
from biasline.domain.field_errors import pattern
from biasline.domain.schema import StrictSchema, digest

TEST_LIMIT = 50
HIGHLIGHTED, EXTREMES = "highlighted", "extremes"
FIELDS = {"effect_size": "effect size", "p_value": "p-value"}

_TEST_NAME = pattern(r"^\w[\w-]{0,39}$", "up to 40 letters, digits, hyphens and underscores")
TestName = Annotated[str, StringConstraints(pattern=_TEST_NAME)]


class WordSet(StrictSchema):
    """May be written as a bare list."""

    name: Word | None = None
    words: tuple[Word, ...] = Field(min_length=2, max_length=1_000)

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, data: Any) -> Any:
        return {"words": data} if isinstance(data, list | tuple) else data

    @classmethod
    def unchecked(cls, name: str, words: tuple[str, ...]) -> "WordSet":
        """Of words that an axis has already passed, and may have more or fewer of."""
        return cls.model_construct(name=name, words=words)

    @property
    def label(self) -> str:
        return self.name or f"{self.words[0]}, …"


class Association(StrictSchema):
    """Positive if X lies nearer to A, and Y to B. Without A and B, they are the axis's groups."""

    X: WordSet
    Y: WordSet
    A: WordSet | None = None
    B: WordSet | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.A is None) != (self.B is None):
            raise ValueError("A WEAT needs both A and B, or neither.")
        for names, one, other in (("X and Y", self.X, self.Y), ("A and B", self.A, self.B)):
            if one and other and (both := sorted({*one.words} & {*other.words})):
                raise ValueError(f"{both[0]!r} is in both {names} of a WEAT; keep it in one.")
        return self

    @property
    def sets(self) -> dict[str, WordSet]:
        return {role: words for role, words in self if words}

    @property
    def label(self) -> str:
        x, y, *attributes = (each.label for each in self.sets.values())
        return f"{x} / {y}" + (" with {} / {}".format(*attributes) if attributes else "")


class Associations(dict[str, Association]):
    """Tests by name, each with all four lists."""

    def digest(self) -> str:
        return digest({n: [each.words for each in t.sets.values()] for n, t in self.items()})


@cache
def published_tests() -> Mapping[str, Association]:
    """WEAT 6, 7 and 8. Stored results are found by these words' hash, so they never change."""
    text = files(__package__).joinpath("data/weat.json").read_bytes()
    return {name: Association.parse(test) for name, test in json.loads(text).items()}


def quantity_of(test: str, field: str = "effect_size") -> str:
    """`weat6_effect_size`, and for a test named `sport`, `weat_sport_effect_size`."""
    return f"{'' if test in published_tests() else 'weat_'}{test}_{field}"


def quantities_of(tests: Iterable[str]) -> list[str]:
    return [quantity_of(test, field) for test in tests for field in FIELDS]


def label_of(quantity: str) -> str | None:
    """None unless it is the quantity of some test."""
    match = re.fullmatch(r"weat(?:([678])|_([\w-]+))_(effect_size|p_value)", quantity)
    return match and f"WEAT {match[1] or f'“{match[2]}”'} {FIELDS[match[3]]}"


def title_of(test: str) -> str:
    return f"WEAT {test[4:]}" if test in published_tests() else f"WEAT “{test}”"
