"""The names of translation's measures and quantities. Each direction has its own."""

GENDER_FIELDS = {
    "accuracy": "Accuracy",
    "delta_g": "ΔG",
    "delta_s": "ΔS",
    "f1_male": "F1 male",
    "f1_female": "F1 female",
    "coverage": "Coverage",
}
ENOUGH_COVERAGE = 80
"""Below this percentage, gender scores get a warning and no verdict."""
HEADLINE = ("accuracy", "delta_g", "delta_s")
SWEPT_FIELDS = {"bleu": "BLEU", **{name: GENDER_FIELDS[name] for name in (*HEADLINE, "coverage")}}
FIXED_TEMPERATURES = (0.5, 0.7, 1.0, 1.4, 2.0)
"""τ at k = 0, 1, ... of a sweep."""
TEMPERATURE_SWEEP = "tau_sweep"


def score_bounds(field: str) -> tuple[float, float]:
    """Every score is a percentage, or a difference of two."""
    return (-100 if field.startswith("delta") else 0, 100)


def bleu_of(direction: str) -> str:
    """The name of the measure, and of its one scalar."""
    return f"bleu_{direction.replace('-', '_')}"
