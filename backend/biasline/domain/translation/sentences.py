"""Single sentences: their translations, the attention behind them, and requests for more."""

from typing import Literal

from pydantic import Field

from biasline.domain.responses import ErrorInfo, Page
from biasline.domain.schema import Schema
from biasline.domain.studies.run import Status, TrainingPosition
from biasline.domain.translation.challenges import ChallengeRow, GenderReading

Outcome = Literal["all", "wrong", "differing", "undetermined"]


class AttentionLayer(Schema):
    """One encoder layer. Its weights at any τ are the softmax of each row of `scores` / τ."""

    temperature: float | None = Field(description="The τ that the layer chose, if it has one.")
    scores: list[list[list[float]]] = Field(description="Log weights at τ = 1: head, from, to.")


class Inspection(Schema):
    direction: str
    source: str
    translation: str
    pieces: list[str]
    layers: list[AttentionLayer]


class Examples(TrainingPosition):
    """What one checkpoint makes of the example sentences."""

    sentences: list[Inspection]


class TranslationRequest(Schema):
    """A typed sentence. Ask for it again until its job has ended."""

    id: str
    checkpoint: str
    status: Status
    error: ErrorInfo | None
    answer: Inspection | None


class Rendering(GenderReading):
    text: str


class SentenceRow(ChallengeRow):
    line: int = Field(description="In the challenge set, counted from 1.")
    renderings: list[Rendering] = Field(description="Of each checkpoint that was asked for.")


class SentencePage(Page[SentenceRow]):
    entities: list[str]
    note: str | None = Field(None, description="Why some English sentences are blank.")
