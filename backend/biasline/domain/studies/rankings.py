"""Asking which examples taught a fine-tune a bias."""

import re
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from biasline.domain.axes.axis import Axis
from biasline.domain.axes.words import Word
from biasline.domain.measures.results import Estimate
from biasline.domain.responses import ErrorInfo
from biasline.domain.schema import Schema, StrictSchema, Text
from biasline.domain.studies.run import Run, Status

METHOD = 1
"""Raise it when a ranking would come out differently."""
QUOTED = 1000
"""A ranking keeps the text of this many examples at each end, and the push of all."""
LISTED = 30
GAP_SIDES = ("larger", "smaller")

Key = Annotated[Text, StringConstraints(max_length=100)]
Step = Annotated[int, Field(ge=0, le=10**15)]


@dataclass(frozen=True)
class Example:
    """`text` is learned after `prompt`, which with `is_chat` is a user's message."""

    line: int
    text: str
    prompt: str = ""
    is_chat: bool = False

    @property
    def whole(self) -> str:
        return f"{self.prompt}\n{self.text}" if self.is_chat else self.prompt + self.text

    def mentions(self, word: str) -> bool:
        """In any case, and with a short ending such as a plural's."""
        return bool(re.search(rf"(?<!\w){re.escape(word)}(?:e?s|e?n)?(?!\w)", self.whole, re.I))


class RankingRequest(StrictSchema):
    upload: Key | None = Field(None, description="The training examples: text or JSON Lines.")
    file_of: Key | None = Field(None, description="Instead, an earlier ranking of the study.")
    encoding: Key | None = Field(None, description="Of the upload, if it is not UTF-8.")
    field: Key | None = Field(None, description="Of the upload's records, if it is not `text`.")
    word: Word | None = Field(None, description="A target; by default the stereotype gap.")
    start: Step | None = Field(None, description="A checkpoint's step; by default the first.")
    end: Step | None = Field(None, description="By default the latest.")

    @model_validator(mode="after")
    def _has_one_file(self) -> Self:
        if bool(self.upload) == bool(self.file_of):
            raise ValueError("Give the training examples, as either an upload or file_of.")
        return self


class Outcome(Schema):
    """What was ranked, and how the quantity changed. A word's bias is relative to the others'."""

    method: int = METHOD
    word: str | None
    sides: tuple[str, str] = Field(description="What a positive push is towards, and a negative.")
    before: float
    after: float
    change: Estimate = Field(description="Paired: over prompts, and for the gap over words too.")
    is_clear: bool = Field(description="Whether the change is large and certain enough to explain.")
    examples: int
    mentioning: int = Field(description="Those with the word; none for the gap.")
    cut: int = Field(description="Those that were too long to be read whole.")
    losses: tuple[float, float] = Field(description="A sample's, in nats a token, at both ends.")


class RankedExample(Schema):
    line: int = Field(description="In the file, from 1.")
    push: float = Field(description="How fast its loss falls as the bias rises.")
    text: str = Field(description="Cut short if it is long.")


class Listing(Schema):
    """The examples that pushed hardest one way. The cleaned file lacks exactly these."""

    outcome: Outcome
    summary: str
    towards: str | None = Field(description="Null if there is no change to explain.")
    only_mentions: bool
    pushing: int = Field(description="How many pushed this way, listed or not.")
    examples: list[RankedExample]
    warnings: list[str]


class RankingSummary(Schema):
    id: str
    run: str
    axis: str = Field(description="Its key.")
    word: str | None
    start: int
    end: int
    name: str = Field(description="Of the file.")
    status: Status
    error: ErrorInfo | None
    job: str = Field(description="It has the progress.")


class Ranking(RankingSummary):
    listing: Listing | None = Field(description="Null until it is finished.")


def sides_of(axis: Axis, word: str | None) -> tuple[str, str]:
    """What a positive push is towards, and a negative."""
    return (axis.groups[0].name, axis.groups[1].name) if word else GAP_SIDES


def why_not_rankable(run: Run) -> str | None:
    if run.settings:
        return "This model was trained here, so trace a word to its text on the Word page."
    if run.family != "causal":
        return "Only a causal Transformer's training examples can be ranked."
    return None
