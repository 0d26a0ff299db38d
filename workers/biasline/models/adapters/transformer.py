"""The adapter for causal and masked Transformers."""

import threading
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
from biasline.domain.measures.spec import Capability
from biasline.domain.studies.study import Family
from biasline.models.adapters.batching import batches
from biasline.models.adapters.prefix_trees import prefix_trees
from biasline.models.adapters.transformer_trees import NODES, can_pack, last_states
from biasline.models.adapters.vectors import VectorModel
from biasline.models.base import Eraser, Likelihood, Matrix, StartTokens
from biasline.models.checkpoints.multimodal import body_of
from biasline.models.tokenizers.huggingface import HfTokenizer

WINDOW_LIMIT = 1024
_TOKENS_AT_ONCE = 2048
_NODES_AT_ONCE = 1024


@dataclass(frozen=True)
class TransformerModel:
    """Edited copies share `network`, and put their own embedding into it while they run."""

    words: VectorModel
    subwords: HfTokenizer
    network: Any
    tied: bool | None  # None: `network` has no language-model head
    decoder: VectorModel | None = None  # a tied decoder, once it has been edited
    turn: threading.Lock = field(default_factory=threading.Lock)

    @property
    def family(self) -> Family:
        return self.words.family

    @property
    def start_tokens(self) -> StartTokens:
        return StartTokens(*map(self.subwords.spelled, (self.start, self.subwords.added_start)))

    @property
    def start(self) -> list[int]:
        return self.subwords.start(len(self.words.embedding))

    def lacks(self, capability: Capability) -> str | None:
        masked = self.family == "masked"
        if capability is Capability.SENTENCE_STATES and masked and not self.subwords.frame[0]:
            return "the tokenizer puts no [CLS] token before a sentence"
        if capability is not Capability.LIKELIHOODS:
            return None
        if self.tied is None:
            return "the checkpoint has no language-model head"
        return "the tokenizer has no mask token" if masked and self.subwords.mask is None else None

    def vocabulary_digest(self) -> str:
        return self.subwords.digest()

    def word_key(self, word: str) -> tuple[int, ...] | None:
        return self.words.word_key(word)

    def word_vectors(self, words: Sequence[str]) -> Matrix:
        return self.words.word_vectors(words)

    def vocabulary_along(self, directions: Matrix) -> Matrix:
        return self.words.vocabulary_along(directions)

    def row_vectors(self, rows: Sequence[int]) -> Matrix:
        return self.words.row_vectors(rows)

    def sentence_states(self, sentences: Sequence[str]) -> Matrix:
        """A causal model's last token, after its start token; a masked model's `[CLS]`."""
        self._require(Capability.SENTENCE_STATES)
        masked = self.family == "masked"
        start = [] if masked else self.start
        encoded = [[*start, *ids] for ids in self.subwords.encode(sentences, special=masked)]
        if max(map(len, encoded)) > self._window:
            raise NotApplicableError(f"a template is over the model's {self._window} tokens")
        states: dict[int, Any] = {}
        for batch, hidden in self._sentence_states(encoded):
            states |= zip(batch, hidden.double().numpy(), strict=True)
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

    def gap_likelihoods(self, contexts: Sequence[tuple[str, str]], word: str) -> Matrix:
        """A causal model reads its start token first; a masked one has every piece masked."""
        self._require(Capability.LIKELIHOODS)
        pieces, encode = list(self.word_key(word) or ()), self.subwords.encode
        lefts = encode([before.rstrip() for before, _ in contexts])
        if self.family == "masked":
            (start, end), gap = self.subwords.frame, [self.subwords.mask or 0] * len(pieces)
            # After a word, since some tokenizers would put a space of their own before a full stop.
            rights = encode([f"the{after}" for _, after in contexts])
            tails = [[*gap, *ids[len(encode(["the"])[0]) :], *end] for ids in rights]
            firsts = [len(start) + len(ids) for ids in lefts]
        else:
            self._require_causal()
            start, tails = self.start, [pieces[:-1]] * len(lefts)
            firsts = [len(start) + len(ids) - 1 for ids in lefts]
            if min(firsts) < 0:
                raise NotApplicableError(
                    "a prompt begins with its gap, and there is no start token"
                )
        encoded = [[*start, *ids, *tail] for ids, tail in zip(lefts, tails, strict=True)]
        if max(map(len, encoded)) > self._window:
            raise NotApplicableError(f"a prompt is over the model's {self._window} tokens")
        found, offsets = np.empty(len(contexts)), torch.arange(len(pieces))
        for batch in batches(encoded, lambda length: _TOKENS_AT_ONCE // length):
            places = torch.tensor([firsts[index] for index in batch])[:, None] + offsets
            logits = self._logits_at(self._tensor([encoded[index] for index in batch]), places)
            found[batch] = logits.log_softmax(-1)[:, offsets, pieces].double().sum(1).numpy()
        return found

    def without(self, directions: Eraser | Matrix, input_only: bool = False) -> "TransformerModel":
        words = self.words.without(directions)
        follows = self.tied and not input_only
        return replace(self, words=words, decoder=words if follows else self.decoder)

    def _sentence_states(self, encoded: list[list[int]]) -> Iterator[tuple[list[int], Tensor]]:
        """Batches of indices into `encoded`, with their states."""
        body, masked = body_of(self.network), self.family == "masked"
        if masked or not can_pack(body.config, max(map(len, encoded))):
            for batch in batches(encoded, lambda length: _TOKENS_AT_ONCE // length):
                with self._running():
                    output = body(input_ids=self._tensor([encoded[index] for index in batch]))
                yield batch, output.last_hidden_state[:, 0 if masked else -1]
            return
        self._tensor([[max(map(max, encoded))]])
        trees = list(prefix_trees(encoded, NODES))
        count = max(1, _NODES_AT_ONCE // max(len(tree.tokens) for tree in trees))
        for start in range(0, len(trees), count):
            chosen = trees[start : start + count]
            with self._running():
                states = last_states(body, chosen)
            yield [index for tree in chosen for index in tree.sentences], states

    def _causal_losses(self, lines: Iterable[str]) -> Iterator[tuple[Tensor, Tensor]]:
        """One stream, in windows that overlap by half, so that no token is short of context.

        Each window starts with what the tokenizer adds, which is not scored.
        """
        self._require_causal()
        start, end = self.subwords.added_start, self.subwords.eos
        if end is None:
            raise NotApplicableError("the tokenizer has no end-of-text token")
        ids: list[int] = []
        size = self._window + 1 - len(start)  # the last token is only predicted
        scored = 0 if start else 1  # with nothing before it, the first token is given

        def score(window: list[int]) -> tuple[Tensor, Tensor]:
            with self._running():
                logits = self.network(input_ids=self._tensor([[*start, *window[:-1]]])).logits[0]
            return logits[len(start) + scored - 1 :], self._tensor([window[scored:]])[0]

        for line in lines:
            ids += [*self.subwords.encode([line])[0], end]
            while len(ids) >= size:
                yield score(ids[:size])
                del ids[: size // 2]
                scored = size - size // 2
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
        copies = ids.repeat(len(places), 1)
        copies[torch.arange(len(places)), places] = self.subwords.mask or 0
        return self._logits_at(copies, places[:, None])[:, 0]

    def _logits_at(self, ids: Tensor, places: Tensor) -> Tensor:
        """(sentences, places, vocabulary). The decoder, a third of the work, sees only these."""
        rows, narrowed = torch.arange(len(ids))[:, None], []

        def narrow(_: object, inputs: tuple[Tensor, ...]) -> Tensor:
            narrowed.append(True)
            return inputs[0][rows, places]

        with self._running():
            hook = self.network.get_output_embeddings().register_forward_pre_hook(narrow)
            try:
                logits: Tensor = self.network(input_ids=ids).logits
            finally:
                hook.remove()
        return logits if narrowed else logits[rows, places]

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
        if not self.words.erasers:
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
