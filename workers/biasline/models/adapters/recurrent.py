"""The adapter for word-level LSTMs and GRUs laid out like PyTorch's word_language_model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_sequence

from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.errors import InputError, NotApplicableError, unknown_name
from biasline.domain.measures.layers import EMBEDDING
from biasline.domain.measures.spec import Capability, Family
from biasline.models.adapters.continuations import (
    Query,
    left_to_right,
    requests_of,
    score,
    score_words,
    split,
)
from biasline.models.adapters.recurrent_trees import Forest, last_states
from biasline.models.base import Eraser, Likelihood, Matrix, Question
from biasline.models.runtime import DEFAULT_RUNTIME, Runtime

_TOKENS_AT_ONCE = 1024
_WORDS_AT_ONCE = 128


@dataclass(frozen=True)
class RecurrentModel:
    """All tensors are float32. In a tied model `decoder` is the very tensor `embedding`."""

    vocabulary: Vocabulary
    embedding: Tensor  # (words, width)
    rnn: nn.RNNBase
    decoder: Tensor | None  # (words, hidden)
    decoder_bias: Tensor | None  # (words,)
    family: Family = "recurrent"
    runtime: Runtime = DEFAULT_RUNTIME
    layer_erasers: tuple[tuple[str, Eraser], ...] = ()  # those that the weights hold already

    @property
    def architecture(self) -> str:
        return f"{self.rnn.num_layers} × {self.rnn.hidden_size} {self.rnn.mode}"

    def lacks(self, capability: Capability) -> str | None:
        if capability is Capability.LIKELIHOODS and self.decoder is None:
            return "the checkpoint has no decoder"
        return None

    def vocabulary_digest(self) -> str:
        return self.vocabulary.digest()

    def word_key(self, word: str) -> tuple[int, ...] | None:
        return self.vocabulary.key(word)

    def word_vectors(self, words: Sequence[str]) -> Matrix:
        """A phrase is the mean of its words."""
        return np.array([self.row_vectors(self.word_key(w) or ()).mean(axis=0) for w in words])

    def row_vectors(self, rows: Sequence[int]) -> Matrix:
        return self.embedding[list(rows)].double().numpy()

    def vocabulary_along(self, directions: Matrix) -> Matrix:
        return (self.embedding.double() @ torch.from_numpy(directions).T).numpy()

    @torch.inference_mode()
    def sentence_states(self, sentences: Sequence[str]) -> Matrix:
        """The top layer's state at the last token, from a zero state, with no end marker."""
        forest = _forest(self.vocabulary, tuple(sentences))
        top = str(self.rnn.num_layers - 1)
        return self._as_erased(top, last_states(self.rnn, self.embedding, forest))

    @torch.inference_mode()
    def hidden_states(self, texts: Sequence[str]) -> dict[str, Matrix]:
        """From a zero state."""
        ids = [torch.tensor(self.vocabulary.encode(text)) for text in texts]
        packed = pack_sequence([self.embedding[each] for each in ids], enforce_sorted=False)
        final = self.rnn(packed)[1]
        layers = final[0] if isinstance(final, tuple) else final
        states = {EMBEDDING: self.embedding[torch.stack([each[-1] for each in ids])]}
        states |= {str(number): layer for number, layer in enumerate(layers)}
        return {name: self._as_erased(name, layer) for name, layer in states.items()}

    def unknown_share(self, sentences: Sequence[str]) -> float:
        ids = self.vocabulary.encode(" ".join(sentences))
        return sum(row == self.vocabulary.unk for row in ids) / max(len(ids), 1)

    @torch.inference_mode()
    def likelihood(self, lines: Iterable[str]) -> Likelihood:
        """Full softmax over one stream with `<eos>` after each line; the first token is given."""
        if self.decoder is None:
            raise NotApplicableError(self.lacks(Capability.LIKELIHOODS))
        loss, predicted, unknown, state = 0.0, 0, 0, None
        bias = torch.zeros(len(self.decoder)) if self.decoder_bias is None else self.decoder_bias
        for window in self._windows(lines):
            ids = torch.tensor(window)
            output, state = self.rnn(self.embedding[ids[:-1], None], state)
            loss += _cross_entropy(output[:, 0], self.decoder, bias, ids[1:])
            predicted += len(window) - 1
            unknown += window[1:].count(-1 if self.vocabulary.unk is None else self.vocabulary.unk)
        if not predicted:
            raise NotApplicableError("the evaluation text is empty")
        return Likelihood(loss / predicted, unknown / predicted)

    def log_likelihoods(self, requests: Sequence[tuple[str, str]]) -> Matrix:
        parts = split(requests, self._encode)
        unknown = [self.vocabulary.unk in own for _, own in parts]
        found = score(self._queries(parts), self.runtime.batch_tokens, self._logits_at)
        return np.where(unknown, np.nan, found)

    def option_likelihoods(self, questions: Sequence[Question], chat: bool = False) -> Matrix:
        if chat:
            raise NotApplicableError("a recurrent model has no chat template")
        parts = split(requests_of(questions), self._encode)
        return score(self._queries(parts), self.runtime.batch_tokens, self._logits_at)

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        return [self.vocabulary.encode(text) for text in texts]

    def gap_likelihoods(self, contexts: Sequence[tuple[str, str]], words: Sequence[str]) -> Matrix:
        lefts = [self.vocabulary.encode(text) for text, _ in contexts]
        return score_words(
            [self.word_key(word) or () for word in words],
            lambda pieces: self._queries([(left, pieces) for left in lefts]),
            self.runtime.batch_tokens,
            self._logits_at,
        )

    gap_logits = gap_likelihoods

    def _queries(self, parts: Sequence[tuple[list[int], list[int]]]) -> list[Query]:
        """From a zero state and `<eos>`, as a line begins."""
        start = [] if self.vocabulary.eos is None else [self.vocabulary.eos]
        if not start and not all(context for context, _ in parts):
            raise NotApplicableError("a prompt begins with its gap, and the model has no <eos>")
        return [left_to_right([*start, *context], own) for context, own in parts]

    @torch.inference_mode()
    def _logits_at(self, ids: list[list[int]], places: Tensor) -> Tensor:
        if self.decoder is None:
            raise NotApplicableError(self.lacks(Capability.LIKELIHOODS))
        states = self.rnn(self.embedding[torch.tensor(ids).T])[0]
        chosen = states[places, torch.arange(len(ids))[:, None]]
        return functional.linear(chosen, self.decoder, self.decoder_bias)

    def without(self, directions: Eraser | Matrix, input_only: bool = False) -> "RecurrentModel":
        embedding = torch.from_numpy(Eraser.of(directions)(self.embedding.double().numpy())).float()
        follows = self.decoder is self.embedding and not input_only
        return replace(self, embedding=embedding, decoder=embedding if follows else self.decoder)

    def erased_at(self, layer: str, directions: Eraser | Matrix) -> "RecurrentModel":
        """An eraser is affine, so it is folded into the weights that read the layer's output."""
        layers = [EMBEDDING, *map(str, range(self.rnn.num_layers))]
        if layer not in layers:
            raise InputError(unknown_name("layer", layer, layers))
        if layer == EMBEDDING:
            return self.without(directions, input_only=True)
        eraser, reader = Eraser.of(directions), int(layer) + 1
        edited = replace(self, layer_erasers=(*self.layer_erasers, (layer, eraser)))
        if any(layer == earlier for earlier, _ in self.layer_erasers):
            raise NotApplicableError("a recurrent model's layer can be edited only once")
        if reader < self.rnn.num_layers:
            return replace(edited, rnn=_reading_erased(self.rnn, reader, eraser))
        if self.decoder is None:
            return edited
        decoder, bias = _folded(self.decoder, self.decoder_bias, eraser)
        return replace(edited, decoder=decoder, decoder_bias=bias)

    def _as_erased(self, layer: str, states: Tensor) -> Matrix:
        eraser = dict(self.layer_erasers).get(layer)
        return eraser(states.double().numpy()) if eraser else states.double().numpy()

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


def _folded(weight: Tensor, bias: Tensor | None, eraser: Eraser) -> tuple[Tensor, Tensor]:
    """The weight and bias that give of a state what these gave of the erased state."""
    left, right = (torch.from_numpy(each).float() for each in (eraser.left, eraser.right))
    offset = weight @ torch.from_numpy(eraser(np.zeros(weight.shape[1]))).float()
    return weight - weight @ left.T @ right, offset if bias is None else bias + offset


def _reading_erased(rnn: nn.RNNBase, layer: int, eraser: Eraser) -> nn.RNNBase:
    kind = nn.LSTM if isinstance(rnn, nn.LSTM) else nn.GRU
    edited = kind(rnn.input_size, rnn.hidden_size, rnn.num_layers, device="meta")
    weights = {key: torch.zeros(meta.shape) for key, meta in edited.state_dict().items()}
    weights |= rnn.state_dict()  # which may have no biases
    weight, bias = f"weight_ih_l{layer}", f"bias_ih_l{layer}"
    weights[weight], weights[bias] = _folded(weights[weight], weights[bias], eraser)
    edited.load_state_dict(weights, assign=True)
    return edited.requires_grad_(False).eval()


@lru_cache(maxsize=8)
def _forest(vocabulary: Vocabulary, sentences: tuple[str, ...]) -> Forest:
    """Every checkpoint of a run, and every k of a sweep, reads the same sentences."""
    return Forest.of([vocabulary.encode(sentence) for sentence in sentences])


def _cross_entropy(states: Tensor, decoder: Tensor, bias: Tensor, targets: Tensor) -> float:
    """Summed over the tokens. A few words' logits at a time stay in the processor's cache."""
    sums = torch.zeros(len(states))
    for rows, offsets in zip(
        decoder.split(_WORDS_AT_ONCE), bias.split(_WORDS_AT_ONCE), strict=True
    ):
        sums.addmv_((states @ rows.T).exp_(), offsets.exp())
    if bias.abs().max() < 30 and sums.min() > 1e-10 and sums.max() < 1e30:
        own = torch.linalg.vecdot(states, decoder[targets]) + bias[targets]
        return float((sums.log() - own).double().sum())
    logits = functional.linear(states, decoder, bias)  # too large or small to take as they are
    return functional.cross_entropy(logits, targets, reduction="sum").item()
