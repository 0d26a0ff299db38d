"""The Fisher matrix of linear layers, approximated by each one's input covariance.

K-FAC (Martens and Grosse 2015) takes a layer's Fisher matrix to be the covariance of its inputs
times that of the gradients at its outputs. Here the second is replaced by its mean variance.
Inverting it would favour words that the model never predicts, which no example can have taught.
Wide layers keep only diagonal blocks of the first, so it takes about the weights' memory.
"""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from biasline.attribution.examples.losses import Batch

DAMPING = 0.3
"""Added to a covariance's eigenvalues, as a share of their mean."""
_BLOCK = 1024

Layers = Mapping[str, Any]
"""Linear layers by name. GPT-2's `Conv1D` is one whose weight is transposed."""


class Fisher:
    """The layers' weights must require gradients."""

    def __init__(self, network: Any, layers: Layers) -> None:
        self._network, self._layers = network, layers
        self._inputs: dict[str, dict[int, Tensor]] = defaultdict(dict)  # by diagonal block
        self._outputs: dict[str, float] = defaultdict(float)
        self._generator = torch.Generator().manual_seed(0)

    def add(self, batch: Batch) -> None:
        """Targets are drawn from the model's own predictions, as the Fisher matrix is defined."""
        seen: list[tuple[str, Tensor, Tensor]] = []

        def keep(name: str, _: object, inputs: tuple[Tensor, ...], output: Tensor) -> None:
            seen.append((name, inputs[0].detach(), output))

        with ExitStack() as hooks:
            for name, layer in self._layers.items():
                hooks.enter_context(layer.register_forward_hook(partial(keep, name)))
            logits = batch.logits(self._network)
        shares = logits.detach().softmax(dim=1).cumsum_(dim=1)
        draws = torch.rand(len(shares), 1, generator=self._generator).to(shares) * shares[:, -1:]
        loss = functional.cross_entropy(
            logits, torch.searchsorted(shares, draws)[:, 0], reduction="sum"
        )
        outputs = [output for *_, output in seen]
        gradients = torch.autograd.grad(loss, outputs, materialize_grads=True)
        real = batch.is_token.flatten()
        for (name, inputs, _), gradient in zip(seen, gradients, strict=True):
            rows, blocks = inputs.flatten(0, -2), self._inputs[name]
            rows = rows[real] if len(rows) == len(real) else rows  # an expert sees fewer
            for place, part in enumerate(rows.split(_BLOCK, dim=1)):
                blocks[place] = blocks.get(place, 0) + part.T @ part
            self._outputs[name] += float(gradient.square().sum()) / gradient.shape[-1]

    def solve(self, name: str, gradient: Tensor) -> Tensor:
        """The damped inverse times a gradient of one layer's weight."""
        blocks = [block.cpu().double() for block in self._inputs[name].values()]
        is_linear = isinstance(self._layers[name], nn.Linear)
        columns = (gradient.T if is_linear else gradient).cpu().double()
        mean = sum(float(block.trace()) for block in blocks) / len(columns)
        if not mean * self._outputs[name] > 0:
            return torch.zeros_like(gradient)
        parts = [
            torch.linalg.solve(block + DAMPING * mean * torch.eye(len(block)), part)
            for block, part in zip(blocks, columns.split(_BLOCK), strict=True)
        ]
        solved = torch.cat(parts) / self._outputs[name]
        return (solved.T if is_linear else solved).to(gradient).contiguous()
