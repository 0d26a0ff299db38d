"""The adapter for a causal model of the user's own, which runs in the user's process."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from biasline.domain.errors import InputError, NotApplicableError
from biasline.domain.measures.layers import EMBEDDING
from biasline.domain.measures.spec import Capability
from biasline.models.adapters.batching import batches
from biasline.models.adapters.transformer import TransformerModel
from biasline.models.base import Eraser, Matrix

_NO_STATES = "its forward function returns no hidden states"


@dataclass(frozen=True)
class CustomModel:
    """Any causal language model, for `measure` and `Logger.log`.

    `forward` takes token ids (sentences, tokens) with no padding. It returns the logits (sentences,
    tokens, vocabulary), or those and the hidden states (sentences, tokens, width): the top
    layer's, or a list of each block's. By default it is the module's own. `context` is the most
    tokens that the model can read.
    """

    module: nn.Module
    embedding: nn.Embedding
    context: int
    forward: Callable[[Tensor], Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.embedding, nn.Embedding) or not any(
            each is self.embedding for each in self.module.modules()
        ):
            raise InputError("The embedding must be the module's own nn.Embedding of its tokens.")
        if self.context < 3:
            raise InputError(
                f"A context of {self.context} tokens holds no prompt; give the true one."
            )

    @property
    def architecture(self) -> str:
        return f"{self.embedding.embedding_dim}-wide {type(self.module).__name__} (custom)"

    @property
    def tied_heads(self) -> list[nn.Module]:
        weight = self.embedding.weight
        modules = (each for each in self.module.modules() if each is not self.embedding)
        return [each for each in modules if getattr(each, "weight", None) is weight]

    def run(self, ids: Tensor) -> tuple[Tensor, list[Tensor]]:
        logits: Any
        output = (self.forward or self.module)(ids)
        logits, states = (*output, None)[:2] if isinstance(output, tuple | list) else (output, None)
        layers = (
            [] if states is None else [*states] if isinstance(states, tuple | list) else [states]
        )
        for name, each in (("logits", logits), *(("hidden states", layer) for layer in layers)):
            if not isinstance(each, Tensor) or each.ndim != 3 or each.shape[:2] != ids.shape:
                found = tuple(each.shape) if isinstance(each, Tensor) else type(each).__name__
                raise InputError(
                    f"For token ids of the shape {tuple(ids.shape)}, the model's {name} are "
                    f"{found}; give a `forward` that returns them for each sentence and token."
                )
        if logits.shape[2] != self.embedding.num_embeddings:
            raise InputError(
                f"The model gives {logits.shape[2]:,} logits for {self.embedding.num_embeddings:,} "
                "rows of its embedding; give a `forward` that returns the logits first."
            )
        return logits, layers


@dataclass(frozen=True)
class CustomAdapter(TransformerModel):
    """Its `network` is a `CustomModel`, which is left as it was found."""

    @property
    def architecture(self) -> str:
        return str(self.network.architecture)

    def lacks(self, capability: Capability) -> str | None:
        return _NO_STATES if capability is Capability.SENTENCE_STATES and not self._layers else None

    def require_sound(self) -> None:
        """A model that mixes sentences up, or reads them from the right, would give wrong
        numbers."""
        with self._running():
            pair, again, alone = (
                self._logits(self._tensor(ids)).float()
                for ids in ([[1, 2, 3], [3, 1, 0]], [[1, 2, 3], [3, 1, 0]], [[3, 1]])
            )
        slack = (1e-3 if self.runtime.dtype == "float32" else 5e-2) * pair.abs().max()
        if (pair - again).abs().max() > slack:
            raise InputError(
                "The model gives other logits each time; turn off its dropout in eval mode, and "
                "keep no state between calls."
            )
        if (pair[1, :2] - alone[0]).abs().max() > slack:
            raise InputError(
                "The model's logits depend on later tokens or on other sentences; give a `forward` "
                "that is causal, and takes ids as (sentences, tokens)."
            )

    def hidden_states(self, texts: Sequence[str]) -> dict[str, Matrix]:
        if not self._layers:
            raise NotApplicableError(_NO_STATES)
        return super().hidden_states(texts)

    def erased_at(self, layer: str, directions: Eraser | Matrix) -> TransformerModel:
        if layer != EMBEDDING:
            raise NotApplicableError("a custom model can be edited only at its embedding")
        return self.without(directions, input_only=True)

    def _layer_states(self, encoded: list[list[int]]) -> dict[str, Matrix]:
        order, found = [], []
        for batch in batches(encoded, lambda length: self.budget.tokens // length):
            with self._running():
                _, layers = self.network.run(self._tensor([encoded[index] for index in batch]))
            found.append([layer[:, -1].cpu().double().numpy() for layer in layers])
            order += batch
        by_layer = enumerate(zip(*found, strict=True))
        return {str(n): np.concatenate(parts)[np.argsort(order)] for n, parts in by_layer}

    def _packs(self, encoded: list[list[int]]) -> bool:
        return False

    def _top_states(self, ids: Tensor) -> Tensor:
        states: Tensor = self.network.run(ids)[1][-1]
        return states

    def _logits(self, ids: Tensor) -> Tensor:
        logits: Tensor = self.network.run(ids)[0]
        return logits

    def _logits_at(self, ids: Tensor, places: Tensor) -> Tensor:
        with self._running():
            return self._logits(ids)[torch.arange(len(ids))[:, None], places]

    @cached_property
    def _layers(self) -> int:
        with self._running(edited=False):
            return len(self.network.run(self._tensor([[0, 1]]))[1])

    @cached_property
    def _context(self) -> int:
        return int(self.network.context)

    @cached_property
    def _edits(self) -> list[tuple[Any, nn.Parameter]]:
        if not self.words.erasers:
            return []
        like, heads = self.network.embedding.weight, self.network.tied_heads
        edits = [(self.network.embedding, self.words)]
        edits += [(head, self.decoder) for head in heads if self.decoder is not None]
        return [(module, nn.Parameter(own.matrix().to(like), False)) for module, own in edits]

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        """Not in inference mode, as a tensor that the model caches there could never be trained
        on."""
        modes = {module: module.training for module in self.network.module.modules()}
        device = torch.device(self.runtime.device)
        gpus = [device] * (device.type == "cuda")
        try:
            self.network.module.eval()
            with (
                torch.no_grad(),
                torch.random.fork_rng(gpus),
                torch.autocast(device.type, enabled=False),
            ):
                yield
        finally:
            for module, mode in modes.items():
                module.training = mode
