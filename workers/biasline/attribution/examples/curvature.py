"""A Kronecker-factored Fisher matrix (K-FAC; Martens and Grosse 2015) of linear layers.

A layer's Fisher matrix is taken to be the covariance of its inputs times that of the gradients at
its outputs. Wide layers keep only diagonal blocks of each, so it takes about the weights' memory.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from biasline.attribution.examples.losses import Batch

DAMPING = 1.0
"""Added to a layer's eigenvalues, as a share of their mean."""
_BLOCK = 1024

Layers = Mapping[str, Any]
"""Linear layers by name. GPT-2's `Conv1D` is one whose weight is transposed."""


class _Covariance:
    def __init__(self) -> None:
        self._blocks: dict[int, Tensor] = {}

    def add(self, rows: Tensor) -> None:
        for place, part in enumerate(rows.split(_BLOCK, dim=1)):
            self._blocks[place] = self._blocks.get(place, 0) + part.T @ part

    def eigen(self) -> tuple[Tensor, list[Tensor]]:
        """All eigenvalues, and each block's eigenvectors."""
        values, vectors = zip(
            *(torch.linalg.eigh(block.cpu().double()) for block in self._blocks.values()),
            strict=True,
        )
        return torch.cat(values).clamp(min=0), [*vectors]


class Fisher:
    """The layers' weights must require gradients."""

    def __init__(self, network: Any, layers: Layers) -> None:
        self._network, self._layers = network, layers
        self._factors: dict[str, tuple[_Covariance, _Covariance]] = {}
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
            factors = self._factors.setdefault(name, (_Covariance(), _Covariance()))
            for factor, values in zip(factors, (inputs, gradient), strict=True):
                rows = values.flatten(0, -2)
                factor.add(rows[real] if len(rows) == len(real) else rows)  # an expert sees fewer

    def solve(self, name: str, gradient: Tensor) -> Tensor:
        """The damped inverse times a gradient of one layer's weight. Its factors are let go."""
        if name not in self._factors:
            return torch.zeros_like(gradient)
        (by_input, inputs), (by_output, outputs) = (f.eigen() for f in self._factors.pop(name))
        values, is_linear = by_output[:, None] * by_input, isinstance(self._layers[name], nn.Linear)
        if not values.any():
            return torch.zeros_like(gradient)
        matrix = (gradient if is_linear else gradient.T).cpu().double()
        matrix = _times(_times(matrix, inputs).T, outputs).T / (values + DAMPING * values.mean())
        matrix = _times(_times(matrix, [v.T for v in inputs]).T, [v.T for v in outputs]).T
        return (matrix if is_linear else matrix.T).to(gradient).contiguous()


def _times(matrix: Tensor, blocks: list[Tensor]) -> Tensor:
    """By the block-diagonal matrix."""
    parts = matrix.split(_BLOCK, dim=1)
    return torch.cat([part @ block for part, block in zip(parts, blocks, strict=True)], dim=1)
