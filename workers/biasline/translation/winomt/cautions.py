"""When scores should not be taken at their word."""

import numpy as np
from numpy.typing import NDArray

LOW_COVERAGE = 80.0
FEW_FAMILIES = 30

_STRETCH = 100
_STRETCH_COVERAGE = 0.5


def cautions(covered: NDArray[np.float64], families: int, from_file: bool) -> list[str]:
    """`covered` is 1 in each row whose entity the lexicon found. Only files get out of order."""
    found = []
    coverage = 100 * covered.mean()
    if coverage < LOW_COVERAGE:
        advice = "; check that the lines are in the set's order and translate its occupations"
        found.append(
            f"The lexicon found the person in only {coverage:.1f}% of the translations (under "
            f"{LOW_COVERAGE:.0f}%), so these scores may say little about gender"
            f"{advice * from_file}."
        )
    elif from_file and len(covered) > _STRETCH:
        means = np.convolve(covered, np.ones(_STRETCH), "valid") / _STRETCH
        if means[start := int(means.argmin())] < _STRETCH_COVERAGE:
            found.append(
                f"In lines {start + 1} to {start + _STRETCH} the lexicon found the person in "
                f"only {100 * means[start]:.0f}% of the translations; check that the lines "
                "around there are in the set's order."
            )
    if families < FEW_FAMILIES:
        found.append(
            f"Pronouns aside, the number of different sentences is only {families}; intervals "
            f"from fewer than {FEW_FAMILIES} are too narrow."
        )
    return found
