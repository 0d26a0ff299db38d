"""The training objective: the full softmax, or a sampled estimate of it."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from biasline.training.network import TiedLstm


class SoftmaxLoss:
    """With `negatives`, each target competes with that many words drawn from unigram^0.75.

    Subtracting each candidate's log sampling probability makes the sum over the samples an
    estimate of the full normaliser (Jean et al. 2015). A vocabulary with no more words than
    samples gets the full softmax, which is then the cheaper one.
    """

    def __init__(self, counts: NDArray[np.int64], negatives: int, device: torch.device) -> None:
        self.negatives = negatives if negatives < len(counts) else 0
        weights = np.maximum(counts, 1) ** 0.75
        self.probabilities = torch.tensor(weights / weights.sum(), dtype=torch.float32).to(device)
        self.log_expected = (self.probabilities * max(self.negatives, 1)).log()

    def __call__(
        self, network: TiedLstm, outputs: Tensor, targets: Tensor, generator: torch.Generator
    ) -> Tensor:
        """The loss in nats of each of outputs (tokens, width) against targets (tokens,)."""
        if not self.negatives:
            logits = self.logits(network, outputs, targets)
            return functional.cross_entropy(logits, targets, reduction="none")
        samples = torch.multinomial(self.probabilities, self.negatives, True, generator=generator)
        words = torch.cat([targets, samples])
        sizes = [len(targets), self.negatives]
        target_rows, sample_rows = functional.embedding(words, network.embedding).split(sizes)
        offsets = functional.embedding(words, (network.bias - self.log_expected)[:, None])[:, 0]
        target_offsets, sample_offsets = offsets.split(sizes)
        true = (outputs * target_rows).sum(1) + target_offsets
        rivals = functional.linear(outputs, sample_rows, sample_offsets)
        rivals = rivals.masked_fill(targets[:, None] == samples, -torch.inf)
        logits = torch.cat([true[:, None], rivals], dim=1)
        return functional.cross_entropy(logits, torch.zeros_like(targets), reduction="none")

    def logits(self, network: TiedLstm, outputs: Tensor, targets: Tensor) -> Tensor:
        """Logits (tokens, words) whose cross entropy is this loss without the noise of sampling.

        The samples stand for all other words, but the target keeps its correction.
        """
        logits = functional.linear(outputs, network.embedding, network.bias)
        if not self.negatives:
            return logits
        return logits.scatter_add_(1, targets[:, None], -self.log_expected[targets, None])
