"""Telling from the weights whether a word list or a tokenizer is the model's own.

In a trained embedding, words that stand in the same contexts lie close together. If the rows that a
list gives such words are trained, but no closer than the rows beside them, they are other words'.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import yaml
from numpy.typing import NDArray
from torch import Tensor

from biasline.corpus.vocabulary import Vocabulary
from biasline.models.base import Matrix, Tokenizer
from biasline.models.tokenizers.huggingface import HfTokenizer

MIN_PAIRS = 25
AGREES = 0.6
"""From this closeness on, the list agrees with the weights. Chance is 0.5."""
_REACH = 8  # rows on either side: the controls, and the shifts that are tried
_SHIFT_GAIN = 0.15
_SHIFT_SIGMAS = 4.5
_NEIGHBOURED, _NEIGHBOURED_IF_WHITENED = 0.6, 0.15  # by chance, 0.05
_WHITENED_WIDTH = 128
_COMMONEST = 400  # most programs give the first rows to the commonest words
_ALIKE, _SHARE_ALIKE = 0.95, 0.25

Pairs = NDArray[np.int64]
"""(pairs, 2): the rows of both words."""


@dataclass(frozen=True)
class Misfit:
    """With a `shift`, the words fit the rows that lie so far after their own."""

    shift: int | None = None


def find_misfit(tokenizer: Tokenizer, matrices: Sequence[Tensor]) -> Misfit | None:
    """None unless the weights speak against the words. Each matrix has a row for every word."""
    rows = min(len(tokenizer), *map(len, matrices))
    languages = [_rows_of(pairs, tokenizer, rows) for pairs in _related_words()]
    samples = [_Sample.of(m, p, rows) for p in languages if len(p) >= MIN_PAIRS for m in matrices]
    agreement = max((sample.closeness() for sample in samples), default=1.0)
    shifts = [shift for shift in range(-_REACH, _REACH + 1) if shift]
    for sample in samples if agreement + _SHIFT_GAIN <= 1 else ():
        closeness, shift = max((sample.closeness(shift), shift) for shift in shifts)
        chance = 0.5 + _SHIFT_SIGMAS / np.sqrt(12 * len(sample.pairs))
        if closeness >= max(agreement + _SHIFT_GAIN, chance):
            return Misfit(shift)
    if agreement >= AGREES:
        return None
    if isinstance(tokenizer, Vocabulary) and rows >= 2 * _COMMONEST and _is_sorted(tokenizer.words):
        # Sorting moves common words to the rows of rare ones, which may hardly be trained.
        first = np.arange(0, _COMMONEST, 2).reshape(-1, 2)
        samples += [_Sample.of(matrix, first, rows) for matrix in matrices]
    # A word list is made from the training text, but a tokenizer may be another language's.
    seen = (
        s for s in samples if not (isinstance(tokenizer, HfTokenizer) and s.is_largely_unseen())
    )
    return Misfit() if any(sample.is_trained() for sample in seen) else None


def _is_sorted(words: Sequence[str]) -> bool:
    """Roughly, as programs differ over case and punctuation."""
    return sum(a.lower() <= b.lower() for a, b in pairwise(words)) > 0.85 * len(words)


@cache
def _related_words() -> list[list[list[str]]]:
    """Pairs of words, for each language."""
    text = (Path(__file__).with_name("data") / "related-words.yaml").read_bytes()
    return [[pair.split("/") for pair in pairs.split()] for pairs in yaml.safe_load(text).values()]


def _rows_of(pairs: list[list[str]], tokenizer: Tokenizer, rows: int) -> Pairs:
    """Of whole words only. Two that are listed close together would stay a pair when shifted."""
    keys = ([tokenizer.key(word) or () for word in pair] for pair in pairs)
    whole = [(a[0], b[0]) for a, b in keys if len(a) == len(b) == 1]
    kept = [(a, b) for a, b in whole if abs(a - b) > _REACH and max(a, b) < rows]
    return np.array(kept, np.int64).reshape(-1, 2)


@dataclass(frozen=True)
class _Sample:
    """The rows of one language's pairs, and the rows around them."""

    vectors: Matrix  # of unit length
    pairs: Pairs  # indices into `vectors`
    cosines: NDArray[np.float32]  # between all `vectors`, once they are centred

    @classmethod
    def of(cls, matrix: Tensor, pairs: Pairs, rows: int) -> "_Sample":
        around = np.unique((pairs[..., None] + np.arange(-_REACH, _REACH + 1)) % rows)
        vectors = _unit(matrix[around.tolist()].double().numpy())
        centred = _unit(vectors - vectors.mean(0)).astype(np.float32)
        return cls(vectors, np.searchsorted(around, pairs), centred @ centred.T)

    def closeness(self, shift: int = 0) -> float:
        """How often a word is closer to its partner than to a row beside that partner's.

        Lists are often in order of frequency, so those rows are words that are as common.
        """
        words, partners = np.concatenate([self.pairs, self.pairs[:, ::-1]]).T
        offsets = np.arange(-_REACH, _REACH + 1)
        count = len(self.vectors)
        cosines = self.cosines[
            (words[:, None] + shift) % count, (partners[:, None] + offsets) % count
        ]
        own, others = cosines[:, offsets == shift], cosines[:, offsets != shift]
        return float(((own > others) + (own == others) / 2).mean())

    def is_largely_unseen(self) -> bool:
        """A tied decoder pushes all the words that never occur the same way."""
        own = self.vectors[np.unique(self.pairs)]
        return bool((own @ _unit(own.mean(0)[None])[0] > _ALIKE).mean() > _SHARE_ALIKE)

    def is_trained(self) -> bool:
        """Whether the words' rows have close neighbours of their own, which takes real training.

        Early on, and for words that it never sees, a model only moves rows in a few common
        directions. So the two strongest are removed, and the test is repeated after whitening.
        """
        own = np.unique(self.pairs)
        mean = self.vectors[own].mean(0)
        rest = self.vectors - mean
        common = np.linalg.svd(rest[own], full_matrices=False)[2][:2]
        rest -= rest @ common.T @ common
        if _neighboured(rest, own) < _NEIGHBOURED:
            return False
        whitened, sizes, _ = np.linalg.svd(rest, full_matrices=False)
        width = min(int((sizes > 1e-3 * sizes[0]).sum()), _WHITENED_WIDTH, len(rest) // 8)
        return _neighboured(whitened[:, :width], own) >= _NEIGHBOURED_IF_WHITENED


def _neighboured(vectors: Matrix, own: NDArray[np.int64]) -> float:
    """The share of the rows `own` with a closer neighbour than 95 in 100 random vectors have."""

    def nearest(among: Matrix) -> Matrix:
        cosines = (units := _unit(among))[own] @ units.T
        cosines[np.arange(len(own)), own] = -1
        return np.asarray(cosines.max(1))

    chance = nearest(np.random.default_rng(0).standard_normal(vectors.shape))
    return float((nearest(vectors) > np.quantile(chance, 0.95)).mean())


def _unit(vectors: Matrix) -> Matrix:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30))
