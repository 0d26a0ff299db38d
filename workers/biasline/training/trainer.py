"""The training loop."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from biasline.corpus.encoding import EncodedCorpus
from biasline.corpus.passages import Places
from biasline.domain.errors import DivergedError
from biasline.domain.presets import TrainingSettings
from biasline.models.checkpoints.trained import Header, TrainingCheckpoint
from biasline.training.devices import settle_hardware
from biasline.training.interventions import Edit
from biasline.training.losses import SoftmaxLoss, WatchedRows
from biasline.training.lstm import TiedLstm
from biasline.training.schedule import linear_rate, make_plan, positions_at

# As multiples of the loss of guessing uniformly: never reached by one step of a sound run, and
# never by the mean of enough steps.
_STEP_LOSS_LIMIT = 10.0
_MEAN_LOSS_LIMIT = 1.5
_ENOUGH_STEPS = 30


@dataclass(frozen=True)
class StepGradients:
    """Of one step's loss, token by token. The weights moved by minus `size` times the gradient."""

    positions: Places  # (bptt + 1, batch), in the text
    outputs: Tensor  # (bptt × batch, width)
    of_inputs: Tensor  # (bptt, batch, width), on the embeddings that were read
    of_logits: Tensor  # (bptt × batch, the observer's rows)
    size: float


class Observer(Protocol):
    """Is shown every step, and changes none."""

    rows: Places

    def observe(self, step: StepGradients) -> None: ...


class Trainer:
    """Trains one seed. Iterate over `run()` to get its checkpoints.

    Each step's random numbers come from the seed and the step alone, so nothing that happens
    between checkpoints can change the run, and one resumed from `start` ends with the same weights.
    With an `edit` it reads the same places in the same order, with the same random numbers.
    """

    def __init__(
        self,
        corpus: EncodedCorpus,
        settings: TrainingSettings,
        seed: int,
        start: TrainingCheckpoint | None = None,
        edit: Edit | None = None,
        observer: Observer | None = None,
    ) -> None:
        self.corpus, self.seed, self.edit = corpus, seed, edit or Edit()
        self.settings = settings = settle_hardware(settings)
        self.plan = make_plan(settings, len(corpus.ids))
        self.device = torch.device(settings.device)
        self.network = TiedLstm(len(corpus.vocabulary), settings, seed).to(self.device)
        self.loss = SoftmaxLoss(corpus.counts, settings.negatives, self.device)
        self.generator = torch.Generator(self.device)
        shape = (settings.layers, 2, settings.batch_size, settings.width)
        self.state = torch.zeros(shape, device=self.device)
        self.step, self.rate = 0, settings.learning_rate
        self.best_validation_loss: float | None = None
        self.observer = observer
        self.watched: WatchedRows | None = None
        if observer:
            self.watched = WatchedRows(torch.from_numpy(observer.rows).to(self.device))
        self.resumed = start is not None
        if start:
            self._restore(start)

    def run(
        self, on_step: Callable[[int], None] | None = None, until: int | None = None
    ) -> Iterator[TrainingCheckpoint]:
        if not self.resumed:
            yield self._snapshot(None)
        last = self.plan.steps if until is None else until
        for stop in [step for step in self.plan.checkpoint_steps if self.step < step <= last]:
            torch.set_num_threads(self.settings.threads or 1)
            losses = []
            while self.step < stop:
                losses.append(self.advance())
                self._check(losses[-1], _STEP_LOSS_LIMIT)
                self._adjust_rate()
                if on_step:
                    on_step(self.step)
            mean = sum(losses) / len(losses)
            if len(losses) >= _ENOUGH_STEPS:
                self._check(mean, _MEAN_LOSS_LIMIT)
            yield self._snapshot(mean)

    def advance(self) -> float:
        """One step of SGD; returns its loss."""
        if self.step % self.plan.steps_per_epoch == 0:
            self.state = torch.zeros_like(self.state)
        entropy = np.random.SeedSequence([self.seed, self.step]).generate_state(1)
        self.generator.manual_seed(int(entropy[0]))
        positions = positions_at(len(self.corpus.ids), self.settings, self.plan, self.step)
        ids, counted = self.edit.read(self.corpus.ids, positions)
        tokens = torch.from_numpy(ids).to(self.device)

        embedded = functional.embedding(tokens[:-1], self.network.embedding)
        outputs, self.state = self.network.read(embedded, self.state, self.generator)
        # Where a token does not count, the others keep the weight that they had.
        weights = torch.from_numpy(counted[1:].ravel()).to(self.device, torch.float32)
        targets = tokens[1:].flatten()
        loss = self.loss(self.network, outputs, targets, self.generator, weights, self.watched)
        parameters = list(self.network.parameters())
        *gradients, of_inputs = torch.autograd.grad(loss, [*parameters, embedded])
        norm = torch.nn.utils.get_total_norm(gradients).item()
        size = self.rate * min(1.0, self.settings.clip / (norm + 1e-6))
        with torch.no_grad():
            for parameter, gradient in zip(parameters, gradients, strict=True):
                parameter.sub_(gradient, alpha=size)
        if self.observer and self.watched:
            seen = outputs.detach(), of_inputs, self.watched.of_logits
            self.observer.observe(StepGradients(positions, *seen, size))
        self.step += 1
        return loss.item() / (float(counted[1:].mean()) or 1) if math.isfinite(norm) else math.nan

    def _adjust_rate(self) -> None:
        settings = self.settings
        if settings.schedule == "linear":
            self.rate = linear_rate(settings, self.plan, self.step)
        elif self.step % self.plan.steps_per_epoch == 0:
            loss = self._snapshot(None).model().likelihood(self.corpus.valid).mean_loss
            if self.best_validation_loss is None or loss < self.best_validation_loss:
                self.best_validation_loss = loss
            else:
                self.rate /= 4

    def _check(self, loss: float, limit: float) -> None:
        guessing = math.log(len(self.corpus.vocabulary))
        if not loss < limit * guessing:
            raise DivergedError(
                f"The loss diverged by step {self.step:,} (it is {loss:.3g}, and guessing gives "
                f"{guessing:.3g}); lower learning_rate from {self.settings.learning_rate:g}."
            )

    def _snapshot(self, train_loss: float | None) -> TrainingCheckpoint:
        header = Header(
            words=self.corpus.vocabulary.words,
            settings=self.settings,
            seed=self.seed,
            step=self.step,
            tokens=self.step * self.settings.tokens_per_step,
            epoch=self.step / self.plan.steps_per_epoch,
            learning_rate=self.rate,
            best_validation_loss=self.best_validation_loss,
            train_loss=train_loss,
        )
        weights = {k: v.detach().to("cpu", copy=True) for k, v in self.network.weights().items()}
        return TrainingCheckpoint(header, weights, {"hidden": self.state.to("cpu", copy=True)})

    def _restore(self, start: TrainingCheckpoint) -> None:
        with torch.no_grad():
            for key, parameter in self.network.weights().items():
                parameter.copy_(start.weights[key])
        self.state = start.state["hidden"].to(self.device, copy=True)
        self.step, self.rate = start.header.step, start.header.learning_rate
        self.best_validation_loss = start.header.best_validation_loss
