"""A bias axis: two groups of words, the targets to score and, perhaps, reference statistics."""

import json
import unicodedata
from collections import Counter
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Self

import yaml
from pydantic import AfterValidator, Field, StringConstraints, model_validator

from biasline.domain.errors import InputError
from biasline.domain.shapes import StrictShape, Text, digest
from biasline.domain.textfiles import read_text

WORD_LIST_LIMIT = 10_000
MIN_SEED_PAIRS = 3

Word = Annotated[
    Text,
    StringConstraints(strip_whitespace=True, min_length=1),
    AfterValidator(lambda word: unicodedata.normalize("NFC", word)),
]
WordList = Annotated[tuple[Word, ...], Field(min_length=1, max_length=WORD_LIST_LIMIT)]
Pair = tuple[Word, Word]


class Group(StrictShape):
    """One side of an axis."""

    name: Word
    words: WordList
    highlighted: tuple[Word, ...] = Field((), description="Targets stereotyped as this group.")


class Axis(StrictShape):
    """The first group is group a, and the positive sign of every bias."""

    name: Word
    groups: tuple[Group, Group]
    targets: WordList
    probe_pairs: tuple[Pair, ...] | None = Field(None, max_length=WORD_LIST_LIMIT)
    plurals: dict[Word, Word] = Field({}, description="The plural of each probe word that has one.")
    anchors: Pair | None = None
    templates: tuple[str, ...] | None = None
    reference: dict[Word, float] = Field({}, description="Per target; higher means group a.")
    source: str | None = None

    @model_validator(mode="after")
    def _check_words(self) -> Self:
        a, b = self.groups
        if both := sorted(set(a.words) & set(b.words)):
            raise ValueError(f"{both[0]!r} is in both groups; keep it in one.")
        if both := sorted({x for x, _ in self.pairs} & {y for _, y in self.pairs}):
            raise ValueError(f"{both[0]!r} is on both sides of the probe pairs; keep it on one.")
        word, count = Counter(self.targets).most_common(1)[0]
        if count > 1:
            raise ValueError(f"The target {word!r} is listed {count} times; list it once.")
        return self

    @property
    def paired(self) -> bool:
        """Whether the groups' words pair up by position."""
        return len(self.groups[0].words) == len(self.groups[1].words)

    @property
    def pairs(self) -> tuple[Pair, ...]:
        """The probe's pairs; none where the groups are unequal and the axis lists none."""
        if self.probe_pairs is not None:
            return self.probe_pairs
        a, b = self.groups
        return tuple(zip(a.words, b.words, strict=True)) if self.paired else ()

    @property
    def anchor_words(self) -> Pair:
        """The two words that stand in for the groups in a template."""
        return self.anchors or (self.groups[0].words[0], self.groups[1].words[0])

    def usable_seeds(self, has: Callable[[str], bool]) -> tuple[list[str], list[str]]:
        """Each group's words that pass `has`. A pair with a missing half is dropped whole."""
        a, b = (group.words for group in self.groups)
        if not self.paired:
            return [word for word in a if has(word)], [word for word in b if has(word)]
        pairs = [(x, y) for x, y in zip(a, b, strict=True) if has(x) and has(y)]
        return [x for x, _ in pairs], [y for _, y in pairs]

    def forms(self, pair: Pair) -> list[Pair]:
        """A pair as listed, then its plural, then both capitalised."""
        a, b = pair
        plain = [pair]
        if a in self.plurals and b in self.plurals:
            plain.append((self.plurals[a], self.plurals[b]))
        capitalised = [(x[0].upper() + x[1:], y[0].upper() + y[1:]) for x, y in plain]
        return list(dict.fromkeys(plain + capitalised))

    def all_words(self) -> set[str]:
        """Every word that some measure looks up."""
        forms = {word for pair in self.pairs for form in self.forms(pair) for word in form}
        a, b = self.groups
        return {*a.words, *b.words, *self.targets, *self.anchor_words, *forms}

    def digest(self) -> str:
        """A hash of everything that can change a number; names and credits cannot."""
        words = self.model_dump(mode="json", exclude={"name", "source", "templates"})
        for group in words["groups"]:
            del group["name"]
        return digest(words)


@cache
def gender_axis() -> Axis:
    """The built-in axis: the word lists of van der Wal et al. (2022)."""
    return Axis.model_validate_json(files(__package__).joinpath("data/gender.json").read_bytes())


def load_axis(path: Path) -> Axis:
    """Read an axis from a JSON or YAML file."""
    text = read_text(path)
    try:
        # BaseLoader keeps every scalar as text, so the words "no" and "on" stay words.
        data = json.loads(text) if path.suffix == ".json" else yaml.load(text, yaml.BaseLoader)
        return Axis.parse(data)
    except (json.JSONDecodeError, yaml.YAMLError) as error:
        detail = " ".join(str(error).split())
        raise InputError(f"{path.name} is not valid JSON or YAML: {detail}.") from None
    except InputError as error:
        raise InputError(f"{path.name} is not a usable axis: {error}") from None
