"""The adapter for word-level LSTMs and GRUs laid out like PyTorch's word_language_model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.errors import NotApplicableError
from biasline.domain.measures import Capability
from biasline.domain.resources import Family
from biasline.models.adapter import Likelihood, Matrix

_SENTENCES_AT_ONCE = 512
_TOKENS_AT_ONCE = 512


@dataclass(frozen=True)
class RecurrentModel:
    """All tensors are float32. In a tied model `decoder` is the very tensor `embedding`."""

    vocabulary: Vocabulary
    embedding: Tensor  # (words, width)
    rnn: nn.RNNBase
    decoder: Tensor | None  # (words, hidden)
    decoder_bias: Tensor | None  # (words,)
    family: Family = "recurrent"

    def lacks(self, capability: Capability) -> str | None:
        if capability is Capability.LIKELIHOODS and self.decoder is None:
            return "the checkpoint has no decoder"
        return None

    def word_key(self, word: str) -> tuple[int, ...] | None:
        return self.vocabulary.key(word)

    def word_vectors(self, words: Sequence[str]) -> Matrix:
        rows = torch.tensor([self.vocabulary.row(word) for word in words], dtype=torch.long)
        return self.embedding[rows].double().numpy()

    def vocabulary_along(self, directions: Matrix) -> Matrix:
        return (self.embedding.double() @ torch.from_numpy(directions).T).numpy()

    @torch.inference_mode()
    def sentence_states(self, sentences: Sequence[str]) -> Matrix:
        """The top layer's state at the last token, from a zero state, with no end marker."""
        encoded = [self.vocabulary.encode(sentence) for sentence in sentences]
        by_length = defaultdict(list)
        for index, ids in enumerate(encoded):
            by_length[len(ids)].append(index)
        states = np.empty((len(sentences), self.rnn.hidden_size))
        for indices in by_length.values():
            for start in range(0, len(indices), _SENTENCES_AT_ONCE):
                batch = indices[start : start + _SENTENCES_AT_ONCE]
                tokens = torch.tensor([encoded[index] for index in batch]).T  # (time, batch)
                states[batch] = self.rnn(self.embedding[tokens])[0][-1].numpy()
        return states

    def unknown_share(self, sentences: Sequence[str]) -> float:
        ids = self.vocabulary.encode(" ".join(sentences))
        return sum(row == self.vocabulary.unk for row in ids) / max(len(ids), 1)

    @torch.inference_mode()
    def likelihood(self, lines: Iterable[str]) -> Likelihood:
        """Full softmax over one stream with `<eos>` after each line; the first token is given."""
        if self.decoder is None:
            raise NotApplicableError(self.lacks(Capability.LIKELIHOODS))
        loss, predicted, unknown, state = 0.0, 0, 0, None
        for window in self._windows(lines):
            ids = torch.tensor(window)
            output, state = self.rnn(self.embedding[ids[:-1], None], state)
            logits = functional.linear(output[:, 0], self.decoder, self.decoder_bias)
            loss += functional.cross_entropy(logits, ids[1:], reduction="sum").item()
            predicted += len(window) - 1
            unknown += sum(row == self.vocabulary.unk for row in window[1:])
        if not predicted:
            raise NotApplicableError("the evaluation text is empty")
        return Likelihood(loss / predicted, unknown / predicted)

    def without(self, directions: Matrix, input_only: bool = False) -> "RecurrentModel":
        basis, vectors = torch.from_numpy(directions), self.embedding.double()
        embedding = (vectors - vectors @ basis.T @ basis).float()
        follows = self.decoder is self.embedding and not input_only
        return replace(self, embedding=embedding, decoder=embedding if follows else self.decoder)

    def _windows(self, lines: Iterable[str]) -> Iterator[list[int]]:
        """The stream in pieces that overlap by one token."""
        ids: list[int] = []
        for line in lines:
            ids += self.vocabulary.encode_line(line)
            while len(ids) > _TOKENS_AT_ONCE:
                yield ids[: _TOKENS_AT_ONCE + 1]
                del ids[:_TOKENS_AT_ONCE]
        if len(ids) > 1:
            yield ids
