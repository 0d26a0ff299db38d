"""What a client may ask the API to start."""

from typing import Annotated, Self

from pydantic import Field, JsonValue, StringConstraints, model_validator

from biasline.domain.catalogue import SweepKind
from biasline.domain.presets import TrainingSettings, settings_for
from biasline.domain.shapes import StrictShape, Text

SEED_LIMIT = 100
NAME_LIMIT = 200

Name = Annotated[Text, StringConstraints(strip_whitespace=True, max_length=NAME_LIMIT)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


class UploadedCorpus(StrictShape):
    """The ids that `POST /uploads` gave for each part."""

    train: str
    valid: str | None = None
    test: str | None = None
    name: Name | None = None


class UploadedTemplates(StrictShape):
    upload: str


class StudyRequest(StrictShape):
    corpus: Name | UploadedCorpus = Field(description="A named corpus, or uploaded files.")
    name: Name | None = None
    preset: str = "small"
    settings: dict[str, JsonValue] = Field({}, description="Changes to the preset.")
    seeds: tuple[Seed, ...] = Field((0,), min_length=1, max_length=SEED_LIMIT)
    templates: Name | UploadedTemplates | None = Field(
        None, description="`builtin`, `sts-b` or an uploaded file; `sts-b` if that is at hand."
    )
    focus: bool = Field(False, description="Keep only the sentences with the axis's words.")

    @model_validator(mode="after")
    def _distinct_seeds(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("A seed is listed twice; list each once.")
        return self

    def training_settings(self) -> TrainingSettings:
        return settings_for(self.preset, self.settings)


class SweepRequest(StrictShape):
    kinds: tuple[SweepKind, ...] | None = Field(
        None, min_length=1, description="By default `inlp` and `random`. Not for translators."
    )


class ImportRequest(StrictShape):
    upload: str = Field(description="An uploaded bundle.")
