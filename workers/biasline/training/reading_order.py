"""The order of batches, backwards: at which steps a run reads a place in its text."""

from dataclasses import dataclass

import numpy as np

from biasline.corpus.passages import Places
from biasline.domain.presets import TrainingSettings
from biasline.training.schedule import Plan, make_plan


@dataclass(frozen=True)
class ReadingOrder:
    """A window is the `bptt + 1` tokens that one stream has in one step. It goes by its start."""

    corpus_tokens: int
    settings: TrainingSettings
    plan: Plan

    @property
    def stream_length(self) -> int:
        return self.corpus_tokens // self.settings.batch_size

    def window(self, streams: Places, turns: Places) -> Places:
        """`turns` are steps within an epoch."""
        return streams * self.stream_length + turns * self.settings.bptt

    def turn(self, windows: Places) -> Places:
        return windows % self.stream_length // self.settings.bptt

    def windows_of(self, positions: Places, as_target: bool = False) -> Places:
        """Where each token is an input, or is predicted; -1 where it is in no batch."""
        streams, offsets = np.divmod(positions, self.stream_length)
        turns = (offsets - as_target) // self.settings.bptt
        is_read = (streams < self.settings.batch_size) & (turns < self.plan.steps_per_epoch)
        return np.where(is_read & (turns >= 0), self.window(streams, turns), -1)

    def readings(self, windows: Places, start: int, end: int) -> Places:
        """How often each window is read between the checkpoints at two steps."""
        turns, epoch = self.turn(windows), self.plan.steps_per_epoch
        return ((end - 1 - turns) // epoch - (start - 1 - turns) // epoch) * (windows >= 0)

    def times_read(self, positions: Places, start: int, end: int) -> Places:
        """How often each token is read between two steps, as an input or as a target."""
        inputs, targets = (self.windows_of(positions, as_target) for as_target in (False, True))
        return np.maximum(self.readings(inputs, start, end), self.readings(targets, start, end))

    @classmethod
    def of(cls, corpus_tokens: int, settings: TrainingSettings) -> "ReadingOrder":
        return cls(corpus_tokens, settings, make_plan(settings, corpus_tokens))
