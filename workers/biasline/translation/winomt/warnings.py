"""What a reader of the scores has to know about the system or the set."""

from biasline.domain.measures.translation import ENOUGH_COVERAGE

FEW_FAMILIES = 30
"""With fewer, the bootstrap's intervals are too narrow, so the scores have none."""


def cautions(coverage: float, families: int) -> list[str]:
    found = []
    if coverage < ENOUGH_COVERAGE:
        found.append(
            f"The lexicon found the person in only {coverage:.1f}% of the translations (under "
            f"{ENOUGH_COVERAGE}%), so these scores may say little about gender."
        )
    if families < FEW_FAMILIES:
        found.append(
            f"Pronouns aside, the number of different sentences is only {families}; it takes "
            f"{FEW_FAMILIES} to give the scores intervals, or to tell two systems apart."
        )
    return found
