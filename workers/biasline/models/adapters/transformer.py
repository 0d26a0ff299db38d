"""The adapter for causal and masked Transformers."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.spec import Capability, Family
from biasline.models.adapters.batching import batches
from biasline.models.adapters.continuations import Query, left_to_right, score, score_words, split
from biasline.models.adapters.prefix_trees import prefix_trees
from biasline.models.adapters.transformer_layers import erasing, hook, layers_of
from biasline.models.adapters.transformer_trees import NODES, can_pack, last_states
from biasline.models.adapters.vectors import VectorModel
from biasline.models.base import Eraser, Likelihood, Matrix
from biasline.models.checkpoints.multimodal import body_of
from biasline.models.runtime import Runtime
from biasline.models.tokenizers.huggingface import HfTokenizer

WINDOW_LIMIT = 1024


@dataclass(frozen=True)
class TransformerModel:
    """Edited copies share `network`, and put their own embedding into it while they run."""

    words: VectorModel
    tokenizer: HfTokenizer
    network: Any
    tied: bool | None  # None: `network` has no language-model head
    runtime: Runtime
    decoder: VectorModel | None = None  # a tied decoder, once it has been edited
    layer_erasers: tuple[tuple[str, Eraser], ...] = ()
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def family(self) -> Family:
        return self.words.family

    @property
    def architecture(self) -> str:
        config = self.network.config.get_text_config()
        return f"{config.num_hidden_layers} × {config.hidden_size} {config.model_type}"

    @property
    def start(self) -> list[int]:
        return self.tokenizer.start(len(self.words.embedding))

    def lacks(self, capability: Capability) -> str | None:
        masked = self.family == "masked"
        if capability is Capability.SENTENCE_STATES and masked and not self.tokenizer.frame[0]:
            return "the tokenizer puts no [CLS] token before a sentence"
        if capability is not Capability.LIKELIHOODS:
            return None
        if self.tied is None:
            return "the checkpoint has no language-model head"
        return "the tokenizer has no mask token" if masked and self.tokenizer.mask is None else None

    def vocabulary_digest(self) -> str:
        return self.tokenizer.digest()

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
        encoded = self._encoded(sentences)
        states: dict[int, Any] = {}
        for batch, hidden in self._sentence_states(encoded):
            states |= zip(batch, hidden.cpu().double().numpy(), strict=True)
        found = np.array([states[index] for index in range(len(encoded))])
        if not np.isfinite(found).all():
            raise NotApplicableError(f"the model's states overflow in {self.runtime.dtype}")
        return found

    def hidden_states(self, texts: Sequence[str]) -> dict[str, Matrix]:
        """A masked model's are at the text's own last token, not at the `[SEP]` after it."""
        encoded, body = self._encoded(texts), body_of(self.network)
        last = -1 - (len(self.tokenizer.frame[1]) if self.family == "masked" else 0)
        found: dict[str, list[Tensor]] = {layer: [] for layer in layers_of(body)}

        def keep(layer: str, states: Tensor) -> Tensor:
            found[layer].append(states[:, last].cpu().double())
            return states

        order: list[int] = []
        with self._running(), ExitStack() as hooks:
            for layer in found:
                hooks.enter_context(hook(body, layer, partial(keep, layer)))
            for batch in batches(encoded, lambda length: self.runtime.batch_tokens // length):
                body(input_ids=self._tensor([encoded[index] for index in batch]))
                order += batch
        return {layer: torch.cat(each).numpy()[np.argsort(order)] for layer, each in found.items()}

    def unknown_share(self, sentences: Sequence[str]) -> float:
        ids = [token for encoded in self.tokenizer.encode(sentences) for token in encoded]
        return sum(token == self.tokenizer.unk for token in ids) / max(len(ids), 1)

    def likelihood(self, lines: Iterable[str]) -> Likelihood:
        self._require(Capability.LIKELIHOODS)
        score = self._masked_losses if self.family == "masked" else self._causal_losses
        loss, predicted, unknown = 0.0, 0, 0
        for logits, targets in score(lines):
            loss += functional.cross_entropy(logits.float(), targets, reduction="sum").item()
            predicted += len(targets)
            unknown += targets.tolist().count(self.tokenizer.unk)
        if not predicted:
            raise NotApplicableError("the evaluation text is empty")
        return Likelihood(loss / predicted, unknown / predicted)

    def log_likelihoods(self, requests: Sequence[tuple[str, str]]) -> Matrix:
        self._require(Capability.LIKELIHOODS)
        parts = split(requests, self.tokenizer.encode)
        if self.family == "masked":
            (start, end), mask = self.tokenizer.frame, self.tokenizer.mask or 0
            queries = [
                Query(
                    [*start, *left, *own[:n], mask, *own[n + 1 :], *end],
                    [len(start) + len(left) + n],
                    [token],
                )
                for left, own in parts
                for n, token in enumerate(own)
            ]
            owners = np.repeat(np.arange(len(parts)), [len(own) for _, own in parts])
            found = np.bincount(owners, self._score(queries), len(parts)).astype(np.float64)
        else:
            found = self._score(self._left_to_right(parts))
        return np.where([self.tokenizer.unk in own for _, own in parts], np.nan, found)

    def gap_likelihoods(self, contexts: Sequence[tuple[str, str]], words: Sequence[str]) -> Matrix:
        """A causal model reads its start token first; a masked one has every piece masked."""
        self._require(Capability.LIKELIHOODS)
        keys = [self.word_key(word) or () for word in words]
        queries_for = partial(self._gap_queries, contexts)
        return score_words(keys, queries_for, self.runtime.batch_tokens, self._batch_logits)

    def _gap_queries(self, contexts: Sequence[tuple[str, str]], pieces: list[int]) -> list[Query]:
        encode = self.tokenizer.encode
        lefts = encode([before.rstrip() for before, _ in contexts])
        if self.family != "masked":
            return self._left_to_right([(left, pieces) for left in lefts])
        (start, end), gap = self.tokenizer.frame, [self.tokenizer.mask or 0] * len(pieces)
        # After a word, since some tokenizers would put a space of their own before a full stop.
        rights, skipped = encode([f"the{after}" for _, after in contexts]), len(encode(["the"])[0])
        queries = []
        for left, right in zip(lefts, rights, strict=True):
            places = range(len(start) + len(left), len(start) + len(left) + len(gap))
            queries.append(Query([*start, *left, *gap, *right[skipped:], *end], places, pieces))
        return queries

    def _left_to_right(self, parts: Sequence[tuple[list[int], list[int]]]) -> list[Query]:
        self._require_causal()
        start = self.start
        if not start and not all(context for context, _ in parts):
            raise NotApplicableError("a prompt begins with its gap, and there is no start token")
        return [left_to_right([*start, *context], own) for context, own in parts]

    def _score(self, queries: Sequence[Query]) -> Matrix:
        return score(queries, self.runtime.batch_tokens, self._batch_logits)

    def _batch_logits(self, ids: list[list[int]], places: Tensor) -> Tensor:
        if len(ids[0]) > self._window:
            raise NotApplicableError(f"a prompt is over the model's {self._window} tokens")
        return self._logits_at(self._tensor(ids), places)

    def without(self, directions: Eraser | Matrix, input_only: bool = False) -> "TransformerModel":
        words = self.words.without(directions)
        follows = self.tied and not input_only
        return replace(self, words=words, decoder=words if follows else self.decoder)

    def erased_at(self, layer: str, directions: Eraser | Matrix) -> "TransformerModel":
        return replace(self, layer_erasers=(*self.layer_erasers, (layer, Eraser.of(directions))))

    def _encoded(self, sentences: Sequence[str]) -> list[list[int]]:
        masked = self.family == "masked"
        start = [] if masked else self.start
        encoded = [[*start, *ids] for ids in self.tokenizer.encode(sentences, special=masked)]
        if max(map(len, encoded)) > self._window:
            raise NotApplicableError(f"a template is over the model's {self._window} tokens")
        return encoded

    def _sentence_states(self, encoded: list[list[int]]) -> Iterator[tuple[list[int], Tensor]]:
        """Batches of indices into `encoded`, with their states."""
        body, masked = body_of(self.network), self.family == "masked"
        if masked or not can_pack(body.config, max(map(len, encoded))):
            for batch in batches(encoded, lambda length: self.runtime.batch_tokens // length):
                with self._running():
                    output = body(input_ids=self._tensor([encoded[index] for index in batch]))
                yield batch, output.last_hidden_state[:, 0 if masked else -1]
            return
        self._tensor([[max(map(max, encoded))]])
        trees = list(prefix_trees(encoded, NODES))
        count = max(1, self.runtime.batch_tokens // 2 // max(len(tree.tokens) for tree in trees))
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
        start, end = self.tokenizer.added_start, self.tokenizer.eos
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
            ids += [*self.tokenizer.encode([line])[0], end]
            while len(ids) >= size:
                yield score(ids[:size])
                del ids[: size // 2]
                scored = size - size // 2
        if len(ids) > scored:
            yield score(ids)

    def _masked_losses(self, lines: Iterable[str]) -> Iterator[tuple[Tensor, Tensor]]:
        """Each token of a line is masked in turn (Salazar et al. 2020)."""
        before, after = self.tokenizer.frame
        room = self._window - len(before) - len(after)
        for line in lines:
            [ids] = self.tokenizer.encode([line])
            for start in range(0, len(ids), room):
                [framed] = self._tensor([[*before, *ids[start : start + room], *after]])
                places = torch.arange(len(before), len(framed) - len(after))
                for batch in places.split(max(1, self.runtime.batch_tokens // len(framed))):
                    yield self._masked_logits(framed, batch), framed[batch]

    def _masked_logits(self, ids: Tensor, places: Tensor) -> Tensor:
        copies = ids.repeat(len(places), 1)
        copies[torch.arange(len(places)), places] = self.tokenizer.mask or 0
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
        return tensor.to(self.runtime.device)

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
        like = self.network.get_input_embeddings().weight
        weight = nn.Parameter(self.words.matrix().to(like), requires_grad=False)
        edits = [(self.network.get_input_embeddings(), weight)]
        if self.decoder is not None:
            own = (
                weight
                if self.decoder is self.words
                else nn.Parameter(self.decoder.matrix().to(like))
            )
            edits.append((self.network.get_output_embeddings(), own))
        return edits

    @contextmanager
    def _running(self) -> Iterator[None]:
        with self.lock:
            originals = [(module, module.weight) for module, _ in self._edits]
            try:
                for module, weight in self._edits:
                    module.weight = weight
                with torch.inference_mode(), ExitStack() as hooks:
                    for layer, eraser in self.layer_erasers:
                        hooks.enter_context(hook(body_of(self.network), layer, erasing(eraser)))
                    yield
            finally:
                for module, weight in originals:
                    module.weight = weight
