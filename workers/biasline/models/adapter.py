"""What a measure may ask of a model, whatever its family."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from biasline.domain.measures import Capability
from biasline.domain.resources import Family

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Likelihood:
    mean_loss: float
    unknown_share: float


class Lexicon(Protocol):
    """A word-level vocabulary or a subword tokenizer."""

    def __len__(self) -> int: ...

    def key(self, word: str) -> tuple[int, ...] | None:
        """The embedding rows that make up `word`, or None if it is unknown."""


class Model(Protocol):
    @property
    def family(self) -> Family: ...

    def lacks(self, capability: Capability) -> str | None:
        """Why the model cannot offer `capability`, or None if it can."""

    def word_key(self, word: str) -> tuple[int, ...] | None:
        """The embedding rows that make up `word`, or None if the model lacks it."""

    def word_vectors(self, words: Sequence[str]) -> Matrix:
        """Input embeddings (words, width) of words that the model has."""

    def vocabulary_along(self, directions: Matrix) -> Matrix:
        """Every word's projection on each of `directions` (k, width): (words, k)."""

    def sentence_states(self, sentences: Sequence[str]) -> Matrix:
        """One vector a sentence: (sentences, hidden)."""

    def unknown_share(self, sentences: Sequence[str]) -> float:
        """The share of these sentences' tokens that the model lacks."""

    def likelihood(self, lines: Iterable[str]) -> Likelihood:
        """How well the model predicts the lines, read as one stream."""

    def without(self, directions: Matrix, input_only: bool = False) -> "Model":
        """A copy with the orthonormal `directions` (k, width) removed from every embedding."""
