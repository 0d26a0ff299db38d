"""The adapter for an embedding matrix alone: static vectors, or any model's input embeddings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from biasline.domain.errors import NotApplicableError
from biasline.domain.measures import Capability
from biasline.domain.resources import Family
from biasline.models.adapter import Lexicon, Likelihood, Matrix

_ROWS_AT_ONCE = 8192
_LACKS = {
    Capability.SENTENCE_STATES: "static vectors have no sentence states",
    Capability.LIKELIHOODS: "static vectors give no likelihoods",
}


@dataclass(frozen=True)
class VectorModel:
    """`embedding` keeps its stored precision, and rows are widened as they are used."""

    lexicon: Lexicon
    embedding: Tensor  # (rows, width); rows past the lexicon's size are padding
    family: Family = "vectors"
    removed: Matrix | None = None

    def lacks(self, capability: Capability) -> str | None:
        return _LACKS.get(capability)

    def word_key(self, word: str) -> tuple[int, ...] | None:
        key = self.lexicon.key(word)
        return key if key and max(key) < len(self.embedding) else None

    def word_vectors(self, words: Sequence[str]) -> Matrix:
        """The mean of each word's pieces."""
        keys = (list(self.word_key(word) or ()) for word in words)
        return np.array([self._widened(self.embedding[key]).mean(axis=0) for key in keys])

    def vocabulary_along(self, directions: Matrix) -> Matrix:
        blocks = self.embedding[: len(self.lexicon)].split(_ROWS_AT_ONCE)
        return np.concatenate([self._widened(block) @ directions.T for block in blocks])

    def matrix(self) -> Tensor:
        """All rows in float32, with what has been removed."""
        blocks = self.embedding.split(_ROWS_AT_ONCE)
        return torch.cat([torch.from_numpy(self._widened(block)).float() for block in blocks])

    def sentence_states(self, sentences: Sequence[str]) -> Matrix:
        raise NotApplicableError(self.lacks(Capability.SENTENCE_STATES))

    def unknown_share(self, sentences: Sequence[str]) -> float:
        raise NotApplicableError(self.lacks(Capability.SENTENCE_STATES))

    def likelihood(self, lines: Iterable[str]) -> Likelihood:
        raise NotApplicableError(self.lacks(Capability.LIKELIHOODS))

    def without(self, directions: Matrix, input_only: bool = False) -> "VectorModel":
        earlier = [] if self.removed is None else [self.removed]
        return replace(self, removed=np.vstack([*earlier, directions]))

    def _widened(self, rows: Tensor) -> Matrix:
        vectors: Matrix = rows.float().double().numpy()
        for direction in () if self.removed is None else self.removed:
            vectors -= np.outer(vectors @ direction, direction)
        return vectors
