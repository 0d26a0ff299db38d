"""Running an LSTM or a GRU over a tree of prefixes, one depth at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn

from biasline.models.adapters.prefix_trees import Indices, Level, prefix_trees

_NODES = 4_000  # in one tree; more would save nothing, and leave the cache


@dataclass(frozen=True)
class Forest:
    """Sentences that are ready to be read by any model with their vocabulary."""

    size: int
    words: Indices
    trees: list[list[Level]]  # whose tokens are places in `words`

    @classmethod
    def of(cls, encoded: Sequence[Sequence[int]]) -> "Forest":
        words = sorted({*chain.from_iterable(encoded)})
        places = {word: place for place, word in enumerate(words)}
        trees = prefix_trees([tuple(map(places.__getitem__, ids)) for ids in encoded], _NODES)
        return cls(len(encoded), np.array(words), [list(tree.levels()) for tree in trees])


@torch.inference_mode()
def last_states(rnn: nn.RNNBase, embedding: Tensor, forest: Forest) -> Tensor:
    """The top layer's state after each sentence, from a zero state: (sentences, hidden).

    A word meets the first layer's weights once, and a node the recurrent ones once, however many
    children it has.
    """
    layers = [_Layer(*weights) for weights in rnn.all_weights]
    looked_up = layers[0].from_input(embedding[torch.from_numpy(forest.words)])
    step = _lstm if isinstance(rnn, nn.LSTM) else _gru
    found = torch.empty(forest.size, rnn.hidden_size)
    widest = max(len(level.tokens) for tree in forest.trees for level in tree)
    # Fresh memory for each product would cost a quarter as much as the product.
    buffers = torch.empty(3, widest, looked_up.shape[1])
    for tree in forest.trees:
        carried = [(torch.zeros(1, rnn.hidden_size),) * 2] * len(layers)
        for level in tree:
            gates, recurrent, distinct = buffers[:, : len(level.tokens)]
            for index, layer in enumerate(layers):
                if index:
                    layer.from_input(carried[index - 1][0], gates)
                else:
                    _rows(looked_up, level.tokens, gates)
                hidden, kept = carried[index]
                parents = _rows(hidden, level.branching)
                _rows(layer.from_state(parents, distinct[: len(parents)]), level.branch, recurrent)
                carried[index] = step(gates, recurrent, _rows(kept, level.parents))
            found.index_copy_(
                0, torch.from_numpy(level.sentences), _rows(carried[-1][0], level.ends)
            )
    return found


class _Layer:
    def __init__(self, inputs: Tensor, states: Tensor, *biases: Tensor) -> None:
        self.weights = (inputs.T.contiguous(), states.T.contiguous())
        self.biases = biases or (inputs.new_zeros(len(inputs)),) * 2

    def from_input(self, values: Tensor, out: Tensor | None = None) -> Tensor:
        return torch.addmm(self.biases[0], values, self.weights[0], out=out)

    def from_state(self, hidden: Tensor, out: Tensor) -> Tensor:
        return torch.addmm(self.biases[1], hidden, self.weights[1], out=out)


def _lstm(gates: Tensor, recurrent: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The new state, and what the next step keeps of it. The arguments are overwritten."""
    keep_new, keep_old, new, show = gates.add_(recurrent).chunk(4, dim=1)
    cell.mul_(keep_old.sigmoid_()).addcmul_(keep_new.sigmoid_(), _tanh(new))
    return _tanh(cell).mul_(show.sigmoid_()), cell


def _gru(gates: Tensor, recurrent: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
    (reset, update, new), old = gates.chunk(3, dim=1), recurrent.chunk(3, dim=1)
    new = _tanh(new.addcmul_(reset.add_(old[0]).sigmoid_(), old[2]))
    return (new.lerp_(hidden, update.add_(old[1]).sigmoid_()),) * 2


def _tanh(values: Tensor) -> Tensor:
    """NumPy's, since torch's takes several times as long on AMD's processors."""
    return torch.from_numpy(np.tanh(values.numpy()))


def _rows(matrix: Tensor, rows: Indices, out: Tensor | None = None) -> Tensor:
    return torch.index_select(matrix, 0, torch.from_numpy(rows), out=out)
