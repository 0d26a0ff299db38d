"""What the methods paragraph says of a sweep."""

from biasline.domain.measures.passages import (
    EMBEDDING_BIAS,
    ERASED_EVERYWHERE,
    ERASED_IN_INPUT,
    ERASURE,
    FAMILY_SPLITS,
    PERPLEXITY,
    PROBE,
    REFITTED,
    REMOVAL_METHODS,
    STS_BIAS,
    about,
    bootstrap,
    correlation_passages,
    interval_of,
)
from biasline.domain.measures.spec import Passage

RELATIVE_PERPLEXITY = "We report $perplexity after erasure as a ratio to its value before."


def field_methods(kind: str) -> tuple[Passage, ...]:
    correlation = f"{kind}_reference_correlation"
    return (
        *about("*_sts_*", *STS_BIAS),
        *about(
            "*_mean_abs_sts_bias", "We report the mean absolute STS bias over all $target_plural."
        ),
        *about(f"*_embedding_bias* *_spread {correlation}", *EMBEDDING_BIAS),
        *about(f"*_embedding_bias* {correlation}", "The direction is refitted after each erasure."),
        *about(
            "*_mean_abs_embedding_bias",
            "We report the mean absolute embedding bias over all $target_plural.",
        ),
        *about("*_bias_a *_bias_b", "We report the mean bias of $highlighted."),
        *about(
            "*_spread",
            "The spread is the standard deviation of the $target_plural along the direction that "
            "was fitted before erasure.",
        ),
        *correlation_passages(correlation, "embedding bias"),
        *correlation_passages("*_sts_reference_correlation", "STS bias"),
        *about(
            "*_probe_accuracy",
            *PROBE,
            FAMILY_SPLITS,
            "For each split, the erasure is fitted without the test words.",
        ),
        *about(
            "*_rsa",
            "Representational similarity (RSA) is Spearman's correlation between the pairwise "
            "cosine distances before and after erasure, over the definitional words and $targets.",
        ),
        *about("*_perplexity", *PERPLEXITY),
        *about("*_relative_perplexity", RELATIVE_PERPLEXITY),
        interval_of("*_sts_bias*", "STS bias", bootstrap("templates")),
        interval_of("*_embedding_bias*", "embedding bias", REFITTED),
        interval_of("*_spread", "the spread", bootstrap("$target_plural")),
        interval_of("*_probe_accuracy", "probe accuracy", bootstrap("word families")),
    )


def removal_methods(removal: str, input_only: bool) -> tuple[str, ...]:
    return ERASURE, ERASED_IN_INPUT if input_only else ERASED_EVERYWHERE, REMOVAL_METHODS[removal]
