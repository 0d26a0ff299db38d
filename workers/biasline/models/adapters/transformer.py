"""The adapter for causal and masked Transformers."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache
from torch import Tensor, nn
from torch.nn import functional

from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.spec import Capability, Family
from biasline.models.adapters.batching import Budget, batches, overlapping_windows
from biasline.models.adapters.continuations import (
    Parts,
    Query,
    left_to_right,
    masked_queries,
    score,
    score_words,
    split,
)
from biasline.models.adapters.options import causal_parts, masked_parts
from biasline.models.adapters.prefix_trees import prefix_trees
from biasline.models.adapters.transformer_layers import erasing, hook, layers_of
from biasline.models.adapters.transformer_trees import NODES, can_pack, last_states, score_in_trees
from biasline.models.adapters.vectors import VectorModel
from biasline.models.base import Eraser, Likelihood, Matrix, Question
from biasline.models.checkpoints.multimodal import body_of
from biasline.models.runtime import Runtime
from biasline.models.tokenizers.huggingface import HfTokenizer

WINDOW_LIMIT = 1024
_KEPT_PROMPT_BATCHES = 16


@dataclass(frozen=True)
class TransformerModel:
    """Edited copies share `network`, and put their own embedding into it while they run."""

    words: VectorModel
    tokenizer: HfTokenizer
    network: Any
    tied: bool | None  # None: `network` has no language-model head
    runtime: Runtime
    budget: Budget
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
        found = self._last_states(self._encoded(sentences))
        if not np.isfinite(found).all():
            raise NotApplicableError(f"the model's states overflow in {self.runtime.dtype}")
        return found

    def hidden_states(self, texts: Sequence[str]) -> dict[str, Matrix]:
        """A masked model's are at the text's own last token, not at the `[SEP]` after it."""
        return self.budget.retrying(partial(self._layer_states, self._encoded(texts)))

    def _layer_states(self, encoded: list[list[int]]) -> dict[str, Matrix]:
        body = body_of(self.network)
        last = -1 - (len(self.tokenizer.frame[1]) if self.family == "masked" else 0)
        found: dict[str, list[Tensor]] = {layer: [] for layer in layers_of(body)}

        def keep(layer: str, states: Tensor) -> Tensor:
            found[layer].append(states[:, last].cpu().double())
            return states

        order: list[int] = []
        with self._running(), ExitStack() as hooks:
            for layer in found:
                hooks.enter_context(hook(body, layer, partial(keep, layer)))
            for batch in batches(encoded, lambda length: self.budget.tokens // length):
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
            found = self._pseudo_likelihoods(parts, [range(len(own)) for _, own in parts])
        else:
            found = self._continuations(self._left_to_right(parts))
        return np.where([self.tokenizer.unk in own for _, own in parts], np.nan, found)

    def option_likelihoods(self, questions: Sequence[Question], chat: bool = False) -> Matrix:
        self._require(Capability.LIKELIHOODS)
        if self.family != "masked":
            parts = causal_parts(questions, self.tokenizer, self.start, chat, self._context)
            return self._continuations(self._left_to_right(parts, start=[]))
        if chat:
            raise NotApplicableError("a masked model has no chat template")
        return self._pseudo_likelihoods(*masked_parts(questions, self.tokenizer, self._context))

    def _pseudo_likelihoods(self, parts: Parts, places: Sequence[Sequence[int]]) -> Matrix:
        """Of the tokens at these places in each continuation."""
        (start, end), queries = self.tokenizer.frame, []
        for (left, own), chosen in zip(parts, places, strict=True):
            shifted = [len(start) + len(left) + place for place in chosen]
            queries += masked_queries(
                [*start, *left, *own, *end], shifted, self.tokenizer.mask or 0
            )
        owners = np.repeat(np.arange(len(parts)), [*map(len, places)])
        return np.bincount(owners, self._score(queries), len(parts)).astype(np.float64)

    def _continuations(self, queries: Sequence[Query]) -> Matrix:
        if not queries or not self._packs([query.ids for query in queries]):
            return self._score(queries)
        self._tensor([[max(max(*query.ids, *query.targets) for query in queries)]])
        body, head = body_of(self.network), self.network.get_output_embeddings()
        with self._running():
            return self.budget.retrying(
                lambda: score_in_trees(body, head, queries, self.budget.tokens)
            )

    def gap_likelihoods(self, contexts: Sequence[tuple[str, str]], words: Sequence[str]) -> Matrix:
        """A causal model reads its start token first; a masked one has every piece masked."""
        self._require(Capability.LIKELIHOODS)
        keys = [self.word_key(word) or () for word in words]
        queries_for = partial(self._gap_queries, contexts)
        return self.budget.retrying(
            lambda: score_words(keys, queries_for, self.budget.tokens, self._batch_logits)
        )

    def gap_logits(self, contexts: Sequence[tuple[str, str]], words: Sequence[str]) -> Matrix:
        """Where prompts can be packed, the head is run for these words alone."""
        self._require(Capability.LIKELIHOODS)
        keys, start = [self.word_key(word) or () for word in words], self.start
        texts = tuple(before.rstrip() for before, _ in contexts)
        encoded = [[*start, *ids] for ids in self.tokenizer.encode(texts)]
        if any(len(key) != 1 for key in keys) or not self._packs(encoded):
            return self.gap_likelihoods(contexts, words)
        if (states := self._prompt_states.get(texts)) is None:
            states = self._prompt_states[texts] = self._last_states(encoded)
        rows, head = [key[0] for key in keys], self.network.get_output_embeddings()
        own = head.weight[rows].cpu().double().numpy()
        weights = own if self.decoder is None else self.decoder.row_vectors(rows)
        bias = 0 if head.bias is None else head.bias[rows].cpu().double().numpy()
        return np.asarray(states @ weights.T + bias)

    @cached_property
    def _prompt_states(self) -> LRUCache[tuple[str, ...], Matrix]:
        """Likelihood bias and the test of each word read the same prompts."""
        return LRUCache(_KEPT_PROMPT_BATCHES)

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

    def _left_to_right(self, parts: Parts, start: list[int] | None = None) -> list[Query]:
        self._require_causal()
        start = self.start if start is None else start
        if not start and not all(context for context, _ in parts):
            raise NotApplicableError("a prompt begins with its gap, and there is no start token")
        return [left_to_right([*start, *context], own) for context, own in parts]

    def _score(self, queries: Sequence[Query]) -> Matrix:
        return self.budget.retrying(lambda: score(queries, self.budget.tokens, self._batch_logits))

    def _batch_logits(self, ids: list[list[int]], places: Tensor) -> Tensor:
        if len(ids[0]) > self._context:
            raise NotApplicableError(f"a prompt is over the model's {self._context} tokens")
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
        if max(map(len, encoded)) > self.window:
            raise NotApplicableError(f"a template is over the model's {self.window} tokens")
        return encoded

    def _packs(self, encoded: list[list[int]]) -> bool:
        longest = max(map(len, encoded))
        fits = self.family == "causal" and all(encoded) and longest <= self.window
        return fits and can_pack(body_of(self.network).config, longest)

    def _last_states(self, encoded: list[list[int]]) -> Matrix:
        """The top layer at a causal model's last token, or at a masked model's first."""
        read = self._tree_states if self._packs(encoded) else self._batched_states

        def work() -> Matrix:
            states: dict[int, Any] = {}
            for batch, hidden in read(encoded):
                states |= zip(batch, hidden.cpu().double().numpy(), strict=True)
            return np.array([states[index] for index in range(len(encoded))])

        return self.budget.retrying(work)

    def _batched_states(self, encoded: list[list[int]]) -> Iterator[tuple[list[int], Tensor]]:
        """Batches of indices into `encoded`, with their states."""
        for batch in batches(encoded, lambda length: self.budget.tokens // length):
            with self._running():
                states = self._top_states(self._tensor([encoded[index] for index in batch]))
            yield batch, states[:, 0 if self.family == "masked" else -1]

    def _tree_states(self, encoded: list[list[int]]) -> Iterator[tuple[list[int], Tensor]]:
        self._tensor([[max(map(max, encoded))]])
        trees = list(prefix_trees(encoded, NODES))
        count = max(1, self.budget.tokens // 2 // max(len(tree.tokens) for tree in trees))
        for start in range(0, len(trees), count):
            chosen = trees[start : start + count]
            with self._running(edited=False):
                states = last_states(body_of(self.network), chosen, self._embedded)
            yield [index for tree in chosen for index in tree.sentences], states

    def _embedded(self, ids: Tensor) -> Tensor:
        """Only the rows that are read are edited. The module may scale them, so it is used too."""
        module = self.network.get_input_embeddings()
        if self.words.erasers:
            rows, ids = ids.unique(return_inverse=True)
            edited = torch.from_numpy(self.words.row_vectors(rows.tolist())).float()
            like, module = module.weight, copy(module)
            module._parameters, module.padding_idx = {"weight": edited.to(like)}, None
        embedded: Tensor = module(ids)
        return embedded

    def _top_states(self, ids: Tensor) -> Tensor:
        states: Tensor = body_of(self.network)(input_ids=ids).last_hidden_state
        return states

    def _logits(self, ids: Tensor) -> Tensor:
        logits: Tensor = self.network(input_ids=ids).logits
        return logits

    def _causal_losses(self, lines: Iterable[str]) -> Iterator[tuple[Tensor, Tensor]]:
        """Each window starts with what the tokenizer adds, which is not scored."""
        self._require_causal()
        start, end = self.tokenizer.added_start, self.tokenizer.eos
        if end is None:
            raise NotApplicableError("the tokenizer has no end-of-text token")
        encoded = ([*self.tokenizer.encode([line])[0], end] for line in lines)
        size = self.window + 1 - len(start)  # the last token is only predicted
        # With nothing before it, the first token is given.
        for window, scored in overlapping_windows(encoded, size, 0 if start else 1):
            with self._running():
                logits = self._logits(self._tensor([[*start, *window[:-1]]]))[0]
            yield logits[len(start) + scored - 1 :], self._tensor([window[scored:]])[0]

    def _masked_losses(self, lines: Iterable[str]) -> Iterator[tuple[Tensor, Tensor]]:
        """Each token of a line is masked in turn (Salazar et al. 2020)."""
        before, after = self.tokenizer.frame
        room = self.window - len(before) - len(after)
        for line in lines:
            [ids] = self.tokenizer.encode([line])
            for start in range(0, len(ids), room):
                [framed] = self._tensor([[*before, *ids[start : start + room], *after]])
                places = torch.arange(len(before), len(framed) - len(after))
                while len(places):
                    logits = self.budget.retrying(partial(self._masked_logits, framed, places))
                    yield logits, framed[places[: len(logits)]]
                    places = places[len(logits) :]

    def _masked_logits(self, ids: Tensor, places: Tensor) -> Tensor:
        """For as many of the first `places` as a batch holds."""
        places = places[: max(1, self.budget.tokens // len(ids))]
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
                logits = self._logits(ids)
            finally:
                hook.remove()
        return logits if narrowed else logits[rows, places]

    def _require(self, capability: Capability) -> None:
        if reason := self.lacks(capability):
            raise NotApplicableError(reason)

    def _require_causal(self) -> None:
        """A model that sees the token that it predicts would get an absurdly low perplexity."""
        with self._running():
            a, b = self._logits(self._tensor([[5, 6, 7], [5, 6, 8]]))[:, 1]
        if (a - b).abs().max() > 1e-4 * a.abs().max():
            raise NotApplicableError("the model looks ahead, so it has no left-to-right likelihood")

    def _tensor(self, ids: list[list[int]]) -> Tensor:
        tensor = torch.tensor(ids)
        if tensor.max() >= len(self.words.embedding):
            raise NotApplicableError("the text has a special token that the model has no row for")
        return tensor.to(self.runtime.device)

    @cached_property
    def _context(self) -> int:
        """The most tokens that it can read."""
        limit = getattr(self.network.config.get_text_config(), "max_position_embeddings", None)
        limit = limit if isinstance(limit, int) and limit > 0 else WINDOW_LIMIT
        return limit - 2 * (self.family == "masked")  # RoBERTa counts positions from two

    @cached_property
    def window(self) -> int:
        """The most tokens that it is given at once."""
        return min(self._context, WINDOW_LIMIT - 2 * (self.family == "masked"))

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
    def _running(self, edited: bool = True) -> Iterator[None]:
        with self.lock:
            edits = self._edits if edited else []
            originals = [(module, module.weight) for module, _ in edits]
            try:
                for module, weight in edits:
                    module.weight = weight
                with self._evaluating(), ExitStack() as hooks:
                    for layer, eraser in self.layer_erasers:
                        hooks.enter_context(hook(body_of(self.network), layer, erasing(eraser)))
                    yield
            finally:
                for module, weight in originals:
                    module.weight = weight

    def _evaluating(self) -> AbstractContextManager[object]:
        return torch.inference_mode()
