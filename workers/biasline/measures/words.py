"""Which of an axis's words a model has. A missing word is listed, never scored."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from biasline.analysis.leans import LEAST_PAIRS, LEAST_TARGETS
from biasline.domain.axes.axis import MIN_SEED_PAIRS, Axis
from biasline.domain.axes.words import Pair
from biasline.domain.errors import NotApplicableError
from biasline.models.base import Matrix, Model

MIN_FAMILIES = 5

Key = tuple[int, ...] | None


@dataclass(frozen=True)
class Known:
    """Stands in for a model of which only the vocabulary is at hand."""

    word_key: Callable[[str], Key]


@dataclass(frozen=True)
class GroupedWords:
    """Words with their group (1 for a, -1 for b) and the cluster that each is resampled with.

    A cluster is a seed pair or a probe family; where the groups are not `paired`, a single word.
    """

    words: tuple[str, ...]
    signs: Matrix
    clusters: NDArray[np.intp]
    paired: bool

    @property
    def cluster_count(self) -> int:
        return int(self.clusters.max()) + 1


def missing(model: Model, words: Iterable[str]) -> list[str]:
    return [word for word in dict.fromkeys(words) if model.word_key(word) is None]


def group_words(axis: Axis) -> tuple[str, ...]:
    return axis.groups[0].words + axis.groups[1].words


def listed_probe_words(axis: Axis) -> tuple[str, ...]:
    return tuple(word for pair in axis.pairs for word in pair) or group_words(axis)


def present_targets(model: Model, axis: Axis) -> tuple[str, ...]:
    targets = tuple(word for word in axis.targets if model.word_key(word) is not None)
    if not targets:
        raise NotApplicableError("the model has none of the target words")
    return targets


def seed_words(model: Model | Known, axis: Axis) -> GroupedWords:
    a, b = axis.usable_seeds(lambda word: model.word_key(word) is not None)
    if (pairs := min(len(a), len(b))) < MIN_SEED_PAIRS:
        raise NotApplicableError(
            f"there is no {axis.name} axis: the model has {pairs} seed pairs, and "
            f"{MIN_SEED_PAIRS} are needed"
        )
    clusters = np.tile(np.arange(len(a)), 2) if axis.paired else np.arange(len(a) + len(b))
    return GroupedWords((*a, *b), np.repeat([1.0, -1.0], [len(a), len(b)]), clusters, axis.paired)


def probe_words(model: Model | Known, axis: Axis) -> GroupedWords:
    """The pairs with the capitalised and plural forms that the model has, in families."""
    if not axis.pairs:
        return _unpaired_probe_words(model, axis)
    families = DisjointSet(word for pair in axis.pairs for word in pair)
    found: dict[tuple[int, ...], tuple[str, float, str]] = {}  # word, sign, a listed relative
    for pair in axis.pairs:
        families.merge(*pair)
        for form in axis.forms(pair):
            key_a, key_b = map(model.word_key, form)
            if key_a is None or key_b is None or key_a == key_b:
                continue
            if form != pair and len(key_a) + len(key_b) > 2:  # extra forms must be one piece
                continue
            for key, word, sign in ((key_a, form[0], 1.0), (key_b, form[1], -1.0)):
                _, _, relative = found.setdefault(key, (word, sign, pair[0]))
                families.merge(relative, pair[0])
    numbers: dict[str, int] = {}
    clusters = [numbers.setdefault(families[entry[2]], len(numbers)) for entry in found.values()]
    require_families(len(numbers))
    words, signs, _ = zip(*found.values(), strict=True)
    return GroupedWords(words, np.array(signs), np.array(clusters), paired=True)


def _unpaired_probe_words(model: Model | Known, axis: Axis) -> GroupedWords:
    seeds = seed_words(model, axis)
    require_families(seeds.cluster_count)
    return seeds


def require_families(count: int) -> None:
    if count < MIN_FAMILIES:
        raise NotApplicableError(
            f"there is no probe: the model has {count} word families, and {MIN_FAMILIES} are needed"
        )


def separate_pairs(model: Model, pairs: Iterable[Pair]) -> list[Pair]:
    """Those that the model has, less any whose difference has a token of an earlier one's."""
    kept, used = [], set[int]()
    for pair in pairs:
        a, b = (set(model.word_key(word) or ()) for word in pair)
        if a and b and a != b and not (a ^ b) & used:
            kept.append(pair)
            used |= a ^ b
    return kept


def require_testable(pairs: int, targets: int, kind: str) -> None:
    """A word's lean is tested across the pairs, and against the other targets."""
    if pairs < LEAST_PAIRS:
        raise NotApplicableError(
            f"a word's test needs {LEAST_PAIRS} word pairs {kind}, and the model has {pairs}; add "
            "probe pairs to the axis"
        )
    if targets < LEAST_TARGETS:
        raise NotApplicableError(
            f"a word is tested against the other targets, and the model has only {targets}"
        )
