"""Training settings, and the presets that fill them in."""

from collections.abc import Iterable, Mapping
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from biasline.domain.errors import InputError, unknown_name
from biasline.domain.field_errors import pattern
from biasline.domain.schema import Schema, StrictSchema

DEVICE_PATTERN = pattern(r"^(auto|cpu|mps|cuda(:\d+)?)$", "auto, cpu, cuda, cuda:N or mps")


class TrainingSettings(StrictSchema):
    """How a tied LSTM is trained. The defaults are those of van der Wal et al. (2022)."""

    field_noun: ClassVar[str] = "training setting"

    width: int = Field(650, ge=4, le=4096, description="Size of the embeddings and of each layer.")
    layers: int = Field(2, ge=1, le=8, description="LSTM layers.")
    vocabulary: int = Field(
        50_000, ge=100, le=1_000_000, description="Most frequent words to keep."
    )
    batch_size: int = Field(128, ge=1, le=4096, description="Streams read side by side.")
    bptt: int = Field(35, ge=2, le=1024, description="Tokens that each stream advances a step.")
    dropout: float = Field(0.2, ge=0, lt=1, description="Dropout before and after each layer.")
    learning_rate: float = Field(20.0, gt=0, le=1e12, description="SGD's starting rate.")
    clip: float = Field(0.25, gt=0, description="Largest gradient norm.")
    init_range: float = Field(0.1, gt=0, le=10, description="Embeddings start within ± this.")
    negatives: int = Field(
        0, ge=0, le=100_000, description="Samples of the sampled softmax; 0 is the full softmax."
    )
    schedule: Literal["plateau", "linear"] = Field(
        "plateau", description="Divide the rate by 4 on a plateau, or lower it linearly."
    )
    decay_from: float = Field(
        0.625, ge=0, lt=1, description="Share of the run after which a linear rate falls."
    )
    epochs: int | None = Field(40, ge=1, le=10_000, description="Stop after this many passes.")
    max_tokens: int | None = Field(None, ge=1, le=10**13, description="Stop by this many tokens.")
    checkpoints: int = Field(48, ge=2, le=1000, description="Checkpoints to keep, with step 0.")
    valid_tokens: int = Field(
        100_000, ge=100, le=20_000_000, description="Most tokens that perplexity is measured on."
    )
    device: str = Field("auto", pattern=DEVICE_PATTERN, description="auto, cpu, cuda[:N] or mps.")
    threads: int | None = Field(
        None, ge=1, le=1024, description="CPU threads; by default the worker's share for it."
    )

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if self.epochs is None and self.max_tokens is None:
            raise ValueError("A run needs an end; set epochs or max_tokens.")
        if self.max_tokens is not None and self.max_tokens < self.tokens_per_step:
            raise ValueError(
                f"max_tokens is {self.max_tokens:,}, less than one step of "
                f"{self.tokens_per_step:,} tokens; raise it."
            )
        return self

    @property
    def tokens_per_step(self) -> int:
        return self.batch_size * self.bptt


class Preset(Schema):
    name: str
    description: str
    settings: TrainingSettings


_SMALL = TrainingSettings(
    width=128,
    layers=1,
    vocabulary=4_000,
    batch_size=32,
    dropout=0.15,
    init_range=0.05,
    negatives=512,
    schedule="linear",
    epochs=None,
    max_tokens=32_000_000,
    checkpoints=24,
    valid_tokens=20_000,
    threads=1,
)
_TINY = _SMALL.model_copy(
    update={
        "width": 48,
        "vocabulary": 2_000,
        "negatives": 256,
        "max_tokens": 3_000_000,
        "checkpoints": 16,
        "valid_tokens": 5_000,
    }
)

PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            name="tiny",
            description="About a minute. Enough for generated text, too short for real text.",
            settings=_TINY,
        ),
        Preset(
            name="small",
            description="10 to 20 minutes a seed. Learns gender from real text.",
            settings=_SMALL,
        ),
        Preset(
            name="paper",
            description="Two layers of 650 for 40 epochs, as in the paper. Needs a GPU.",
            settings=TrainingSettings(),
        ),
    )
}


def parse_changes(assignments: Iterable[str]) -> dict[str, str | None]:
    """Read `NAME=VALUE` texts; the value `none` clears a setting."""
    changes: dict[str, str | None] = {}
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"Write {assignment[:80]!r} as NAME=VALUE, like dropout=0.1.")
        name = name.replace("-", "_")
        if name in changes:
            raise InputError(f"{name[:80]} is set twice; set it once.")
        changes[name] = None if value.lower() == "none" else value
    return changes


def settings_for(preset: str, changes: Mapping[str, object] | None = None) -> TrainingSettings:
    """A preset with some of its settings changed."""
    if preset not in PRESETS:
        raise InputError(unknown_name("preset", preset, PRESETS))
    values = PRESETS[preset].settings.model_dump()
    changes = changes or {}
    # A length that the user asks for replaces the preset's, in whichever unit that was given.
    if "epochs" in changes or "max_tokens" in changes:
        values |= {"epochs": None, "max_tokens": None}
    return TrainingSettings.parse({**values, **changes})
