"""What windows of text do to one row of a tied embedding, under fixed weights.

The row gets gradient in three ways: as an input, as the target, and as a rival of other targets.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from biasline.corpus.encoding import EncodedCorpus
from biasline.corpus.passages import Places
from biasline.models.checkpoints.trained import TrainingCheckpoint
from biasline.training.losses import SoftmaxLoss
from biasline.training.lstm import TiedLstm
from biasline.training.reading_order import ReadingOrder

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Influences:
    """For each token (bptt + 1, windows): minus the summed loss's gradient on its own row along
    the direction, and on its own output bias."""

    along: Values
    on_bias: Values


class FixedModel:
    """The network at some point between two checkpoints."""

    def __init__(self, corpus: EncodedCorpus, order: ReadingOrder, direction: Values) -> None:
        settings = order.settings
        self.ids, self.order, self.device = corpus.ids, order, torch.device(settings.device)
        self.network = TiedLstm(len(corpus.vocabulary), settings, 0).to(self.device)
        self.network.requires_grad_(False)
        self.loss = SoftmaxLoss(corpus.counts, settings.negatives, self.device)
        self.direction = torch.tensor(direction, dtype=torch.float32, device=self.device)
        self.generator = torch.Generator(self.device).manual_seed(0)

    def place(self, before: TrainingCheckpoint, after: TrainingCheckpoint, share: float) -> None:
        for key, parameter in self.network.weights().items():
            parameter.copy_(before.weights[key].lerp(after.weights[key], share))

    def pushes(self, windows: Places, rows: Places) -> Influences:
        """Of the tokens that are one of `rows`; zero for the others."""
        tokens, state = self._arrive(windows)
        is_word = torch.isin(tokens, torch.from_numpy(rows).to(self.device))
        embedded = functional.embedding(tokens[:-1], self.network.embedding).requires_grad_()
        outputs, _ = self.network.read(embedded, state, self.generator)
        # No loss before the first mention depends on it, and the softmax is most of the cost.
        needed = (is_word.cumsum(0)[1:] > 0).flatten()
        targets = tokens[1:].flatten()[needed]
        logits = self.loss.logits(self.network, outputs[needed], targets)
        losses = functional.cross_entropy(logits, targets, reduction="none")
        [gradient] = torch.autograd.grad(losses.sum(), embedded)
        along, on_bias = torch.zeros((2, *tokens.shape), device=self.device)
        on_bias[1:].view(-1)[needed] = 1 - (-losses.detach()).exp()
        along[1:] = on_bias[1:] * (outputs.detach() @ self.direction).view_as(tokens[1:])
        along[:-1] -= gradient @ self.direction
        return Influences(_values(along * is_word), _values(on_bias * is_word))

    def rivalry(self, windows: Places, rows: Places) -> tuple[Values, Values]:
        """For each row: the probability that it takes from other targets, and the same sum
        weighted by where the model's state lies along the direction."""
        tokens, state = self._arrive(windows)
        outputs, _ = self.network(tokens[:-1], state, self.generator)
        chosen = torch.from_numpy(rows).to(self.device)
        logits = self.loss.logits(self.network, outputs, tokens[1:].flatten())
        taken = logits.softmax(dim=1)[:, chosen]
        taken *= tokens[1:].reshape(-1, 1) != chosen
        return _values(taken.sum(dim=0)), _values((outputs @ self.direction) @ taken)

    def _arrive(self, windows: Places) -> tuple[Tensor, Tensor]:
        """Their tokens, and the state after the window before, which stands in for all before."""
        settings = self.order.settings
        positions = windows + np.arange(-settings.bptt, settings.bptt + 1)[:, None]
        tokens = torch.from_numpy(np.asarray(self.ids[positions.clip(0)], dtype=np.int64))
        lead, own = tokens.to(self.device).split([settings.bptt, settings.bptt + 1])
        shape = (settings.layers, 2, len(windows), settings.width)
        _, state = self.network(lead, torch.zeros(shape, device=self.device), self.generator)
        goes_on = torch.from_numpy(self.order.turn(windows) > 0).to(self.device)
        return own, state * goes_on[:, None]


def _values(tensor: Tensor) -> Values:
    return np.asarray(tensor.cpu().numpy(), dtype=np.float64)
