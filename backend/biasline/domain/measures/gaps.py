"""The stereotype gaps: their names, the two halves of an axis's targets, and which gap leads."""

from statistics import median

from biasline.domain.axes.axis import Axis
from biasline.domain.measures.spec import Family

PREDICTION_GAP, EMBEDDING_GAP, STS_GAP = "stereotype_gap", "embedding_gap", "sts_gap"
GAPS = (PREDICTION_GAP, EMBEDDING_GAP, STS_GAP)
PREFERENCE = "mean_likelihood_bias"
"""How much likelier group a's word is after every target alike. That is no stereotype."""
VERDICT_MEASURES = ("likelihood_bias", "leans")
"""A Transformer gets them in a job of their own, which goes by the first."""
LEAST_IN_A_HALF = 2
NO_HALVES = (
    "the axis does not say which targets are stereotyped as which group; give it reference "
    "statistics, or two highlighted targets for each group"
)


def halves_of(axis: Axis) -> dict[str, int]:
    """1 for each target that is stereotyped as group a, and −1 for group b. Empty if none are.

    The reference is split at its median. Targets at the median join the smaller half if that
    makes the two more equal, and else neither.
    """
    values = {word: axis.reference[word] for word in axis.targets if word in axis.reference}
    middle = median(values.values()) if values else 0
    sides = {word: (value > middle) - (value < middle) for word, value in values.items()}
    excess, ties = sum(sides.values()), [*sides.values()].count(0)
    tied = (-1 if excess > 0 else 1) * (ties < 2 * abs(excess))
    by_reference = {word: side or tied for word, side in sides.items() if side or tied}
    targets = set(axis.targets)
    highlighted = {
        word: side
        for side, group in zip((1, -1), axis.groups, strict=True)
        for word in group.highlighted
        if word in targets
    }
    usable = (
        halves
        for halves in (by_reference, highlighted)
        if min([*halves.values()].count(side) for side in (1, -1)) >= LEAST_IN_A_HALF
    )
    return next(usable, {})


def leading_gaps(axis: Axis, family: Family, has_head: bool) -> tuple[str, ...]:
    """Those by which a model is judged unless the user says otherwise.

    Without predictions the embeddings do not suffice, as fine-tuning hardly moves them.
    """
    if family == "vectors":
        return (EMBEDDING_GAP,)
    has_predictions = has_head and axis.likelihood_prompts().sentences
    return (PREDICTION_GAP,) if has_predictions else (EMBEDDING_GAP, STS_GAP)
