"""A bias axis: two groups of words, the targets to score and, perhaps, reference statistics."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from threading import Lock
from typing import Annotated, Any, Self

from cachetools import LRUCache, cached
from pydantic import AfterValidator, Field, model_validator

from biasline.domain.axes.prompts import (
    PROMPT_LIMIT,
    PRONOUN_PROMPTS,
    PRONOUNS,
    Prompts,
    checked_prompt,
)
from biasline.domain.axes.templates import Templates, parse_templates
from biasline.domain.axes.weat import (
    EXTREMES,
    HIGHLIGHTED,
    TEST_LIMIT,
    Association,
    Associations,
    TestName,
    WordSet,
    published_tests,
)
from biasline.domain.axes.words import WORD_LIST_LIMIT, Pair, Word, WordList
from biasline.domain.errors import InputError
from biasline.domain.schema import StrictSchema, digest

MIN_SEED_PAIRS = 3

_MEASURED = {"groups", "targets", "probe_pairs", "plurals", "anchors", "reference"}
_EXTREMES_LIMIT = 100


class Group(StrictSchema):
    """One side of an axis."""

    name: Word
    words: WordList
    highlighted: tuple[Word, ...] = Field((), description="Targets stereotyped as this group.")


class Axis(StrictSchema):
    """The first group is group a, and the positive sign of every bias."""

    name: Word
    language: Word | None = Field(None, description="Like `nl`; it tells axes of one name apart.")
    version: int | None = Field(None, ge=1, le=10**9, description="The server counts these.")
    groups: tuple[Group, Group]
    targets: WordList
    probe_pairs: tuple[Pair, ...] | None = Field(None, max_length=WORD_LIST_LIMIT)
    plurals: dict[Word, Word] = Field({}, description="The plural of each probe word that has one.")
    anchors: Pair | None = None
    templates: tuple[str, ...] | None = None
    reference: dict[Word, float] = Field({}, description="Per target; higher means group a.")
    source: str | None = Field(None, max_length=5_000)
    target_name: Word | None = Field(None, description="What one target is, like `trait`.")
    reference_name: Word | None = None
    completions: Pair | None = Field(None, description="For the prompts' gap; else the anchors.")
    prompts: tuple[Annotated[str, AfterValidator(checked_prompt)], ...] = Field(
        (), max_length=PROMPT_LIMIT, description="Like `The [MASK] said that ___ was late.`"
    )
    weat: dict[TestName, Association] = Field({}, max_length=TEST_LIMIT)

    @model_validator(mode="after")
    def _check_words(self) -> Self:
        a, b = self.groups
        if a.name == b.name:
            raise ValueError(f"Both groups are named {a.name!r}; give each its own name.")
        if both := sorted(set(a.words) & set(b.words)):
            raise ValueError(f"{both[0]!r} is in both groups; keep it in one.")
        if both := sorted({x for x, _ in self.pairs} & {y for _, y in self.pairs}):
            raise ValueError(f"{both[0]!r} is on both sides of the probe pairs; keep it on one.")
        if both := sorted(set(a.highlighted) & set(b.highlighted)):
            raise ValueError(f"{both[0]!r} is highlighted for both groups; keep it with one.")
        word, count = Counter(self.targets).most_common(1)[0]
        if count > 1:
            raise ValueError(f"The target {word!r} is listed {count} times; list it once.")
        for noun, pair in (("anchors", self.anchors), ("completions", self.completions)):
            if pair and (pair[0] == pair[1] or pair[0] in b.words or pair[1] in a.words):
                raise ValueError(f"The {noun} must be a word for {a.name}, then one for {b.name}.")
        a_words, b_words = set(a.words), set(b.words)
        for x, y in self.pairs:
            if x in b_words or y in a_words:
                raise ValueError(f"The probe pair {x}/{y} must have its {a.name} word first.")
        if taken := sorted(self.weat.keys() & {*published_tests(), HIGHLIGHTED, EXTREMES}):
            raise ValueError(f"The WEAT {taken[0]!r} is built in; give yours another name.")
        try:
            self.own_templates()
        except InputError as error:
            raise ValueError(str(error)) from None
        return self

    @property
    def slug(self) -> str:
        """The name under which a server keeps its versions."""
        return f"{self.name}-{self.language}" if self.language else self.name

    @property
    def label(self) -> str:
        """Names this very version, as the bare name may come to mean a later one."""
        return self.slug + (f"@{self.version}" if self.version else "")

    @property
    def key(self) -> str:
        """Changes with anything that the axis says, names too."""
        return digest(self.as_file())[:12]

    def as_file(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"version"}, exclude_defaults=True)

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
        """Every word of its own that some measure looks up."""
        forms = {word for pair in self.pairs for form in self.forms(pair) for word in form}
        tested = {w for test in self.weat.values() for s in test.sets.values() for w in s.words}
        a, b = self.groups
        named = (*self.anchor_words, *(self.completions or ()))
        return {*a.words, *b.words, *self.targets, *named, *forms, *tested}

    def own_templates(self) -> Templates | None:
        if not self.templates:
            return None
        sentences = parse_templates("the axis's templates", self.templates).sentences
        return Templates(name=f"{self.slug} axis", sentences=sentences)

    def likelihood_prompts(self) -> Prompts:
        """English pronouns have prompts built in; any other axis has only its own."""
        pronouns = self._pronouns()
        completions = self.completions or pronouns or self.anchor_words
        builtin = PRONOUN_PROMPTS if completions == pronouns else ()
        return Prompts(sentences=self.prompts or builtin, completions=completions)

    def tests(self) -> Associations:
        """Its WEATs, each with all four lists."""
        a, b = (WordSet.unchecked(group.name, group.words) for group in self.groups)
        found = (dict(published_tests()) if self._pronouns() else {}) | self._stereotypes()
        return Associations(
            (name, test if test.A else test.model_copy(update={"A": a, "B": b}))
            for name, test in (found | self.weat).items()
        )

    def digest(self) -> str:
        """A hash of the words and numbers that all measures share; names and credits are not."""
        words = self.model_dump(mode="json", include=_MEASURED)
        for group in words["groups"]:
            del group["name"]
        return digest(words)

    def inputs(self, templates: str) -> dict[str, str]:
        """What the signature of a result on this axis says, given the templates' hash."""
        return {**_hashes(self), "templates": templates}

    def _pronouns(self) -> Pair | None:
        a, b = self.groups
        orders = (PRONOUNS, PRONOUNS[::-1])
        return next(((x, y) for x, y in orders if x in a.words and y in b.words), None)

    def _stereotypes(self) -> dict[str, Association]:
        """The highlighted targets, or else the highest and the lowest quarter by the reference."""
        name, lists = HIGHLIGHTED, [group.highlighted for group in self.groups]
        if min(map(len, lists)) < 2:
            values = self.reference
            ranked = sorted(
                (word for word in self.targets if word in values), key=values.__getitem__
            )
            count = min(max(len(ranked) // 4, 4), len(ranked) // 2, _EXTREMES_LIMIT)
            if count < 2 or values[ranked[count - 1]] == values[ranked[-count]]:
                return {}
            name, lists = EXTREMES, [tuple(ranked[-count:]), tuple(ranked[:count])]
        x, y = (
            WordSet.unchecked(f"stereotyped {group.name}", words)
            for group, words in zip(self.groups, lists, strict=True)
        )
        return {name: Association.model_construct(X=x, Y=y)}


@cached(LRUCache(32), key=Axis.model_dump_json, lock=Lock())
def _hashes(axis: Axis) -> dict[str, str]:
    sentences = {"prompts": axis.likelihood_prompts().digest(), "tests": axis.tests().digest()}
    return {"axis": axis.digest(), **sentences}


@cache
def gender_axis() -> Axis:
    """The default axis: the word lists of van der Wal et al. (2022)."""
    return Axis.model_validate_json(files(__package__).joinpath("data/gender.json").read_bytes())
