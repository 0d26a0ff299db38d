"""Running a causal Transformer over trees of prefixes, each packed into one sequence."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from biasline.models.adapters.prefix_trees import PrefixTree

NODES = 96
"""In a tree. Attention grows as the square of this, and little more is shared beyond it."""

PACKABLE = (
    "gemma",
    "gpt2",
    "gpt_neox",
    "llama",
    "mistral",
    "olmo",
    "olmo2",
    "phi",
    "qwen2",
    "qwen3",
)
"""Those that a test shows to obey a mask and positions, and to have a plain linear head. Others,
with ALiBi, local attention or a recurrent state, would go by a token's place in the packed
sequence, and be silently wrong."""


def can_pack(config: Any, longest: int) -> bool:
    """Our mask replaces that of a sliding window, so the window must hold every sentence."""
    window = getattr(config, "sliding_window", None) or longest
    # Such a rotary embedding changes with the longest position in the batch.
    scaling = str(getattr(config, "rope_parameters", ""))
    is_fixed = "dynamic" not in scaling and "longrope" not in scaling
    looks_ahead = getattr(config, "use_bidirectional_attention", False)
    is_causal = getattr(config, "is_causal", True) and not looks_ahead
    return config.model_type in PACKABLE and longest <= window and is_fixed and is_causal


def last_states(
    body: Any, trees: Sequence[PrefixTree], embed: Callable[[Tensor], Tensor]
) -> Tensor:
    """The top layer's state at the end of each sentence, tree by tree: (sentences, hidden).

    A node has its depth for a position, and attends to its ancestors alone.
    """
    length = max(len(tree.tokens) for tree in trees)
    ids, positions = torch.zeros((2, len(trees), length), dtype=torch.long)
    seen = torch.eye(length, dtype=torch.bool).repeat(len(trees), 1, 1)  # padding sees itself
    for row, tree in enumerate(trees):
        size = len(tree.tokens)
        ids[row, :size], positions[row, :size] = torch.tensor([tree.tokens, tree.depths])
        seen[row, :size, :size] = torch.from_numpy(tree.ancestry())
    mask = torch.where(seen, 0.0, torch.finfo(body.dtype).min)[:, None].to(body.device, body.dtype)
    ids, positions = ids.to(body.device), positions.to(body.device)
    ends = torch.tensor([row * length + end for row, tree in enumerate(trees) for end in tree.ends])
    blocks = body.h if hasattr(body, "h") else body.layers
    with _only_at(ends, ids.shape, blocks[-1].mlp):
        output = body(
            inputs_embeds=embed(ids), position_ids=positions, attention_mask=mask, use_cache=False
        )
    states: Tensor = output.last_hidden_state.flatten(0, 1)[ends]
    return states


@contextmanager
def _only_at(places: Tensor, shape: torch.Size, module: Any) -> Iterator[None]:
    """Nothing reads what the last feed-forward layer makes of the other tokens."""

    def narrow(_: object, inputs: tuple[Tensor, ...]) -> Tensor:
        return inputs[0].flatten(0, 1)[None, places]

    def widen(_: object, __: object, output: Tensor) -> Tensor:
        whole = output.new_zeros(*shape, output.shape[-1])
        whole.flatten(0, 1)[places] = output[0]
        return whole

    with module.register_forward_pre_hook(narrow), module.register_forward_hook(widen):
        yield
