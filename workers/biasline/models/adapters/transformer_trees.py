"""Running a causal Transformer over trees of prefixes, each packed into one sequence."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from biasline.models.adapters.continuations import Query
from biasline.models.adapters.prefix_trees import PrefixTree, prefix_trees
from biasline.models.base import Matrix

NODES = 96
"""In a tree. Attention grows as the square of this, and little more is shared beyond it."""

_SENTENCES_IN_A_TREE, _MOST_NODES = 5, 512
"""For continuations, whose contexts can be long."""
_WORDS_AT_ONCE = 1024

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


def score_in_trees(body: Any, head: Any, queries: Sequence[Query], batch_tokens: int) -> Matrix:
    """Each query's summed log-probabilities. The head reads each scored prefix once."""
    usual = int(np.median([len(query.ids) for query in queries]))
    size = min(max(NODES, _SENTENCES_IN_A_TREE * usual), _MOST_NODES)
    trees = sorted(prefix_trees([q.ids for q in queries], size), key=lambda t: -len(t.tokens))
    found = np.zeros(len(queries))
    while trees:
        count = max(1, batch_tokens // 2 // len(trees[0].tokens))
        batch, trees = trees[:count], trees[count:]
        rows: dict[tuple[int, int], int] = {}  # of the states, by tree and node
        scored = []
        for number, tree in enumerate(batch):
            first = len(rows)
            for index, end in zip(tree.sentences, tree.ends, strict=True):
                path, query = tree.path(end), queries[index]
                for place, target in zip(query.places, query.targets, strict=True):
                    row = rows.setdefault((number, path[place]), len(rows))
                    scored.append((index, row, target))
            batch[number] = replace(tree, ends=[node for _, node in [*rows][first:]])
        states = last_states(body, batch, body.get_input_embeddings()).to(head.weight.dtype)
        owners, places, targets = (torch.tensor(each) for each in zip(*scored, strict=True))
        logits = torch.linalg.vecdot(
            states[places].cpu().double(), head.weight[targets].cpu().double()
        )
        logits += 0 if head.bias is None else head.bias[targets].cpu()
        np.add.at(found, owners.numpy(), (logits - _log_sums(states, head)[places]).numpy())
    return found


def _log_sums(states: Tensor, head: Any) -> Tensor:
    """The softmax's denominators. A few words' logits at a time stay in the processor's cache."""
    step = _WORDS_AT_ONCE if states.is_cpu else len(head.weight)
    parts = []
    for start in range(0, len(head.weight), step):
        bias = None if head.bias is None else head.bias[start : start + step]
        logits = functional.linear(states, head.weight[start : start + step], bias).float()
        top = logits.amax(1, keepdim=True)
        # Far below the top, exp gives denormal numbers, which are many times as slow.
        sums = logits.sub_(top).clamp_(min=-60).exp_().sum(1)
        parts.append(sums.cpu().double().log() + top[:, 0].cpu())
    return torch.stack(parts).logsumexp(0)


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
