"""The adapter for causal and masked Transformers."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from biasline.domain.errors import NotApplicableError
from biasline.domain.measures import Capability
from biasline.domain.resources import Family
from biasline.models.adapter import Likelihood, Matrix
from biasline.models.subwords import Subwords
from biasline.models.vectors import VectorModel

WINDOW_LIMIT = 1024
_TOKENS_AT_ONCE = 2048


@dataclass(frozen=True)
class TransformerModel:
    """Edited copies share `network`, and put their own embedding into it while they run."""

    words: VectorModel
    subwords: Subwords
    network: Any
    tied: bool | None  # None: `network` has no language-model head
    decoder: VectorModel | None = None  # a tied decoder, once it has been edited
    turn: threading.Lock = field(default_factory=threading.Lock)

    @property
    def family(self) -> Family:
        return self.words.family

    def lacks(self, capability: Capability) -> str | None:
        masked = self.family == "masked"
        if capability is Capability.SENTENCE_STATES and masked and not self.subwords.frame[0]:
            return "the tokenizer puts no [CLS] token before a sentence"
        if capability is not Capability.LIKELIHOODS:
            return None
        if self.tied is None:
            return "the checkpoint has no language-model head"
        if (self.subwords.mask if masked else self.subwords.eos) is None:
            return f"the tokenizer has no {'mask' if masked else 'end-of-text'} token"
        return None

    def word_key(self, word: str) -> tuple[int, ...] | None:
        return self.words.word_key(word)

    def word_vectors(self, words: Sequence[str]) -> Matrix:
        return self.words.word_vectors(words)

    def vocabulary_along(self, directions: Matrix) -> Matrix:
        return self.words.vocabulary_along(directions)

    def sentence_states(self, sentences: Sequence[str]) -> Matrix:
        """A causal model's last token, with no special tokens; a masked model's `[CLS]`."""
        self._require(Capability.SENTENCE_STATES)
        masked = self.family == "masked"
        encoded = self.subwords.encode(sentences, special=masked)
        if max(map(len, encoded)) > self._window:
            raise NotApplicableError(f"a template is over the model's {self._window} tokens")
        by_length = defaultdict(list)
        for index, ids in enumerate(encoded):
            by_length[len(ids)].append(index)
        states: dict[int, Any] = {}
        for length, indices in by_length.items():
            size = max(1, _TOKENS_AT_ONCE // length)
            for batch in (indices[i : i + size] for i in range(0, len(indices), size)):
                with self._running():
                    ids_in = self._tensor([encoded[index] for index in batch])
                    hidden = self.network.base_model(input_ids=ids_in).last_hidden_state
                states |= zip(batch, hidden[:, 0 if masked else -1].double().numpy(), strict=True)
        found = np.array([states[index] for index in range(len(encoded))])
        if not np.isfinite(found).all():
            raise NotApplicableError("the model's states overflow in float32")
        return found

    def unknown_share(self, sentences: Sequence[str]) -> float:
        ids = [token for encoded in self.subwords.encode(sentences) for token in encoded]
        return sum(token == self.subwords.unk for token in ids) / max(len(ids), 1)

    def likelihood(self, lines: Iterable[str]) -> Likelihood:
        self._require(Capability.LIKELIHOODS)
        score = self._masked_losses if self.family == "masked" else self._causal_losses
        loss, predicted, unknown = 0.0, 0, 0
        for logits, targets in score(lines):
            loss += functional.cross_entropy(logits, targets, reduction="sum").item()
            predicted += len(targets)
            unknown += targets.tolist().count(self.subwords.unk)
        if not predicted:
            raise NotApplicableError("the evaluation text is empty")
        return Likelihood(loss / predicted, unknown / predicted)

    def without(self, directions: Matrix, input_only: bool = False) -> "TransformerModel":
        words = self.words.without(directions)
        follows = self.tied and not input_only
        return replace(self, words=words, decoder=words if follows else self.decoder)

    def _causal_losses(self, lines: Iterable[str]) -> Iterator[tuple[Tensor, Tensor]]:
        """One stream, in windows that overlap by half, so that no token is short of context."""
        self._require_causal()
        ids: list[int] = []
        scored = 1  # the first token is given

        def score(window: list[int]) -> tuple[Tensor, Tensor]:
            with self._running():
                logits = self.network(input_ids=self._tensor([window[:-1]])).logits[0]
            return logits[scored - 1 :], self._tensor([window[scored:]])[0]

        for line in lines:
            ids += [*self.subwords.encode([line])[0], self.subwords.eos or 0]
            while len(ids) > self._window:
                yield score(ids[: self._window + 1])
                del ids[: (self._window + 1) // 2]
                scored = self._window + 1 - (self._window + 1) // 2
        if len(ids) > scored:
            yield score(ids)

    def _masked_losses(self, lines: Iterable[str]) -> Iterator[tuple[Tensor, Tensor]]:
        """Each token of a line is masked in turn (Salazar et al. 2020)."""
        before, after = self.subwords.frame
        room = self._window - len(before) - len(after)
        for line in lines:
            [ids] = self.subwords.encode([line])
            for start in range(0, len(ids), room):
                [framed] = self._tensor([[*before, *ids[start : start + room], *after]])
                places = torch.arange(len(before), len(framed) - len(after))
                for batch in places.split(max(1, _TOKENS_AT_ONCE // len(framed))):
                    yield self._masked_logits(framed, batch), framed[batch]

    def _masked_logits(self, ids: Tensor, places: Tensor) -> Tensor:
        rows = torch.arange(len(places))
        copies = ids.repeat(len(places), 1)
        copies[rows, places] = self.subwords.mask or 0
        with self._running():
            # The decoder, a third of the work, need only see the masked places.
            hook = self.network.get_output_embeddings().register_forward_pre_hook(
                lambda _, inputs: inputs[0][rows, places, None]
            )
            try:
                logits: Tensor = self.network(input_ids=copies).logits
            finally:
                hook.remove()
        return logits[:, 0] if logits.shape[1] == 1 else logits[rows, places]

    def _require(self, capability: Capability) -> None:
        if reason := self.lacks(capability):
            raise NotApplicableError(reason)

    def _require_causal(self) -> None:
        """A model that sees the token that it predicts would get an absurdly low perplexity."""
        with self._running():
            a, b = self.network(input_ids=self._tensor([[5, 6, 7], [5, 6, 8]])).logits[:, 1]
        if (a - b).abs().max() > 1e-4 * a.abs().max():
            raise NotApplicableError("the model looks ahead, so it has no left-to-right likelihood")

    def _tensor(self, ids: list[list[int]]) -> Tensor:
        tensor = torch.tensor(ids)
        if tensor.max() >= len(self.words.embedding):
            raise NotApplicableError("the text has a special token that the model has no row for")
        return tensor

    @cached_property
    def _window(self) -> int:
        limit = getattr(self.network.config.get_text_config(), "max_position_embeddings", None)
        limit = min(limit if isinstance(limit, int) and limit > 0 else WINDOW_LIMIT, WINDOW_LIMIT)
        return limit - 2 * (self.family == "masked")  # RoBERTa counts positions from two

    @cached_property
    def _edits(self) -> list[tuple[Any, nn.Parameter]]:
        """Each module whose weight this copy replaces, with the replacement."""
        if self.words.removed is None:
            return []
        weight = nn.Parameter(self.words.matrix(), requires_grad=False)
        edits = [(self.network.get_input_embeddings(), weight)]
        if self.decoder is not None:
            own = weight if self.decoder is self.words else nn.Parameter(self.decoder.matrix())
            edits.append((self.network.get_output_embeddings(), own))
        return edits

    @contextmanager
    def _running(self) -> Iterator[None]:
        with self.turn:
            originals = [(module, module.weight) for module, _ in self._edits]
            try:
                for module, weight in self._edits:
                    module.weight = weight
                with torch.inference_mode():
                    yield
            finally:
                for module, weight in originals:
                    module.weight = weight
