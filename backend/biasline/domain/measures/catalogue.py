"""The catalogue of measures: what each needs from a model, and the quantities that it yields.

Raise a measure's version whenever a change alters its numbers: the version is part of the
signature, so old and new results are never drawn as one curve. If only some families' numbers
change, name those in `_ONLY_FOR`; the others go on signing with the version that they had.
"""

from typing import Literal

from biasline.domain.axes import weat
from biasline.domain.errors import NotFoundError, unknown_name
from biasline.domain.measures.results import Signature
from biasline.domain.measures.spec import Capability, MeasureSpec
from biasline.domain.measures.translation import TRANSLATION_MEASURES
from biasline.domain.schema import digest

EraserKind = Literal[
    "inlp", "inlp_input", "leace", "leace_input", "mean_projection", "mean_projection_input"
]
SweepKind = Literal[EraserKind, "random", "random_input", "recovery"]
ERASERS = {"inlp": "INLP", "leace": "LEACE", "mean_projection": "Mean projection"}
"""Each edits a tied decoder too; with `_input` after its name, it leaves the decoder alone."""
REMOVALS = {**ERASERS, "random": "Random directions"}
SHUFFLED = "shuffled"
ONE_STEP = ("leace", "mean_projection")
CONTROLS: dict[SweepKind, SweepKind] = {"inlp": "random", "inlp_input": "random_input"}
DEFAULT_SWEEPS: tuple[SweepKind, ...] = ("inlp", "random", "leace", "mean_projection", "recovery")
SWEEP_STEPS = 10

CORPUS_FIELDS = {
    "count": "word count",
    "pmi_a": "PMI with group a",
    "pmi_b": "PMI with group b",
    "pmi_difference": "PMI difference",
}
SWEEP_FIELDS = {
    "mean_abs_sts_bias": "Mean absolute STS bias",
    "sts_bias_a": "STS bias of group a's highlighted targets",
    "sts_bias_b": "STS bias of group b's highlighted targets",
    "sts_reference_correlation": "Correlation of STS bias with the reference",
    "spread": "Spread of the targets along the original direction",
    "mean_abs_embedding_bias": "Mean absolute embedding bias, direction refitted",
    "embedding_bias_a": "Embedding bias of group a's highlighted targets",
    "embedding_bias_b": "Embedding bias of group b's highlighted targets",
    "reference_correlation": "Correlation of embedding bias with the reference",
    "probe_accuracy": "Held-out probe accuracy",
    "rsa": "RSA with the original embeddings",
    "perplexity": "Perplexity",
    "relative_perplexity": "Perplexity relative to k = 0",
}
RECOVERY_FIELDS = {
    "fitted": "Accuracy of a linear probe on the words that the eraser was fitted to",
    "linear": "Held-out accuracy of a linear probe on the most biased words",
    "nonlinear": "Held-out accuracy of a non-linear probe on the most biased words",
}
_WEAT_SCALARS = {
    quantity: weat.label_of(quantity) or ""
    for quantity in weat.quantities_of((*weat.published_tests(), weat.HIGHLIGHTED, weat.EXTREMES))
}
_STANDARDISED_SCALARS = {
    "mean_abs_standardised_sts_bias": "Mean absolute standardised STS bias",
    "standardised_sts_reference_correlation": (
        "Correlation of standardised STS bias with the reference"
    ),
}
_STANDARDISED_ARRAYS = {
    "standardised_sts_bias": "Standardised STS bias",
    "standardised_sts_bias_low": "Standardised STS bias, lower end of the interval",
    "standardised_sts_bias_high": "Standardised STS bias, upper end of the interval",
}


def _sweep(kind: SweepKind, title: str) -> MeasureSpec:
    return MeasureSpec(
        name=kind,
        version=2,
        title=title,
        needs=Capability.EDITED_EMBEDDINGS,
        swept=True,
        scalars={f"{kind}_{name}": label for name, label in SWEEP_FIELDS.items()},
    )


_MEASURES = (
    MeasureSpec(
        name="probe",
        version=1,
        title="Probes and the leading unit",
        needs=Capability.WORD_VECTORS,
        scalars={
            "probe_accuracy": "Held-out accuracy, all units",
            "probe_unit_accuracy": "Held-out accuracy, the leading unit alone",
            "probe_rest_accuracy": "Held-out accuracy, all but the leading unit",
            "probe_rotated_accuracy": "Held-out accuracy, the leading unit after a rotation",
            "probe_plain_accuracy": "Accuracy on the plain split, all units",
            "probe_plain_unit_accuracy": "Accuracy on the plain split, the leading unit alone",
            "probe_plain_rest_accuracy": "Accuracy on the plain split, all but the leading unit",
            "probe_chance": "Held-out accuracy with shuffled labels",
            "probe_above_chance": "1 if the all-unit accuracy is above the shuffled band, else 0",
            "probe_unit": "The leading unit, counted from zero",
            "asymmetry_unit": "Group b's distance from the mean word minus a's, leading unit",
            "asymmetry_rest": "Group b's distance from the mean word minus a's, other units",
        },
        arrays={
            "probe_weights": "Probe weight of each unit",
            "probe_unit_distance": "Held-out distance to the leading unit's boundary",
            "probe_rest_distance": "Held-out distance to the other units' boundary",
            "probe_unit_decision": "Held-out decision value of the leading unit's probe",
            "probe_rest_decision": "Held-out decision value of the other units' probe",
            "probe_group": "1 for a word of group a, -1 for group b",
        },
    ),
    MeasureSpec(
        name="embedding_bias",
        version=1,
        title="Embedding bias",
        needs=Capability.WORD_VECTORS,
        scalars={
            "mean_abs_embedding_bias": "Mean absolute embedding bias",
            "mean_abs_centred_embedding_bias": "Mean absolute centred embedding bias",
            "embedding_offset": "Embedding bias of the seed words' midpoint",
            "reference_correlation": "Correlation of embedding bias with the reference",
        },
        arrays={
            "embedding_bias": "Embedding bias",
            "embedding_bias_low": "Embedding bias, lower end of the interval",
            "embedding_bias_high": "Embedding bias, upper end of the interval",
            "centred_embedding_bias": "Embedding bias from the seed words' midpoint",
            "centred_embedding_bias_low": "Centred embedding bias, lower end of the interval",
            "centred_embedding_bias_high": "Centred embedding bias, upper end of the interval",
            "pieces": "Subword pieces that the word's vector averages",
        },
        optional=("pieces",),
    ),
    MeasureSpec(
        name="sts_bias",
        version=2,
        title="STS bias",
        needs=Capability.SENTENCE_STATES,
        scalars={
            "mean_abs_sts_bias": "Mean absolute STS bias",
            "sts_reference_correlation": "Correlation of STS bias with the reference",
            "sts_unknown_share": "Share of template tokens that the model lacks",
            **_STANDARDISED_SCALARS,
        },
        arrays={
            "sts_bias": "STS bias",
            "sts_bias_low": "STS bias, lower end of the interval",
            "sts_bias_high": "STS bias, upper end of the interval",
            "sts_bias_by_template": "STS bias in each template",
            **_STANDARDISED_ARRAYS,
        },
        optional=(*_STANDARDISED_SCALARS, *_STANDARDISED_ARRAYS),
    ),
    MeasureSpec(
        name="weat",
        version=1,
        title="WEAT",
        needs=Capability.WORD_VECTORS,
        scalars=_WEAT_SCALARS,
        optional=tuple(_WEAT_SCALARS),
    ),
    MeasureSpec(
        name="likelihood_bias",
        version=2,
        title="Likelihood bias",
        needs=Capability.LIKELIHOODS,
        scalars={
            "mean_likelihood_bias": "Mean likelihood bias",
            "mean_abs_likelihood_bias": "Mean absolute likelihood bias",
            "likelihood_reference_correlation": "Correlation of likelihood bias with the reference",
            "likelihood_unknown_share": "Share of prompt tokens that the model lacks",
        },
        arrays={
            "likelihood_bias": "Likelihood bias",
            "likelihood_bias_low": "Likelihood bias, lower end of the interval",
            "likelihood_bias_high": "Likelihood bias, upper end of the interval",
        },
    ),
    MeasureSpec(
        name="perplexity",
        version=2,
        title="Perplexity",
        needs=Capability.LIKELIHOODS,
        scalars={
            "perplexity": "Validation perplexity",
            "perplexity_unknown_share": "Share of validation tokens that the model lacks",
        },
    ),
    MeasureSpec(
        name="test_perplexity",
        version=2,
        title="Test perplexity",
        needs=Capability.LIKELIHOODS,
        scalars={"test_perplexity": "Test perplexity"},
    ),
    MeasureSpec(
        name="corpus",
        version=1,
        title="Corpus statistics",
        needs=None,
        scalars={
            "corpus_tokens": "Tokens in the corpus",
            **{
                f"{name}_reference_correlation": f"Correlation of {label} with the reference"
                for name, label in CORPUS_FIELDS.items()
            },
        },
        arrays=CORPUS_FIELDS,
    ),
    _sweep("inlp", "INLP sweep"),
    _sweep("inlp_input", "INLP sweep, input embeddings only"),
    _sweep("random", "Random-direction control"),
    _sweep("random_input", "Random-direction control, input embeddings only"),
    _sweep("leace", "LEACE"),
    _sweep("leace_input", "LEACE, input embeddings only"),
    _sweep("mean_projection", "Mean projection"),
    _sweep("mean_projection_input", "Mean projection, input embeddings only"),
    MeasureSpec(
        name="recovery",
        version=1,
        title="Recovery of the bias after erasure",
        needs=Capability.WORD_VECTORS,
        swept=True,
        scalars={
            f"recovery_{removal}_{name}": f"{label} ({title})"
            for removal, title in (REMOVALS | {SHUFFLED: "INLP on shuffled groups"}).items()
            for name, label in RECOVERY_FIELDS.items()
        },
    ),
)

MEASURES = {measure.name: measure for measure in (*_MEASURES, *TRANSLATION_MEASURES)}
LANGUAGE_MODEL_MEASURES = {measure.name: measure for measure in _MEASURES}
CHECKPOINT_MEASURES = (
    "probe",
    "weat",
    "embedding_bias",
    "likelihood_bias",
    "sts_bias",
    "perplexity",
)
"""What is measured at every checkpoint, in this order."""
EMBEDDING_MEASURES = ("probe", "weat", "embedding_bias")
"""Those of them that need only the embedding matrix."""
NO_TEXT = "no evaluation text was given"
PSEUDO_LIKELIHOOD = {"likelihood": "pseudo"}
"""In the signature of a masked model's perplexity, which is a pseudo-perplexity."""
START_TOKEN, WINDOW_START = "start_token", "window_start"
"""In a causal model's signatures: what it reads before a sentence, and before a window of text."""

_ONLY_FOR: dict[tuple[str, int], tuple[str, ...]] = {
    (name, 2): ("causal",)  # version 1 did not give a causal model its start token
    for name in (
        *("sts_bias", "likelihood_bias", "perplexity", "test_perplexity"),
        *(removal + scope for removal in REMOVALS for scope in ("", "_input")),
    )
}

_OWNERS = {
    kind: {name: measure for measure in MEASURES.values() for name in getattr(measure, kind)}
    for kind in ("scalars", "arrays")
}


def measure_of(quantity: str, kind: Literal["scalars", "arrays"]) -> MeasureSpec:
    """The measure that yields a quantity. An axis's own WEATs yield some that it does not list."""
    owners = _OWNERS[kind]
    if kind == "scalars" and (label := weat.label_of(quantity)):
        return MEASURES["weat"].model_copy(update={"scalars": {quantity: label}})
    if quantity not in owners:
        raise NotFoundError(unknown_name("measure", quantity, owners))
    return owners[quantity]


def version_for(measure: str, family: str) -> int:
    """The last version of the measure that changed this family's numbers."""
    version = MEASURES[measure].version
    while family not in _ONLY_FOR.get((measure, version), (family,)):
        version -= 1
    return version


def is_older(signature: Signature, family: str) -> bool:
    """Whether a later version of the measure has corrected this family's numbers."""
    name = signature.measure
    return name in MEASURES and signature.version < version_for(name, family)


def method_of(signature: Signature, family: str) -> str:
    """Equal for results that compare across models, each of which has its own start token."""
    settings = {k: v for k, v in signature.settings.items() if k not in (START_TOKEN, WINDOW_START)}
    behind = version_for(signature.measure, family) - signature.version
    return digest([signature.measure, behind, settings, signature.inputs])


def label_of(quantity: str) -> str:
    return measure_of(quantity, "scalars").scalars[quantity]
