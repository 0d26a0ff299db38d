"""What a client may ask the API to start."""

from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, JsonValue, StringConstraints, Tag, model_validator

from biasline.domain.axes.axis import Axis
from biasline.domain.importing.options import NamedEncodings
from biasline.domain.measures.erasure import ONE_STEP, SWEEP_STEPS, EraserKind, SweepKind
from biasline.domain.measures.spec import MEASURES_LIMIT, MeasureName
from biasline.domain.presets import TrainingSettings, settings_for
from biasline.domain.schema import StrictSchema, Text

SEED_LIMIT = 100
NAME_LIMIT = 200

Name = Annotated[Text, StringConstraints(strip_whitespace=True, max_length=NAME_LIMIT)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


def _form_of(axis: Any) -> str:
    return "name" if isinstance(axis, str) else "file"


AxisChoice = Annotated[
    Annotated[Name, Tag("name")] | Annotated[Axis, Tag("file")], Discriminator(_form_of)
]
"""An axis as its file has it; or of one that the server has, `KEY`, `NAME` or `NAME@VERSION`."""


class UploadedCorpus(StrictSchema):
    """The ids that `POST /uploads` gave for each part."""

    train: str
    valid: str | None = None
    test: str | None = None
    name: Name | None = None


class UploadedTemplates(StrictSchema):
    upload: str


class StudyRequest(StrictSchema):
    corpus: Name | UploadedCorpus = Field(description="A named corpus, or uploaded files.")
    name: Name | None = None
    preset: str = "small"
    settings: dict[str, JsonValue] = Field({}, description="Changes to the preset.")
    seeds: tuple[Seed, ...] = Field((0,), min_length=1, max_length=SEED_LIMIT)
    templates: Name | UploadedTemplates | None = Field(
        None, description="`builtin`, `sts-b` or an uploaded file; `sts-b` if that is at hand."
    )
    axis: AxisChoice | None = Field(None, description="By default gender.")
    focus: bool = Field(False, description="Keep only the sentences with the axis's words.")
    measures: tuple[MeasureName, ...] = Field((), max_length=MEASURES_LIMIT, description="To add.")
    encodings: NamedEncodings = {}

    @model_validator(mode="after")
    def _distinct_seeds(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("A seed is listed twice; list each once.")
        return self

    def training_settings(self) -> TrainingSettings:
        return settings_for(self.preset, self.settings)


class MeasureRequest(StrictSchema):
    name: MeasureName


class SweepRequest(StrictSchema):
    kinds: tuple[SweepKind, ...] | None = Field(
        None,
        min_length=1,
        description="By default all but the `_input` kinds. Not for translators.",
    )


class ImportRequest(StrictSchema):
    upload: str = Field(description="An uploaded bundle.")


class AxisRequest(StrictSchema):
    axis: AxisChoice


class DebiasRequest(StrictSchema):
    eraser: EraserKind = "leace"
    k: int = Field(1, ge=1, le=SWEEP_STEPS, description="The directions that INLP removes.")

    @model_validator(mode="after")
    def _has_steps(self) -> Self:
        if self.k > 1 and self.eraser.removesuffix("_input") in ONE_STEP:
            raise ValueError(f"{self.eraser} removes one direction; only INLP takes a larger k.")
        return self
