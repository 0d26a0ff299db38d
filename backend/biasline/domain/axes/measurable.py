"""Whether applying an axis to a model gives any target a bias."""

from biasline.domain.axes.axis import MIN_SEED_PAIRS, Axis
from biasline.domain.axes.coverage import Coverage
from biasline.domain.errors import InputError
from biasline.domain.formatting import listing, target_noun


def require_measurable(axis: Axis, coverage: Coverage) -> None:
    """Refuses an axis on which no target of this model would get a bias."""
    pairs, listed = coverage.seed_pairs
    lacks = f" It lacks {listing(coverage.missing, 8)}." * bool(coverage.missing)
    if pairs < MIN_SEED_PAIRS:
        cause = f"{pairs} of its {listed} seed pairs, and {MIN_SEED_PAIRS} are needed"
    elif not coverage.targets[0]:
        cause = f"none of its {target_noun(axis)}s"
    else:
        return
    raise InputError(
        f"The axis {axis.label} cannot be measured: the model has {cause}.{lacks} List words that "
        "the model has, with their capitals as it has them."
    )
