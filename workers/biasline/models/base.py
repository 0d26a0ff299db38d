"""What a measure may ask of a model, whatever its family."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from biasline.domain.measures.spec import Capability
from biasline.domain.studies.study import Family

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Likelihood:
    mean_loss: float
    unknown_share: float


@dataclass(frozen=True)
class StartTokens:
    """What a causal model reads before a sentence, and before a perplexity's window; or ""."""

    sentence: str
    window: str


@dataclass(frozen=True)
class Eraser:
    """x − (x − centre) · rightᵀ · left, where both matrices are (k, width)."""

    left: Matrix
    right: Matrix
    centre: Matrix | float = 0.0

    @classmethod
    def of(cls, removed: "Eraser | Matrix") -> "Eraser":
        """Orthonormal directions (k, width) give the projection onto their null space."""
        return removed if isinstance(removed, Eraser) else cls(removed, removed)

    def __len__(self) -> int:
        return len(self.left)

    def __call__(self, vectors: Matrix) -> Matrix:
        return np.asarray(vectors - (vectors - self.centre) @ self.right.T @ self.left)

    def first(self, k: int) -> "Eraser":
        return Eraser(self.left[:k], self.right[:k], self.centre)


class Tokenizer(Protocol):
    """A word-level vocabulary or a subword tokenizer."""

    def __len__(self) -> int: ...

    def digest(self) -> str: ...

    def key(self, word: str) -> tuple[int, ...] | None:
        """The embedding rows that make up `word`, or None if it is unknown."""


class Model(Protocol):
    @property
    def family(self) -> Family: ...

    def lacks(self, capability: Capability) -> str | None:
        """Why the model cannot offer `capability`, or None if it can."""

    def vocabulary_digest(self) -> str: ...

    def word_key(self, word: str) -> tuple[int, ...] | None:
        """The embedding rows that make up `word`, or None if the model lacks it."""

    def word_vectors(self, words: Sequence[str]) -> Matrix:
        """Input embeddings (words, width) of words that the model has."""

    def vocabulary_along(self, directions: Matrix) -> Matrix:
        """Every word's projection on each of `directions` (k, width): (words, k)."""

    def row_vectors(self, rows: Sequence[int]) -> Matrix:
        """Input embeddings by their rows."""

    def sentence_states(self, sentences: Sequence[str]) -> Matrix:
        """One vector a sentence: (sentences, hidden)."""

    def unknown_share(self, sentences: Sequence[str]) -> float:
        """The share of these sentences' tokens that the model lacks."""

    def likelihood(self, lines: Iterable[str]) -> Likelihood:
        """How well the model predicts the lines, read as one stream."""

    def gap_likelihoods(self, contexts: Sequence[tuple[str, str]], word: str) -> Matrix:
        """The log-probability of `word` between each pair of texts: (contexts,).

        Only a masked model sees the second text.
        """

    def without(self, directions: Eraser | Matrix, input_only: bool = False) -> "Model":
        """A copy with an eraser, or the removal of orthonormal rows, applied to every embedding."""


@runtime_checkable
class _Started(Protocol):
    @property
    def start_tokens(self) -> StartTokens: ...


def start_tokens(model: Model) -> StartTokens | None:
    """Only a causal Transformer has any."""
    return model.start_tokens if model.family == "causal" and isinstance(model, _Started) else None


def static_key(lexicon: Tokenizer, word: str) -> tuple[int, ...] | None:
    """Static vectors may have a row of its own for a phrase, like word2vec's `ice_cream`."""
    return lexicon.key(word.replace(" ", "_")) or lexicon.key(word)
