"""Recording the pushes on a word's embedding, while a stretch of training is run again.

As in TracIn (Pruthi et al. 2020), a reading's push is its gradient times the step size. At the
presets' rate the weights swing between checkpoints, so the gradients are those of the real steps.

A tied row gets gradient in three ways: as an input, as the target, and as a rival of other targets.
A passage that makes the word likelier also makes it a wrong guess more often, and each wrong guess
pushes it back. Those pushes nearly cancel what all its contexts have in common, which would
otherwise decide the ranking. So each passage is charged with its share of them.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from biasline.corpus.encoding import EncodedCorpus
from biasline.corpus.passages import Places, positions_of
from biasline.models.checkpoints.trained import TrainingCheckpoint
from biasline.training.trainer import StepGradients

Values = NDArray[np.float64]
Key = Sequence[int]


class PushRecorder:
    """The pushes along `direction` so far, for each of the word's `positions` in the text.

    `effects` are those pushes less what a mention gives to the `peers` too, so that they explain
    the word's move relative to those. `passages` and `elsewhere` add up to its own move.
    """

    def __init__(
        self, corpus: EncodedCorpus, key: Key, peers: Sequence[Key], direction: Values
    ) -> None:
        self.rows = np.unique(np.concatenate([key, *peers])).astype(np.int64)
        self.positions = positions_of(corpus.ids, set(key))
        self.effects = np.zeros(len(self.positions))
        self.passages = self.elsewhere = 0.0
        self._ids, self._direction = corpus.ids, direction
        self._own, self._theirs = self._shares([key]), self._shares(peers)
        self._row_of = self.rows.searchsorted(corpus.ids[self.positions])
        self._is_own = np.isin(np.arange(len(corpus.vocabulary)), key)
        # Since the last `settle`. By position: the push, that on the output bias, and readings.
        self._along, self._raised, self._read = np.zeros((3, len(self.positions)))
        # By row, as a wrong guess: the push on its output bias, and that along the direction.
        self._lowered, self._pushed_back = np.zeros((2, len(self.rows)))

    def observe(self, step: StepGradients) -> None:
        direction = torch.from_numpy(self._direction).to(step.outputs)
        states, as_inputs, on_biases = (
            np.asarray(each.cpu().numpy(), dtype=np.float64)
            for each in (step.outputs @ direction, step.of_inputs @ direction, step.of_logits)
        )
        on_biases *= -step.size
        as_rivals = on_biases.clip(max=0)  # only a target's logit is raised
        self._lowered += as_rivals.sum(axis=0)
        self._pushed_back += states @ as_rivals

        ours = self._is_own[self._ids[step.positions]]
        places = self._places(step.positions[:-1][ours[:-1]])
        self._along[places] -= step.size * as_inputs[ours[:-1]]
        self._read[places] += 1
        places, tokens = self._places(step.positions[1:][ours[1:]]), np.flatnonzero(ours[1:])
        raised = on_biases[tokens, self._row_of[places]].clip(min=0)
        self._along[places] += raised * states[tokens]
        self._raised[places] += raised
        self._read[places] += 1

    def settle(self, before: TrainingCheckpoint, after: TrainingCheckpoint) -> None:
        """Books the steps that were observed between two checkpoints.

        Wrong guesses lower a row's output bias by what its passages raised it, less what it grew.
        The part of their push that goes with that growth is no passage's.
        """
        moved, grown = (
            (after.weights[name][self.rows].double() - before.weights[name][self.rows]).numpy()
            for name in ("encoder.weight", "decoder.bias")
        )
        typical = self._pushed_back / self._lowered.clip(max=-1e-300)
        pushes = (self._along - self._raised * typical[self._row_of]) * self._own[self._row_of]
        common = self._theirs @ (moved @ self._direction - grown * typical)
        self.effects += pushes - common * self._read / max(1, self._read.sum())
        self.passages += float(pushes.sum())
        self.elsewhere += float(self._own @ (grown * typical))
        for tally in (self._along, self._raised, self._read, self._lowered, self._pushed_back):
            tally.fill(0)

    def _places(self, positions: Places) -> Places:
        return np.asarray(self.positions.searchsorted(positions), dtype=np.int64)

    def _shares(self, keys: Sequence[Key]) -> Values:
        """Each row's weight in the mean of some words. A phrase's vector is its words' mean."""
        shares = np.zeros(len(self.rows))
        for key in keys:
            np.add.at(shares, self.rows.searchsorted(key), 1 / len(key) / len(keys))
        return shares
