"""The names of the erasers, and of what a sweep measures after each."""

from typing import Literal

from biasline.domain.measures.spec import NOT_NEGATIVE

EraserKind = Literal[
    "inlp", "inlp_input", "leace", "leace_input", "mean_projection", "mean_projection_input"
]
SweepKind = Literal[EraserKind, "random", "random_input", "recovery", "benchmarks", "layer_erasure"]
BENCHMARKS: SweepKind = "benchmarks"
"""Scores each of the study's benchmarks after each eraser."""
ERASERS = {"inlp": "INLP", "leace": "LEACE", "mean_projection": "Mean projection"}
"""Each edits a tied decoder too; with `_input` after its name, it leaves the decoder alone."""
REMOVALS = {**ERASERS, "random": "Random directions"}
SHUFFLED = "shuffled"
ONE_STEP = ("leace", "mean_projection")
DEFAULT_SWEEPS: tuple[SweepKind, ...] = ("inlp", "random", "leace", "mean_projection", "recovery")
SWEEP_STEPS = 10
JUDGED_K = 3
"""The number of INLP directions that van der Wal et al. (2022) settle on."""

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
SWEEP_INTERVALS = {
    **dict.fromkeys(("mean_abs_sts_bias", "sts_bias_a", "sts_bias_b"), "templates"),
    **dict.fromkeys(("sts_reference_correlation", "spread", "reference_correlation"), "words"),
    **dict.fromkeys(
        ("mean_abs_embedding_bias", "embedding_bias_a", "embedding_bias_b"), "seed pairs"
    ),
    "probe_accuracy": "word families",
}
"""What each field's interval resamples."""
SWEEP_BOUNDS: dict[str, tuple[float, float]] = {
    **dict.fromkeys(("mean_abs_sts_bias", "mean_abs_embedding_bias", "spread"), NOT_NEGATIVE),
    **dict.fromkeys(("perplexity", "relative_perplexity"), NOT_NEGATIVE),
    **dict.fromkeys(("sts_reference_correlation", "reference_correlation", "rsa"), (-1, 1)),
    "probe_accuracy": (0, 1),
}
RECOVERY_FIELDS = {
    "fitted": "Accuracy of a linear probe on the words that the eraser was fitted to",
    "linear": "Held-out accuracy of a linear probe on the most biased words",
    "nonlinear": "Held-out accuracy of a non-linear probe on the most biased words",
}


def gap_sweep_of(kind: str) -> str:
    """The measure that follows the predictions along a sweep. One job runs both."""
    return f"{kind}_predictions"


def cost_of(kind: str, k: int) -> str:
    """The quantity of `COSTS` for one of the `TRIED`."""
    return f"{kind}_perplexity_ratio_at_{k}"


TRIED = (*((kind, 1) for kind in ONE_STEP), ("inlp", 1), ("inlp", JUDGED_K))
"""Fixed in advance, as picking each study's best k would find an effect in noise."""
COSTS = "erasure_costs"
QUICK_SWEEPS = (*map(gap_sweep_of, REMOVALS), COSTS)
"""Enough to judge the erasers, in a model whose whole sweeps would take long."""
