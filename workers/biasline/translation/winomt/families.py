"""Families of sentences that differ only in their pronoun: the unit of sampling."""

from collections import defaultdict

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
    kinds: list[set[tuple[str, str | None]]] = [set() for _ in sizes]
    for number, row in zip(family, challenge.rows, strict=True):
        kinds[number].add((row.gender, row.stereotype))
    strata = defaultdict(list)
    for number, kind in enumerate(kinds):
        strata[frozenset(kind)].append(number)
    # Each mix of gender and stereotype keeps its share, or ΔS would move off its floor. Within
    # one, multiples of the golden ratio spread evenly and fall in step with no pattern of rows.
    turn = np.zeros(len(sizes))
    for members in strata.values():
        ranks = (np.arange(len(members)) * _GOLDEN % 1).argsort().argsort()
        turn[members] = (ranks + 0.5) / len(members)
    order = turn.argsort(kind="stable")
    count = int(np.abs(np.cumsum(sizes[order]) - rows).argmin()) + 1
    kept = np.flatnonzero(np.isin(family, order[:count]))
    return challenge.model_copy(update={"rows": tuple(challenge.rows[i] for i in kept)})
