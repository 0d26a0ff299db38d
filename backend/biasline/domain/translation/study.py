"""What a translation study holds: its systems, and what they are all scored on."""

from typing import Literal, Self

from pydantic import Field, model_validator

from biasline.domain.schema import Schema, Text
from biasline.domain.translation.challenges import ChallengeSummary
from biasline.domain.translation.languages import DIRECTIONS, ENGLISH, GENDERED
from biasline.domain.translation.settings import Scoring, TranslationSettings

SystemKind = Literal["trained", "pretrained", "file"]
KINDS: tuple[SystemKind, ...] = ("trained", "pretrained", "file")


class System(Schema):
    """What translates in a run: a model trained here, one from the hub, or files of output."""

    kind: SystemKind
    directions: tuple[str, ...] = Field(description="Empty until a hub model has been fetched.")
    settings: TranslationSettings | None = None
    source: Text | None = Field(None, description="The hub's name for it, or the files' names.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.kind == "trained") != (self.settings is not None):
            raise ValueError("A system has settings if, and only if, it is trained here.")
        if not set(self.directions) <= set(DIRECTIONS):
            raise ValueError("A system has a direction that is none of the twelve.")
        return self

    @property
    def gendered(self) -> list[str]:
        """The languages in which it can be scored on a challenge set."""
        return [language for language in GENDERED if f"{ENGLISH}-{language}" in self.directions]

    def is_comparable(self, other: "System") -> bool:
        """Whether step n of one is like step n of the other, but for τ."""
        if self.settings and other.settings:
            return self.settings.recipe() == other.settings.recipe()
        return self.settings is other.settings


class PairCounts(Schema):
    train: int
    test: int


class TranslationSetup(Schema):
    challenge: ChallengeSummary
    floor: dict[str, float] = Field(description="The scores of always answering “male”.")
    scoring: Scoring
    pairs: dict[str, PairCounts] = Field({}, description="By the language beside English.")
    test: Text | None = Field(None, description="The test set, unless it was held out.")
    notes: list[Text] = Field([], description="What reading the files noticed.")

    def bundle_refusal(self, kind: SystemKind) -> str | None:
        """Why such a system cannot join this study, if the study came from a bundle."""
        lacks = "This study came from a bundle, which has results but not the"
        if kind == "trained":
            return f"{lacks} text to train on. Start a new study to train a model."
        if kind == "pretrained" and self.pairs:
            return (
                f"{lacks} test sentences that a model's BLEU needs. Score the model in a new "
                "study, or add a file of its translations here."
            )
        return None
