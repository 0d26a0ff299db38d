"""The training objective: the full softmax, or a sampled estimate of it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from biasline.training.lstm import TiedLstm

_LOGITS_AT_ONCE = 50_000_000
_LARGEST_ODDS = 1e20  # against a target; float32 ends near 1e38
_NEVER = -1e30  # a logit; with minus infinity, a target that is its only rival would give NaN

_Found = tuple[Tensor, Tensor, Tensor, Tensor]
"""A loss, and its gradients on the outputs, the embedding and the bias."""


@dataclass
class WatchedRows:
    """Asks a loss for its gradient on the logits of some rows: `of_logits` (tokens, rows)."""

    rows: Tensor
    of_logits: Tensor = field(init=False)


class SoftmaxLoss:
    """With `negatives`, each target competes with that many words drawn from unigram^0.75.

    Subtracting each candidate's log sampling probability makes the sum over the samples an
    estimate of the full normaliser (Jean et al. 2015). A vocabulary with no more words than
    samples gets the full softmax, which is then the cheaper one.
    """

    def __init__(self, counts: NDArray[np.int64], negatives: int, device: torch.device) -> None:
        self.negatives = negatives if negatives < len(counts) else 0
        weights = np.maximum(counts, 1) ** 0.75
        self.probabilities = torch.tensor(weights / weights.sum(), dtype=torch.float32)
        self.log_expected = (self.probabilities * max(self.negatives, 1)).log().to(device)

    def __call__(
        self,
        network: TiedLstm,
        outputs: Tensor,
        targets: Tensor,
        generator: torch.Generator,
        weights: Tensor | None = None,
        watched: WatchedRows | None = None,
    ) -> Tensor:
        """The mean loss in nats of outputs (tokens, width) against targets (tokens,).

        `weights` (tokens,) multiply the tokens' losses.
        """
        shares = (torch.ones_like(outputs[:, 0]) if weights is None else weights) / len(targets)
        inputs = (outputs, network.embedding, network.bias)
        with torch.no_grad():
            if self.negatives:
                found = self._sampled(*inputs, targets, shares, generator, watched)
            else:
                found = _full(*inputs, targets, shares, watched)
        loss: Tensor = _Known.apply(found, *inputs)  # type: ignore[no-untyped-call]
        return loss

    def _sampled(
        self,
        outputs: Tensor,
        embedding: Tensor,
        bias: Tensor,
        targets: Tensor,
        shares: Tensor,
        generator: torch.Generator,
        watched: WatchedRows | None,
    ) -> _Found:
        """A word that is drawn n times is one rival of n times the weight, but none to itself."""
        if generator.device.type != "cpu":  # CUDA's multinomial does not repeat
            generator = torch.Generator().manual_seed(generator.initial_seed())
        drawn = torch.multinomial(self.probabilities, self.negatives, True, generator=generator)
        rivals, times = (each.to(outputs.device) for each in drawn.unique(return_counts=True))
        offsets, own_rows, rows = bias - self.log_expected, embedding[targets], embedding[rivals]
        own = torch.linalg.vecdot(outputs, own_rows) + offsets[targets]
        logits = functional.linear(outputs, rows, offsets[rivals] + times.log())
        places = torch.searchsorted(rivals, targets).clamp_(max=len(rivals) - 1)[:, None]
        logits.scatter_add_(1, places, (rivals[places] == targets[:, None]) * _NEVER)
        odds = _normalise(logits) - own  # of any rival against the target, as a logarithm
        lost = (odds.sigmoid() * shares)[:, None]
        if watched:
            columns = torch.searchsorted(rivals, watched.rows).clamp_(max=len(rivals) - 1)
            as_rivals = logits[:, columns] * (rivals[columns] == watched.rows)
            watched.of_logits = (as_rivals - (targets[:, None] == watched.rows).float()) * lost

        pushes = outputs * lost
        of_embedding, of_bias = torch.zeros_like(embedding), torch.zeros_like(bias)
        of_embedding[rivals], of_bias[rivals] = logits.T @ pushes, lost[:, 0] @ logits
        _add_rows(of_embedding, targets, pushes.neg_())
        _add_rows(of_bias[:, None], targets, -lost)
        of_outputs = own_rows.addmm_(logits, rows, beta=-1).mul_(lost)
        return functional.softplus(odds) @ shares, of_outputs, of_embedding, of_bias


def _full(
    outputs: Tensor,
    embedding: Tensor,
    bias: Tensor,
    targets: Tensor,
    shares: Tensor,
    watched: WatchedRows | None,
) -> _Found:
    """A block of tokens at a time, in one buffer: the `paper` preset's logits fill 900 MB.

    Two more columns let the matrix products add the bias, subtract the target's logit and find the
    normaliser. That leaves one other pass over the logits, for the exponential.
    """
    own_rows, width = embedding[targets], outputs.shape[1]
    own = torch.linalg.vecdot(outputs, own_rows) + bias[targets]
    states = torch.column_stack([outputs, torch.ones_like(own), -own])
    rows = torch.column_stack([embedding, bias, torch.ones_like(bias)])
    sums, of_rows = torch.empty_like(states), torch.zeros_like(rows)
    size = max(1, _LOGITS_AT_ONCE // len(rows))
    buffer = outputs.new_empty(min(size, len(states)), len(rows))
    for block, summed, share in zip(*(x.split(size) for x in (states, sums, shares)), strict=True):
        odds = buffer[: len(block)]
        torch.mm(torch.mm(block, rows.T, out=odds).exp_(), rows, out=summed)
        if not summed[:, -1].max() < _LARGEST_ODDS:  # so subtract the largest logit after all
            largest = torch.mm(block, rows.T, out=odds).amax(dim=1, keepdim=True)
            block[:, -1:] -= largest
            torch.mm(odds.sub_(largest).exp_(), rows, out=summed)
        of_rows.addmm_(odds.T, block * (share / summed[:, -1])[:, None])
    if watched:
        chances = (states @ rows[watched.rows].T).exp() / sums[:, -1:]
        watched.of_logits = (chances - (targets[:, None] == watched.rows).float()) * shares[:, None]
    _add_rows(of_rows, targets, states * -shares[:, None])
    losses = sums[:, -1].log() - states[:, -1] - own
    of_outputs = (sums[:, :width] / sums[:, -1:] - own_rows) * shares[:, None]
    return losses @ shares, of_outputs, of_rows[:, :width], of_rows[:, width]


def _normalise(logits: Tensor) -> Tensor:
    """Turn each row into probabilities in place, and return the logarithm of its normaliser."""
    largest = logits.amax(dim=1)
    if logits.is_cpu:
        torch.softmax(logits, 1, out=logits)
    else:  # no other kernel is known to allow its input as its output
        logits.copy_(logits.softmax(dim=1))
    return largest - logits.amax(dim=1).log()


def _add_rows(matrix: Tensor, rows: Tensor, values: Tensor) -> None:
    """In a fixed order, so that a run repeats: `index_add_` has none on a GPU."""
    if matrix.is_cpu:
        matrix.index_add_(0, rows, values)
    else:
        matrix.index_put_((rows,), values, accumulate=True)


class _Known(torch.autograd.Function):
    """Hands autograd a loss whose gradients were worked out with it."""

    @staticmethod
    def forward(ctx: Any, found: _Found, *inputs: Tensor) -> Tensor:
        loss, *ctx.gradients = found
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        gradients, ctx.gradients = ctx.gradients, None
        return None, *(gradient.mul_(scale) for gradient in gradients)
