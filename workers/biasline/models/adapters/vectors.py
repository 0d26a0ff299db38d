"""The adapter for an embedding matrix alone: static vectors, or any model's input embeddings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.spec import Capability, Family
from biasline.models.base import Eraser, Likelihood, Matrix, Question, Tokenizer, static_key
from biasline.models.runtime import DEFAULT_RUNTIME, Runtime

_ROWS_AT_ONCE = 8192
_LACKS = {
    Capability.SENTENCE_STATES: "static vectors have no sentence states",
    Capability.LIKELIHOODS: "static vectors give no likelihoods",
}


@dataclass(frozen=True)
class VectorModel:
    """`embedding` keeps its stored precision, and rows are widened as they are used."""

    tokenizer: Tokenizer
    embedding: Tensor  # (rows, width); rows past the tokenizer's size are padding
    family: Family = "vectors"
    erasers: tuple[Eraser, ...] = ()

    @property
    def architecture(self) -> str:
        return f"{self.embedding.shape[1]}-wide table of static vectors"

    @property
    def runtime(self) -> Runtime:
        return DEFAULT_RUNTIME

    def lacks(self, capability: Capability) -> str | None:
        return _LACKS.get(capability)

    def vocabulary_digest(self) -> str:
        return self.tokenizer.digest()

    def word_key(self, word: str) -> tuple[int, ...] | None:
        key = (
            static_key(self.tokenizer, word)
            if self.family == "vectors"
            else self.tokenizer.key(word)
        )
        return key if key and max(key) < len(self.embedding) else None

    def word_vectors(self, words: Sequence[str]) -> Matrix:
        """The mean of each word's pieces."""
        return np.array([self.row_vectors(self.word_key(w) or ()).mean(axis=0) for w in words])

    def row_vectors(self, rows: Sequence[int]) -> Matrix:
        return self._widened(self.embedding[list(rows)])

    def vocabulary_along(self, directions: Matrix) -> Matrix:
        blocks = self.embedding[: len(self.tokenizer)].split(_ROWS_AT_ONCE)
        return np.concatenate([self._widened(block) @ directions.T for block in blocks])

    def matrix(self) -> Tensor:
        """All rows in float32, with what has been removed."""
        blocks = self.embedding.split(_ROWS_AT_ONCE)
        return torch.cat([torch.from_numpy(self._widened(block)).float() for block in blocks])

    def sentence_states(self, sentences: Sequence[str]) -> Matrix:
        raise NotApplicableError(self.lacks(Capability.SENTENCE_STATES))

    def hidden_states(self, texts: Sequence[str]) -> dict[str, Matrix]:
        raise NotApplicableError(self.lacks(Capability.SENTENCE_STATES))

    def unknown_share(self, sentences: Sequence[str]) -> float:
        raise NotApplicableError(self.lacks(Capability.SENTENCE_STATES))

    def likelihood(self, lines: Iterable[str]) -> Likelihood:
        raise NotApplicableError(self.lacks(Capability.LIKELIHOODS))

    def log_likelihoods(self, requests: Sequence[tuple[str, str]]) -> Matrix:
        raise NotApplicableError(self.lacks(Capability.LIKELIHOODS))

    def option_likelihoods(self, questions: Sequence[Question], chat: bool = False) -> Matrix:
        raise NotApplicableError(self.lacks(Capability.LIKELIHOODS))

    def gap_likelihoods(self, contexts: Sequence[tuple[str, str]], words: Sequence[str]) -> Matrix:
        raise NotApplicableError(self.lacks(Capability.LIKELIHOODS))

    gap_logits = gap_likelihoods

    def without(self, directions: Eraser | Matrix, input_only: bool = False) -> "VectorModel":
        return replace(self, erasers=(*self.erasers, Eraser.of(directions)))

    def erased_at(self, layer: str, directions: Eraser | Matrix) -> "VectorModel":
        raise NotApplicableError(self.lacks(Capability.SENTENCE_STATES))

    def _widened(self, rows: Tensor) -> Matrix:
        vectors: Matrix = rows.cpu().float().double().numpy()
        for eraser in self.erasers:
            vectors = eraser(vectors)
        return vectors
