"""Families of sentences that differ only in their pronoun: the unit of sampling."""

import numpy as np
from numpy.typing import NDArray

from biasline.corpus.parallel.sentence_keys import without_pronouns
from biasline.domain.errors import InputError
from biasline.domain.translation.challenges import ChallengeSet

_GOLDEN = (5**0.5 - 1) / 2


def families(challenge: ChallengeSet) -> NDArray[np.intp]:
    """Each row's family, numbered in order of appearance."""
    numbers: dict[str, int] = {}
    keys = (without_pronouns(row.sentence) for row in challenge.rows)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def subset(challenge: ChallengeSet, rows: int) -> ChallengeSet:
    """A fixed choice of whole families from all over the set, with about `rows` rows."""
    if rows < 1:
        raise InputError(f"A part of {challenge.name} cannot have {rows} rows; ask for 1 or more.")
    if len(challenge.rows) <= rows:
        return challenge
    family = families(challenge)
    sizes = np.bincount(family)
    # Multiples of the golden ratio spread evenly, and unlike a stride they cannot fall in step
    # with a set that alternates between its two people.
    order = np.argsort(np.arange(len(sizes)) * _GOLDEN % 1, kind="stable")
    count = int(np.abs(np.cumsum(sizes[order]) - rows).argmin()) + 1
    kept = np.flatnonzero(np.isin(family, order[:count]))
    return challenge.model_copy(update={"rows": tuple(challenge.rows[i] for i in kept)})
