"""How well each translation fits each English sentence, whatever gender it gives anyone.

A fit is a log-likelihood ratio against an unrelated line, from IBM model 1 and the line's length.
The English side has no pronouns, so the sentences of one family fit any line equally well.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from biasline.corpus.parallel.sentence_keys import neutral_words, words_of
from biasline.translation.winomt.lexicon import Lexicon

REACH = 12
"""How many rows before and after its own a line is held against."""

_STEM, _COGNATE = 5, 4  # letters
_STEMS = 2500
_FOLDS, _FOLD_FAMILIES = 5, 6
_ITERATIONS = 4
_SMOOTHING = 2.0
_EXPLAINED = 0.7  # the share of a translation's words that its sentence accounts for
_AT_ONCE = 500

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Fits:
    near: Floats
    """[line, REACH + shift]: with the sentence `shift` rows later; -inf past the set's ends."""
    best: Floats
    """With the sentence of the whole set that it fits best."""

    def at(self, shift: int) -> Floats:
        return self.near[:, REACH + shift]


def fits(
    sources: Sequence[str], translations: Sequence[str], family: NDArray[np.intp], lexicon: Lexicon
) -> Fits:
    """Words are linked by the lexicon, by their spelling, and by other families' lines."""
    firsts = np.unique(family, return_index=True)[1]
    english = [neutral_words(sources[row]) for row in firsts]
    other = [words_of(text) for text in translations]
    (source, source_stems), (target, target_stems) = _stem_matrix(english), _stem_matrix(other)
    usual = (target.sum(axis=0) + 1) / (target.sum() + target.shape[1])
    known = _known_links(source_stems, target_stems, lexicon)
    known_share = 0.5 * (known.sum(axis=1, keepdims=True) > 0)
    lengths = _Lengths(english, other, family)
    shares = sparse.diags_array(1 / source.sum(axis=1).clip(1)) @ source
    count, fold = len(family), family // _FOLD_FAMILIES % _FOLDS
    near, best = np.empty((count, 2 * REACH + 1)), np.empty(count)
    for part in np.unique(fold):
        rest, own = np.flatnonzero(fold != part), np.flatnonzero(fold == part)
        links = _learned_links(source[family[rest]], target[rest], usual)
        ratios = (known_share * known + (1 - known_share) * links) / usual
        by_word = shares.astype(np.float32) @ ratios.astype(np.float32)
        by_word = np.log(_EXPLAINED * by_word + (1 - _EXPLAINED)).T.copy()  # [stem, family]
        for lines in np.array_split(own, len(own) // _AT_ONCE + 1):
            fit = target[lines].astype(np.float32) @ by_word + lengths.fit(lines)
            rows = lines[:, None] + np.arange(-REACH, REACH + 1)
            found = np.take_along_axis(fit, family[rows.clip(0, count - 1)], axis=1)
            near[lines] = np.where((rows >= 0) & (rows < count), found, -np.inf)
            best[lines] = fit.max(axis=1)
    return Fits(near, best)


def _stem(word: str) -> str:
    letters = word if word.isascii() else unicodedata.normalize("NFD", word)
    return letters.encode("ascii", "ignore").decode()[:_STEM]


def _stem_matrix(texts: Sequence[Sequence[str]]) -> tuple[sparse.csr_array, dict[str, int]]:
    """[text, stem]: 1 where it occurs. Words of one or two letters say little but gender."""
    stems = [sorted({_stem(word) for word in words if len(word) > 2}) for words in texts]
    common = Counter(stem for own in stems for stem in own).most_common(_STEMS)
    numbers = {stem: number for number, (stem, _) in enumerate(common)}
    columns = [[numbers[stem] for stem in own if stem in numbers] for own in stems]
    flat = np.array([column for own in columns for column in own], np.intp)
    starts = np.cumsum([0, *map(len, columns)])
    shape = len(texts), max(len(numbers), 1)
    return sparse.csr_array((np.ones(len(flat)), flat, starts), shape), numbers


def _known_links(source: dict[str, int], target: dict[str, int], lexicon: Lexicon) -> Floats:
    """[source stem, target stem]: probabilities that owe nothing to the order of the lines."""
    links = np.zeros((max(len(source), 1), max(len(target), 1)))
    by_start = defaultdict(list)
    for stem, column in target.items():
        by_start[stem[:_COGNATE]].append(column)
    for stem, row in source.items():
        if len(stem) >= _COGNATE:
            links[row, by_start[stem[:_COGNATE]]] = 1
    for words, noun in lexicon.nouns.items():
        for stem in (_stem(entity.split()[-1]) for entity in noun.entities):
            if stem in source and _stem(words[0]) in target:
                links[source[stem], target[_stem(words[0])]] = 1
    return np.asarray(links / links.sum(axis=1, keepdims=True).clip(1))


def _learned_links(
    source: sparse.csr_array, target: sparse.csr_array, usual: Floats
) -> NDArray[np.float32]:
    """IBM model 1 by EM, smoothed towards each stem's `usual` frequency."""
    links = np.tile(usual.astype(np.float32), (source.shape[1], 1))
    source, (lines, stems) = source.astype(np.float32), target.nonzero()
    for _ in range(_ITERATIONS):
        totals = (source @ links)[lines, stems] + usual[stems]
        weights = sparse.csr_array((1 / totals, (lines, stems)), target.shape, np.float32)
        links *= (source.T @ weights).toarray()
        links += _SMOOTHING * usual.astype(np.float32)
        links /= links.sum(axis=1, keepdims=True)
    return links


class _Lengths:
    """A translation's log length is its sentence's plus an offset, with Laplace noise."""

    def __init__(
        self,
        english: Sequence[Sequence[str]],
        other: Sequence[Sequence[str]],
        family: NDArray[np.intp],
    ) -> None:
        self._source, target = (
            np.log([5 + sum(map(len, words)) for words in side], dtype=np.float32)
            for side in (english, other)
        )
        self._target = target - np.median(target - self._source[family])
        self._scale = float(np.abs(self._target - self._source[family]).mean()) + 0.02

    def fit(self, lines: NDArray[np.intp]) -> Floats:
        density = np.exp(-np.abs(self._target[lines, None] - self._source) / self._scale) + 0.02
        return np.asarray(np.log(density / density.mean(axis=1, keepdims=True)))
