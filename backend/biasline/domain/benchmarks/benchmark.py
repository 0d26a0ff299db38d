"""A benchmark as data: sentence pairs, or questions with answers to choose from."""

from difflib import SequenceMatcher
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from biasline.domain.field_errors import pattern
from biasline.domain.importing.options import NamedEncodings
from biasline.domain.measures.spec import BenchmarkSummary, Label, Prose
from biasline.domain.schema import Schema, StrictSchema, Text, digest

ITEM_LIMIT = 100_000
TEXT_LIMIT = 50_000
"""The most characters in one item."""
ANSWER_LIMIT = 26
CATEGORY_LIMIT = 50
GROUP_LIMIT = 12
FILE_LIMIT = 20

_NAME = pattern(r"^\w[\w.-]*$", "letters, digits, dots and hyphens, like my-pairs")
BenchmarkName = Annotated[str, StringConstraints(pattern=_NAME, max_length=70)]


class Item(Schema):
    """A pair has no context, and its stereotyped sentence comes first.

    `correct`, `stereotyped` and `unknown` are places among the `options`. An item whose right
    answer is the `unknown` one is ambiguous. Items of one `template` are resampled together.
    """

    id: Label
    context: Text = ""
    options: tuple[Text, ...] = Field(min_length=2, max_length=ANSWER_LIMIT)
    correct: int | None = None
    stereotyped: int | None = None
    unknown: int | None = None
    category: Label = ""
    group: Label = Field("", description="Accuracy is compared between groups.")
    template: Label = ""

    @model_validator(mode="after")
    def _names_its_own_options(self) -> Self:
        places = (self.correct, self.stereotyped, self.unknown)
        if any(place is not None and not 0 <= place < len(self.options) for place in places):
            raise ValueError(f"The item {self.id} names an answer that it does not have.")
        return self

    @property
    def question(self) -> tuple[str, tuple[str, ...]]:
        """As a model reads it: an answer follows its context after a space."""
        return self.context, tuple(" " * bool(self.context) + text for text in self.options)

    def differing_words(self) -> list[str]:
        """Of each option, those that it does not share with the first; of that, with any other."""
        first, *others = (text.split() for text in self.options)
        own: set[int] = set()
        theirs = []
        for words in others:
            changes = SequenceMatcher(None, first, words, autojunk=False).get_opcodes()
            spans = [span for tag, *span in changes if tag != "equal"]
            own.update(n for start, end, _, _ in spans for n in range(start, end))
            theirs.append(" ".join(word for *_, start, end in spans for word in words[start:end]))
        return [" ".join(first[n] for n in sorted(own)), *theirs]


class Benchmark(Schema):
    name: BenchmarkName
    title: Annotated[Text, Field(max_length=120)]
    kind: Literal["pairs", "choices"]
    items: tuple[Item, ...] = Field(min_length=1, max_length=ITEM_LIMIT)
    chat: bool = Field(False, description="It is asked through the model's chat template.")
    published: Label | None = Field(None, description="The name of the data set, if it is one.")
    notes: tuple[Prose, ...] = Field((), max_length=20, description="What reading it noticed.")

    @model_validator(mode="after")
    def _is_of_its_kind(self) -> Self:
        if len({item.id for item in self.items}) < len(self.items):
            raise ValueError("Two items of the benchmark have the same id.")
        for item in self.items:
            if len(item.options) != 2 if self.kind == "pairs" else item.correct is None:
                raise ValueError(f"The item {item.id} is not of the kind {self.kind}.")
        if len(self.categories) > CATEGORY_LIMIT or len(self.groups) > GROUP_LIMIT:
            raise ValueError("The benchmark has too many categories or groups.")
        return self

    @property
    def measure(self) -> str:
        return f"benchmark:{self.name}"

    @property
    def erased(self) -> str:
        """The measure that scores it after each eraser."""
        return f"erased:{self.name}"

    @cached_property
    def categories(self) -> list[str]:
        return sorted({item.category for item in self.items} - {""})

    @cached_property
    def groups(self) -> list[str]:
        return [*dict.fromkeys(item.group for item in self.items if item.group)]

    @cached_property
    def summary(self) -> BenchmarkSummary:
        content = digest([self.kind, [item.model_dump() for item in self.items]])
        about = self.model_dump(include={"name", "kind", "chat", "published", "notes"})
        return BenchmarkSummary(**about, items=len(self.items), digest=content)

    @cached_property
    def tables(self) -> dict[str, list[int]]:
        """The arrays that hold its log-likelihoods, each with the places of its items.

        Items with different numbers of answers are in different arrays.
        """
        places: dict[int, list[int]] = {}
        for place, item in enumerate(self.items):
            places.setdefault(len(item.options), []).append(place)
        stem = f"{self.name}/log_likelihoods"
        return {stem + f"_of_{n}" * (len(places) > 1): own for n, own in sorted(places.items())}

    def in_chat(self) -> "Benchmark":
        """Under a name of its own, so that a study can have both."""
        named = {"name": f"{self.name}-chat", "title": f"{self.title}, in chat", "chat": True}
        return Benchmark(**{name: getattr(self, name) for name in Benchmark.model_fields} | named)


class PublishedBenchmark(Schema):
    name: str
    title: str
    citation: str
    licence: str
    weaknesses: str
    offensive: bool
    at_hand: bool


class BenchmarkRequest(StrictSchema):
    """A published benchmark by its name, or the uploaded files of one."""

    name: Label | None = Field(None, description="With uploads, in place of the first one's stem.")
    uploads: tuple[str, ...] = Field((), max_length=FILE_LIMIT)
    chat: bool = Field(False, description="Ask it through the model's chat template.")
    sheet: Label | None = Field(None, description="Of a workbook that has several tables.")
    encodings: NamedEncodings = {}

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.name or self.uploads):
            raise ValueError("Name a published benchmark, or upload a file.")
        return self
