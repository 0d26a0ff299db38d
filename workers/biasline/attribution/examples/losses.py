"""A causal Transformer's loss on token sequences, in a form that gradients can be taken of."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

BATCH_TOKENS = 512
"""Their logits are what takes memory."""


class Tokens(NamedTuple):
    """The first `given` are only read, and the rest predicted."""

    ids: tuple[int, ...]
    given: int


def batched(sequences: Sequence[Tokens]) -> Iterator[list[int]]:
    """Indices into `sequences`, of like lengths."""
    batch: list[int] = []
    for index in sorted(range(len(sequences)), key=lambda each: len(sequences[each].ids)):
        if batch and (len(batch) + 1) * len(sequences[index].ids) > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


class Batch:
    """Padded on the right, where a causal model does not see it."""

    def __init__(self, sequences: Sequence[Tokens], device: str) -> None:
        ids = pad_sequence([torch.tensor(each.ids) for each in sequences], True, -1).to(device)
        given = torch.tensor([each.given for each in sequences], device=device)
        self.inputs, self.is_token = ids[:, :-1].clamp(min=0), ids[:, 1:] >= 0
        self.is_scored = self.is_token & (torch.arange(1, ids.shape[1]).to(ids) >= given[:, None])
        self.targets = ids[:, 1:][self.is_scored]

    def logits(self, network: Any) -> Tensor:
        """(scored tokens, vocabulary). The head sees only those."""
        narrowed = []

        def narrow(_: object, inputs: tuple[Tensor, ...]) -> Tensor:
            narrowed.append(True)
            return inputs[0][self.is_scored][None]

        with network.get_output_embeddings().register_forward_pre_hook(narrow):
            logits: Tensor = network(input_ids=self.inputs, use_cache=False).logits
        return logits[0] if narrowed else logits[self.is_scored]

    def losses(self, network: Any) -> Tensor:
        """Each sequence's, summed over its tokens."""
        each = functional.cross_entropy(self.logits(network), self.targets, reduction="none")
        return each.new_zeros(self.is_scored.shape).masked_scatter(self.is_scored, each).sum(dim=1)
