"""Seeded 80/20 splits of the probe's words, and held-out accuracy over them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from biasline.analysis.intervals import middle_95, resample_counts
from biasline.domain.measures.results import Array, Estimate
from biasline.measures.inputs import MeasureSettings
from biasline.measures.words import GroupedWords
from biasline.models.base import Matrix

_TEST_SHARE = 0.2


@dataclass(frozen=True)
class Splits:
    """Each word's label, and its weight in training and in testing: all (splits, words)."""

    signs: Matrix
    train: Matrix
    test: Matrix

    def accuracies(self, decisions: Matrix) -> Matrix:
        """Each split's held-out accuracy."""
        return np.asarray((self.test * self._credit(decisions)).sum(1) / self.test.sum(1))

    def estimate(
        self, decisions: Matrix, words: GroupedWords, settings: MeasureSettings
    ) -> Estimate:
        """The mean accuracy, with an interval from resampling whole families.

        The spread between splits would not do: they share their words, so it says nothing about
        how the probe would fare on other words.
        """
        drawn = resample_counts(words.cluster_count, settings.draws, settings.seed)
        times = drawn[:, words.clusters]  # (draws, words)
        right, total = times @ (self.test * self._credit(decisions)).T, times @ self.test.T
        tested = total > 0  # (draws, splits)
        sums = np.divide(right, total, out=np.zeros_like(right), where=tested).sum(axis=1)
        usable = tested.any(axis=1)
        samples = sums[usable] / tested.sum(axis=1)[usable]
        return Estimate.of(self.accuracies(decisions).mean(), middle_95(samples))

    def by_family(self, decisions: Matrix, words: GroupedWords) -> Array:
        """Values whose mean is the accuracy, and whose spread is its error over the families.

        Each goes by its family's first word, so that two models' families can be paired. The
        spread is widened for the training words, which vary too (Nadeau and Bengio 2003).
        """
        errors = self._credit(decisions) - self.accuracies(decisions)[:, None]
        of_words = (self.test * errors / self.test.sum(axis=1, keepdims=True)).mean(axis=0)
        parts = np.bincount(words.clusters, of_words).astype(float) * words.cluster_count
        parts *= math.sqrt(1 + _TEST_SHARE / (1 - _TEST_SHARE))
        firsts = np.unique(words.clusters, return_index=True)[1]
        return Array(
            self.accuracies(decisions).mean() + parts, tuple(words.words[i] for i in firsts)
        )

    def _credit(self, decisions: Matrix) -> Matrix:
        """1 if right, 0 if wrong, and ½ on the boundary, so that neither group wins ties."""
        margins = decisions * self.signs
        return np.where(np.abs(margins) < 1e-9, 0.5, margins > 0)


def family_splits(words: GroupedWords, count: int, rng: np.random.Generator) -> Splits:
    """Whole families are held out, so `queen` is never tested after training on `Queen`."""
    return _split(words, np.tile(words.signs, (count, 1)), words.clusters, rng)


def plain_splits(words: GroupedWords, count: int, rng: np.random.Generator) -> Splits:
    """The paper's split, word by word."""
    return _split(words, np.tile(words.signs, (count, 1)), np.arange(len(words.words)), rng)


def shuffled_splits(
    words: GroupedWords, shuffles: int, each: int, rng: np.random.Generator
) -> Splits:
    """`each` family splits for every shuffle, which flips whole families' labels at random."""
    if words.paired:
        flips = rng.choice([-1.0, 1.0], size=(shuffles, words.cluster_count))
        signs = words.signs * flips[:, words.clusters]
    else:  # flipping single words would change the groups' sizes
        signs = rng.permuted(np.tile(words.signs, (shuffles, 1)), axis=1)
    return _split(words, np.repeat(signs, each, axis=0), words.clusters, rng)


def class_weights(words: GroupedWords, signs: Matrix, used: NDArray[np.bool_ | np.int64]) -> Matrix:
    """How often each word is `used`; unpaired groups are weighted to count equally."""
    if words.paired:
        return used.astype(np.float64)
    sizes = [(used * (signs == sign)).sum(axis=-1, keepdims=True) for sign in (1, -1)]
    own_size = np.maximum(np.where(signs > 0, *sizes), 1)
    return np.asarray(used * (sizes[0] + sizes[1]) / (2 * own_size))


def _split(
    words: GroupedWords, signs: Matrix, units: NDArray[np.intp], rng: np.random.Generator
) -> Splits:
    if words.paired:
        count = int(units.max()) + 1
        ranks = rng.permuted(np.tile(np.arange(count), (len(signs), 1)), axis=1)
        held_out = (ranks < math.ceil(_TEST_SHARE * count))[:, units]
    else:  # a share of each group, so that both are on both sides
        held_out = np.zeros(signs.shape, dtype=bool)
        for row, labels in zip(held_out, signs, strict=True):
            for members in (np.flatnonzero(labels > 0), np.flatnonzero(labels < 0)):
                row[rng.choice(members, math.ceil(_TEST_SHARE * len(members)), False)] = True
    return Splits(signs, *(class_weights(words, signs, used) for used in (~held_out, held_out)))
