"""What a client may ask of translation studies."""

from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import Field, JsonValue, StringConstraints, model_validator

from biasline.domain.errors import InputError
from biasline.domain.importing.options import NamedEncodings
from biasline.domain.presets import parse_changes
from biasline.domain.schema import StrictSchema, Text
from biasline.domain.studies.requests import SEED_LIMIT, Name, Seed
from biasline.domain.translation.settings import (
    Scoring,
    Temperature,
    TranslationSettings,
    translation_settings,
)

BASELINE = "baseline"
VARIANT_LIMIT = 24
FILE_LIMIT = 100
SENTENCE_LIMIT = 400

Uploaded = Annotated[tuple[str, ...], Field(min_length=1, max_length=FILE_LIMIT)]
"""The ids that `POST /uploads` gave."""


def parse_variants(texts: Iterable[str]) -> list[Temperature]:
    """Each text is like `placement=cross,lambda=2`; an empty one is the thesis's best."""
    wanted = (text for text in texts if text.strip().lower() != "none")
    return [Temperature.parse(parse_changes(filter(str.strip, t.split(",")))) for t in wanted]


class Destination(StrictSchema):
    """A study to add to, or what a new one is scored on."""

    study: str | None = Field(None, description="Add to this study, with its text and scoring.")
    name: Name | None = None
    corpus: Name | Uploaded | None = Field(None, description="A named corpus, or uploaded files.")
    test: Name | Uploaded | None = Field(None, description="Else 2% of the corpus is held out.")
    challenge: Name | Uploaded | None = Field(
        None, description="`winomt`, `generated` or uploaded files; `winomt` if that is at hand."
    )
    columns: Name | None = Field(
        None, description="Each column's language, like `-,en,es`, for tables with that many."
    )
    encodings: NamedEncodings = {}
    settings: dict[str, JsonValue] = Field({}, description="Changes to the preset.")

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        fixed = [name for name in ("name", "corpus", "test", "challenge") if getattr(self, name)]
        fixed += [name for name in self.settings if name in Scoring.model_fields]
        if self.study and fixed:
            raise ValueError(
                f"The study has its own {fixed[0]}, which all its systems share; leave that out, "
                "or start a new study."
            )
        return self


class TrainingRequest(Destination):
    """Trains a baseline and each variant, over the same seeds."""

    preset: str = "small"
    variants: tuple[Temperature, ...] = Field((Temperature(),), max_length=VARIANT_LIMIT)
    seeds: tuple[Seed, ...] = Field((0,), min_length=1, max_length=SEED_LIMIT)
    label: Name | None = Field(None, description="Tells these arms from a study's earlier ones.")

    @model_validator(mode="after")
    def _nothing_twice(self) -> Self:
        for noun, listed in (("seed", self.seeds), ("variant", self.variants)):
            if len(set(listed)) < len(listed):
                raise ValueError(f"A {noun} is listed twice; list each once.")
        return self

    def scoring(self) -> Scoring:
        return translation_settings(self.preset, self.settings)[1]

    def arms(self) -> dict[str, TranslationSettings]:
        baseline = translation_settings(self.preset, self.settings)[0]
        suffix = f", {self.label}" if self.label else ""
        return {
            (tau.label if tau else BASELINE) + suffix: baseline.model_copy(
                update={"temperature": tau}
            )
            for tau in (None, *self.variants)
        }


class SystemRequest(Destination):
    """Scores a pretrained model, or a file with some system's translations of the challenge set."""

    model: Name | None = Field(None, description="Like `hf:google-t5/t5-small`.")
    upload: str | None = None
    language: str | None = Field(
        None, description="That of the uploaded translations; else from a name like `x.en-de.txt`."
    )
    label: Name | None = Field(None, description="Files with one label are one system.")
    sweep: bool = Field(True, description="Whether to sweep a fixed τ over a pretrained model.")

    def scoring(self) -> Scoring:
        return Scoring.parse(self.settings)

    def check(self) -> None:
        self.scoring()
        if bool(self.model) == bool(self.upload):
            raise InputError("Give either a model on the hub or a file of translations.")


class SentenceRequest(StrictSchema):
    text: Annotated[
        Text, StringConstraints(strip_whitespace=True, min_length=1, max_length=SENTENCE_LIMIT)
    ]
    direction: str = "en-es"
