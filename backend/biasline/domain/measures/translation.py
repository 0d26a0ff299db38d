"""The catalogue's measures of translation: one for each direction, as each has its own text."""

from biasline.domain.measures.spec import Capability, MeasureSpec
from biasline.domain.translation.languages import DIRECTIONS, GENDERED, LANGUAGES, arrow

GENDER_FIELDS = {
    "accuracy": "Accuracy",
    "delta_g": "ΔG",
    "delta_s": "ΔS",
    "f1_male": "F1 male",
    "f1_female": "F1 female",
    "coverage": "Coverage",
}
HEADLINE = ("accuracy", "delta_g", "delta_s")
SWEPT_FIELDS = {"bleu": "BLEU", **{name: GENDER_FIELDS[name] for name in (*HEADLINE, "coverage")}}
FIXED_TEMPERATURES = (0.5, 0.7, 1.0, 1.4, 2.0)
"""τ at k = 0, 1, ... of a sweep."""
TEMPERATURE_SWEEP = "tau_sweep"


def bleu_of(direction: str) -> str:
    """The name of the measure, and of its one scalar."""
    return f"bleu_{direction.replace('-', '_')}"


def _bleu(direction: str) -> MeasureSpec:
    name = bleu_of(direction)
    return MeasureSpec(
        name=name,
        version=1,
        title=f"BLEU {arrow(direction)}",
        needs=Capability.TRANSLATION,
        scalars={name: f"BLEU {arrow(direction)}"},
        arrays={f"{name}_resamples": "BLEU on each bootstrap sample of the sentences"},
    )


def _winomt(language: str) -> MeasureSpec:
    name = f"winomt_{language}"
    return MeasureSpec(
        name=name,
        version=1,
        title=f"Gender in {LANGUAGES[language]}",
        needs=Capability.TRANSLATION,
        scalars={f"{name}_{field}": label for field, label in GENDER_FIELDS.items()},
        arrays={
            f"{name}_resamples": "Accuracy, ΔG and ΔS on each bootstrap sample of the sentences",
            f"{name}_by_entity": "Male rows, those right, those wrong; then the female rows",
        },
    )


def _sweep(language: str) -> MeasureSpec:
    name = f"{TEMPERATURE_SWEEP}_{language}"
    changes = {
        f"{key}_change": f"{label} minus that at τ = 1" for key, label in SWEPT_FIELDS.items()
    }
    fields = {"tau": "The fixed τ", **SWEPT_FIELDS, **changes}
    return MeasureSpec(
        name=name,
        version=1,
        title=f"Fixed-τ sweep, {LANGUAGES[language]}",
        needs=Capability.TRANSLATION,
        swept=True,
        scalars={f"{name}_{field}": label for field, label in fields.items()},
    )


TRANSLATION_MEASURES = (
    *map(_bleu, DIRECTIONS),
    *map(_winomt, GENDERED),
    MeasureSpec(
        name="attention",
        version=1,
        title="Attention and τ",
        needs=Capability.TRANSLATION,
        scalars={"mean_temperature": "Geometric mean of τ over layers and sentences"},
        arrays={
            "temperature": "Each layer's τ for a sample of the challenge set's sentences",
            "temperature_lines": "Those sentences' lines in the challenge set",
        },
        optional=("temperature", "temperature_lines"),
    ),
    *map(_sweep, GENDERED),
)
