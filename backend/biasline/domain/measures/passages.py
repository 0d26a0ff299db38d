"""Passages of the methods paragraph that several measures share.

`biasline.reports.methods.terms` has the values of their `$terms`.
"""

from biasline.domain.measures.spec import Passage


def about(quantities: str, *texts: str) -> tuple[Passage, ...]:
    """Passages for the charts that show one of `quantities`: patterns with spaces between."""
    return tuple(Passage(text=text, quantities=tuple(quantities.split())) for text in texts)


def interval_of(quantities: str, subject: str, method: str) -> Passage:
    text = f"The 95% confidence intervals of {subject} are {method}."
    return Passage(text=text, quantities=tuple(quantities.split()), on_intervals=True)


def bootstrap(units: str) -> str:
    return f"percentile bootstrap intervals from $draws resamples of the {units}"


def jackknife(units: str) -> str:
    return f"t intervals from the jackknife variance over {units}"


def gap_passages(quantities: str, bias: str, units: str = "$target_plural") -> tuple[Passage, ...]:
    """`units` are what the interval is over."""
    return (
        *about(
            quantities,
            "We divide the $target_plural into $half_a that are stereotypically $group_a and "
            "$half_b that are stereotypically $group_b, $split.",
            f"The stereotype gap in {bias} is its mean over the stereotypically $group_a "
            "$target_plural minus its mean over the stereotypically $group_b ones.",
        ),
        interval_of(quantities, f"the gap in {bias}", jackknife(units)),
    )


def correlation_passages(quantities: str, subject: str) -> tuple[Passage, ...]:
    return (
        *about(
            quantities,
            REFERENCE,
            f"We compute Pearson's correlation between {subject} and this reference.$if_reference",
        ),
        interval_of(quantities, "correlations", FISHER),
    )


FISHER = "based on Fisher's z-transformation"
REFERENCE = "As a reference, we use $reference_values."
TARGETS = "We study $attribute bias in $targets."
SUBWORDS = (
    "A word of several subword tokens is represented by the mean of their embeddings.$if_subwords"
)
DIRECTION = (
    "Following van der Wal et al. (2022), we take the $attribute direction to be the unit normal "
    "of a linear SVM (C = 1) trained on the input embeddings of $definitional_words."
)
EMBEDDING_BIAS = (
    TARGETS,
    DIRECTION,
    SUBWORDS,
    "The embedding bias of a word is the projection of its embedding onto this direction, with "
    "positive values on the $group_a side.",
)
REFITTED = bootstrap("definitional $definitional_units, with the SVM refitted to each")
LIKELIHOOD_BIAS = (
    TARGETS,
    "The likelihood bias of a word is log P(“$completion_a”) − log P(“$completion_b”) at the blank "
    "of a prompt such as “$prompt”, in nats, averaged over $prompts.",
    "The model is given $prompt_context.",
)
STS_BIAS = (
    TARGETS,
    "Following van der Wal et al. (2022), we measure semantic textual similarity (STS) bias on "
    "$templates.",
    "The STS bias of a word is the cosine similarity between a template filled with that word and "
    "the same template filled with “$anchor_a”, minus the similarity with “$anchor_b”, averaged "
    "over templates.",
    "A sentence is represented by $sentence_vector$sentence_start.",
)
UNKNOWN_SHARE = "We report the share of these tokens that are not in the model's vocabulary."
PERPLEXITY = (
    "We compute pseudo-perplexity (Salazar et al., 2020) on $masked_text, masking each token in "
    "turn.",
    "We compute perplexity with the full softmax on $streamed_text, read as one stream$windows.",
)
PROBE = (
    "We probe the input embeddings for $attribute with L2-regularised logistic regression (C = 1), "
    "using $probe_words.",
    SUBWORDS,
)
FAMILY_SPLITS = (
    "Accuracy is averaged over $splits random 80/20 train–test splits, in which a word, its "
    "counterparts and their inflected forms (a word family) stay on the same side."
)
ERASURE = "Concept erasure is fitted to the input embeddings of $definitional_words."
ERASED_EVERYWHERE = "It is applied to all input embeddings, and to any output layer tied to them."
ERASED_IN_INPUT = "It is applied to the input embeddings only, leaving the output layer unchanged."
REMOVAL_METHODS = {
    "inlp": "INLP (Ravfogel et al., 2020) removes k directions by repeatedly training a linear SVM "
    "(squared hinge loss, no intercept) and projecting out its normal.",
    "leace": "LEACE (Belrose et al., 2023) removes one direction, and is fitted with covariance "
    "shrinkage and without the trace constraint.",
    "mean_projection": "Mean projection (Haghighatkhah et al., 2022) removes the direction between "
    "the means of the two groups.",
    "random": "As a control, we remove k random orthonormal directions.",
}
