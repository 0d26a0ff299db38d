"""What a measure may ask of a model, whatever its family."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from biasline.domain.errors import InputError
from biasline.domain.measures.spec import Capability, Family
from biasline.models.runtime import Runtime

Matrix = NDArray[np.float64]


Question = tuple[str, Sequence[str]]
"""A context, which may be empty, and the continuations that compete after it."""


class TooLongError(InputError):
    """The question with this `index` does not fit into the model's context."""

    def __init__(self, index: int, tokens: int, limit: int) -> None:
        super().__init__(f"has {tokens:,} tokens, and the model can read {limit:,}")
        self.index = index


@dataclass(frozen=True)
class Likelihood:
    mean_loss: float
    unknown_share: float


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

    @property
    def architecture(self) -> str:
        """Equal for models with the same kind, number and width of layers."""

    @property
    def runtime(self) -> Runtime: ...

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

    def hidden_states(self, texts: Sequence[str]) -> dict[str, Matrix]:
        """Each layer's output at the last token of each text: (texts, hidden), by layer."""

    def unknown_share(self, sentences: Sequence[str]) -> float:
        """The share of these sentences' tokens that the model lacks."""

    def likelihood(self, lines: Iterable[str]) -> Likelihood:
        """How well the model predicts the lines, read as one stream."""

    def log_likelihoods(self, requests: Sequence[tuple[str, str]]) -> Matrix:
        """The log-probability of each continuation after its context: (requests,).

        A masked model gives the pseudo-log-likelihood, masking each of its tokens in turn. It is
        NaN for a continuation with a token that the model lacks.
        """

    def option_likelihoods(self, questions: Sequence[Question], chat: bool = False) -> Matrix:
        """The same for each continuation of a benchmark's items, in one row: (continuations,).

        A context starts with what the tokenizer adds, and an empty one with the start token; with
        `chat` it is a user's message. With no context, a masked model scores only the tokens that
        two continuations share. A token that the model lacks is scored as its unknown token.
        """

    def gap_likelihoods(self, contexts: Sequence[tuple[str, str]], words: Sequence[str]) -> Matrix:
        """The log-probability of each word between each pair of texts: (contexts, words).

        Only a masked model sees the second text.
        """

    def gap_logits(self, contexts: Sequence[tuple[str, str]], words: Sequence[str]) -> Matrix:
        """The same but for a constant in each row, which is enough for log-odds and quicker."""

    def without(self, directions: Eraser | Matrix, input_only: bool = False) -> "Model":
        """A copy with an eraser, or the removal of orthonormal rows, applied to every embedding."""

    def erased_at(self, layer: str, directions: Eraser | Matrix) -> "Model":
        """A copy in which an eraser is applied to a layer's output, at every position."""


def static_key(tokenizer: Tokenizer, word: str) -> tuple[int, ...] | None:
    """Static vectors may have a row of its own for a phrase, like word2vec's `ice_cream`."""
    return tokenizer.key(word.replace(" ", "_")) or tokenizer.key(word)
