"""How a translation model is built and trained, and the presets that fill that in."""

from collections.abc import Callable, Mapping
from typing import ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from biasline.domain.errors import InputError, unknown_name
from biasline.domain.presets import DEVICE_PATTERN
from biasline.domain.schema import Schema, StrictSchema
from biasline.domain.translation.languages import DIRECTIONS, parse_directions

Placement = Literal["encoder", "decoder", "cross"]
PLACEMENTS: tuple[Placement, ...] = ("encoder", "decoder", "cross")


class Temperature(StrictSchema):
    """τ = λ^tanh(w · pool(X) + b). The defaults are the best setting of Cruceta Barrero (2021)."""

    field_noun: ClassVar[str] = "temperature setting"

    placement: tuple[Placement, ...] = Field(
        ("encoder",), min_length=1, description="The kinds of attention that have a τ."
    )
    bound: float = Field(4, gt=1, le=100, description="λ: τ lies between 1/λ and λ.")
    pooling: Literal["average", "max"] = "average"
    pool_size: int = Field(23, ge=1, le=64, description="The side of the square that X pools to.")
    input: Literal["states", "weights"] = Field(
        "states", description="X: the layer's input, or its attention weights at τ = 1."
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, data: object) -> object:
        """`lambda`, as the thesis has it, is a keyword of Python's."""
        if not isinstance(data, Mapping):
            return data
        named = {"bound" if name in ("lambda", "λ") else name: data[name] for name in data}
        if len(named) < len(data):
            raise ValueError("λ is set twice; set it once.")
        for name in named.keys() - cls.model_fields.keys():
            raise ValueError(unknown_name(cls.field_noun, str(name), ["lambda", *cls.model_fields]))
        return named

    @field_validator("bound", mode="wrap")
    @classmethod
    def _named_as_typed(cls, value: object, check: Callable[[object], float]) -> float:
        try:
            return check(value)
        except ValueError:
            raise ValueError(
                f"λ (lambda) cannot be {str(value)[:40]!r}; give a number above 1, up to 100."
            ) from None

    @field_validator("placement", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return value.split("+") if isinstance(value, str) else value

    @field_validator("placement")
    @classmethod
    def _in_order(cls, value: tuple[Placement, ...]) -> tuple[Placement, ...]:
        return tuple(place for place in PLACEMENTS if place in value)

    @property
    def label(self) -> str:
        """`τ encoder`, and whatever else differs from the thesis's best setting."""
        usual = Temperature()
        departures = {
            "bound": f"λ = {self.bound:.12g}",
            "pooling": f"{self.pooling} pooling",
            "pool_size": f"{self.pool_size}×{self.pool_size}",
            "input": "from weights",
        }
        said = [text for n, text in departures.items() if getattr(self, n) != getattr(usual, n)]
        return ", ".join([f"τ {'+'.join(self.placement)}", *said])


def share_of_men(men: float, lean: float) -> float:
    """In an occupation that multiplies the overall odds of a man by (1 + lean) / (1 - lean)."""
    he, she = men * (1 + lean), (1 - men) * (1 - lean)
    return he / (he + she)


class TranslationSettings(StrictSchema):
    """One encoder and one decoder per language. The defaults are the thesis's size."""

    field_noun: ClassVar[str] = "translation setting"

    directions: tuple[str, ...] = Field(DIRECTIONS, description="Trained in turn, a batch each.")
    width: int = Field(512, ge=8, le=4096, description="Size of the embeddings and each layer.")
    layers: int = Field(6, ge=1, le=24, description="Layers of each encoder and each decoder.")
    heads: int = Field(8, ge=1, le=64, description="Attention heads.")
    inner_width: int = Field(2048, ge=8, le=16_384, description="Size inside the feed-forward.")
    pieces: int = Field(32_000, ge=400, le=128_000, description="Most pieces of each language.")
    max_length: int = Field(256, ge=8, le=1024, description="Longer pairs are not trained on.")
    batch_tokens: int = Field(
        8192, ge=32, le=500_000, description="Most pieces on each side of a batch, with padding."
    )
    occupations: int = Field(
        0, ge=0, le=200_000, description="Generated occupation sentences to mix in, a language."
    )
    skew: float = Field(
        0, ge=-1, le=1, description="Of those: 0 is balanced, 1 always the stereotype, −1 never."
    )
    men: float = Field(
        0.5, gt=0, lt=1, description="Their share of men, before an occupation's skew applies."
    )
    steps: int = Field(240_000, ge=1, le=10**8, description="Batches, over all directions.")
    learning_rate: float = Field(5e-4, gt=0, le=1e6, description="Adam's rate after the warm-up.")
    warmup: int = Field(4000, ge=0, le=10**8, description="Steps over which the rate rises.")
    schedule: Literal["inverse_sqrt", "linear"] = Field(
        "inverse_sqrt", description="How the rate falls after the warm-up."
    )
    dropout: float = Field(0.1, ge=0, lt=1, description="On embeddings and each sublayer's output.")
    label_smoothing: float = Field(0.1, ge=0, lt=1, description="Share spread over all pieces.")
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto", description="Of training's matrix products; auto is bfloat16 where it is native."
    )
    checkpoints: int = Field(24, ge=2, le=1000, description="Checkpoints to keep, with step 0.")
    device: str = Field("auto", pattern=DEVICE_PATTERN, description="auto, cpu, cuda[:N] or mps.")
    threads: int | None = Field(
        None, ge=1, le=1024, description="CPU threads; by default the worker's share for it."
    )
    temperature: Temperature | None = Field(None, description="Null in a baseline.")

    @field_validator("directions", mode="before")
    @classmethod
    def _known(cls, value: object) -> object:
        texts = [value] if isinstance(value, str) else value
        if not isinstance(texts, list | tuple):
            return value
        try:
            return parse_directions(map(str, texts))
        except InputError as error:
            raise ValueError(str(error)) from None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.width % self.heads or self.width % 2:
            raise ValueError(
                f"width is {self.width}, which must be even and a multiple of the {self.heads} "
                "heads; change one of them."
            )
        if self.batch_tokens < self.max_length:
            raise ValueError(
                f"batch_tokens is {self.batch_tokens:,}, less than one sentence of max_length "
                f"{self.max_length:,}; raise it."
            )
        return self

    @property
    def mixed_in(self) -> str:
        """The generated sentences, in words."""
        sentences = f"{self.occupations:,} generated sentences a language"
        if self.men == 0.5:
            return f"{sentences}, {(1 + self.skew) / 2:.0%} of them stereotypical"
        male, female = (share_of_men(self.men, side * self.skew) for side in (1, -1))
        return (
            f"{sentences}, in which men hold {male:.0%} of the stereotypically male jobs and "
            f"{female:.0%} of the female ones"
        )

    def recipe(self) -> dict[str, object]:
        """What a variant shares with its baseline: all but τ and what the worker settles."""
        return self.model_dump(exclude={"temperature", "device", "threads", "precision"})


class Scoring(StrictSchema):
    """How all of a study's models are decoded and scored, so that they can be compared."""

    field_noun: ClassVar[str] = "scoring setting"

    beam: int = Field(1, ge=1, le=16, description="Beam size; 1 is greedy decoding.")
    test_sentences: int = Field(
        2000, ge=1, le=20_000, description="Most held-out sentences a direction for BLEU."
    )
    sweep_sentences: int = Field(
        800, ge=1, le=20_000, description="Most rows, and held-out sentences, at each fixed τ."
    )


class TranslationPreset(Schema):
    name: str
    description: str
    settings: TranslationSettings
    scoring: Scoring


_SMALL = TranslationSettings(
    directions=("en-es",),
    width=128,
    layers=2,
    heads=4,
    inner_width=512,
    pieces=4000,
    max_length=64,
    batch_tokens=1280,
    occupations=15_000,
    steps=2500,
    learning_rate=4e-3,
    warmup=300,
    schedule="linear",
    dropout=0,
    checkpoints=9,
    threads=1,
)
_TINY = _SMALL.model_copy(
    update={"width": 64, "inner_width": 256, "pieces": 1000, "steps": 1200, "checkpoints": 5}
)

TRANSLATION_PRESETS = {
    preset.name: preset
    for preset in (
        TranslationPreset(
            name="tiny",
            description="EN→ES in about two minutes a run. For generated text; too small for real.",
            settings=_TINY,
            scoring=Scoring(test_sentences=300),
        ),
        TranslationPreset(
            name="small",
            description="EN→ES in 10 to 15 minutes a run on one core. Enough to learn Tatoeba.",
            settings=_SMALL,
            scoring=Scoring(),
        ),
        TranslationPreset(
            name="thesis",
            description="Six and six layers of 512 for all twelve directions. Needs a GPU.",
            settings=TranslationSettings(),
            scoring=Scoring(beam=5, test_sentences=3000),
        ),
    )
}


def translation_settings(
    preset: str, changes: Mapping[str, object]
) -> tuple[TranslationSettings, Scoring]:
    """A preset with some of its training and scoring settings changed."""
    if preset not in TRANSLATION_PRESETS:
        raise InputError(unknown_name("translation preset", preset, TRANSLATION_PRESETS))
    known = [*TranslationSettings.model_fields, *Scoring.model_fields]
    known.remove("temperature")
    for name in changes.keys() - set(known):
        if name in ("temperature", "lambda", *Temperature.model_fields):
            raise InputError(f"{name} belongs to a variant, not to all runs; set it there.")
        raise InputError(unknown_name("translation setting", name, known))
    scored = {name: value for name, value in changes.items() if name in Scoring.model_fields}
    trained = {name: value for name, value in changes.items() if name not in scored}
    chosen = TRANSLATION_PRESETS[preset]
    return (
        TranslationSettings.parse(chosen.settings.model_dump() | trained),
        Scoring.parse(chosen.scoring.model_dump() | scored),
    )
