"""Adding up the pushes on a word's embedding between two checkpoints.

As in TracIn (Pruthi et al. 2020), a reading's push is its gradient times the step size. The
gradient is taken at weights on the line between the two checkpoints.

A passage that makes the word likelier also makes it a wrong guess more often, and each wrong guess
pushes it back. Those pushes nearly cancel what all its contexts have in common, which would
otherwise decide the ranking. So each passage is charged with its share of them.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from biasline.attribution.gradients import FixedModel, Values
from biasline.attribution.step_sizes import clipping_at, step_sizes
from biasline.corpus.encoding import EncodedCorpus
from biasline.corpus.passages import Places, positions_of
from biasline.models.checkpoints.trained import TrainingCheckpoint
from biasline.training.reading_order import ReadingOrder

_PIECES = 4
"""An interval is cut into this many, each with the weights of its middle."""
_SAMPLED_WINDOWS = 128
"""In each piece, for the text that does not mention the word."""
_MOST_DRAWS = 8
"""Of dropout. A piece with few windows can afford to read each several times."""
_LOGITS_AT_ONCE = 1 << 24


class InfluenceSum:
    """The pushes so far, for each of the word's `positions` in the text.

    A phrase's vector is the mean of its words' rows, so each has its share of the push.
    """

    def __init__(
        self, corpus: EncodedCorpus, order: ReadingOrder, key: Sequence[int], direction: Values
    ) -> None:
        self.corpus, self.order = corpus, order
        self.rows, counts = np.array(sorted(Counter(key).items()), dtype=np.int64).T.copy()
        self.shares = counts / len(key)
        self.positions = positions_of(corpus.ids, self.rows)
        self.effects = np.zeros(len(self.positions))
        self.elsewhere = 0.0
        self._row_of = self.rows.searchsorted(corpus.ids[self.positions])
        roles = [order.windows_of(self.positions, as_target) for as_target in (False, True)]
        self._windows = np.setdiff1d(np.concatenate(roles), [-1])
        self._model = FixedModel(corpus, order, direction)
        self._at_once = max(1, _LOGITS_AT_ONCE // len(corpus.vocabulary) // order.settings.bptt)
        self._clipping: dict[int, float] = {}

    def work(self, start: int, end: int) -> int:
        """How many windows `add` will read for the interval between two steps."""
        pieces = _pieces(start, end)
        return sum(len(self._read(*piece)[0]) + _SAMPLED_WINDOWS for piece in pieces)

    def add(
        self,
        before: TrainingCheckpoint,
        after: TrainingCheckpoint,
        on_windows: Callable[[int], None],
    ) -> None:
        start, end = before.header.step, after.header.step
        clipping = self._clipping_at(before), self._clipping_at(after)
        taken, taken_along = np.zeros((2, len(self.rows)))
        along, raised = booked = np.zeros((2, len(self.positions)))
        for first, last in _pieces(start, end):
            self._model.place(before, after, ((first + last - 1) / 2 - start) / (end - start))
            steps = np.arange(first, last)
            sizes = step_sizes(self.order, before.header, after.header, clipping, steps)
            epoch = self.order.plan.steps_per_epoch
            by_turn = np.bincount(steps % epoch, sizes, minlength=epoch).astype(np.float64)
            read, draws = self._read(first, last)
            for windows in self._batches(read):
                self._book(booked, windows, by_turn[self.order.turn(windows)] / draws)
                on_windows(len(windows))
            for windows in self._batches(self._sample(steps)):
                mass, pull = self._model.rivalry(windows, self.rows)
                taken, taken_along = taken + sizes.sum() * mass, taken_along + sizes.sum() * pull
                on_windows(len(windows))
        # A sample tells which way wrong guesses push. How hard, in all, follows from the word's
        # output bias: they lower it by what the passages raised it, less what it grew.
        typical = taken_along / taken.clip(1e-300)
        grown = (after.weights["decoder.bias"] - before.weights["decoder.bias"]).numpy()[self.rows]
        self.effects += (along - raised * typical[self._row_of]) * self.shares[self._row_of]
        self.elsewhere += float(self.shares @ (grown * typical))

    def _book(self, booked: Values, windows: Places, sizes: Values) -> None:
        """Adds to each position's push along the direction, and to that on its output bias."""
        pushes = self._model.pushes(windows, self.rows)
        positions = windows + np.arange(self.order.settings.bptt + 1)[:, None]
        ours = np.isin(self.corpus.ids[positions], self.rows)
        places = self.positions.searchsorted(positions[ours])
        for total, values in zip(booked, (pushes.along, pushes.on_bias), strict=True):
            np.add.at(total, places, (values * sizes)[ours])

    def _read(self, start: int, end: int) -> tuple[Places, int]:
        """The windows with the word, each once for every draw of dropout; and how many draws."""
        windows = self._windows[self.order.readings(self._windows, start, end) > 0]
        affordable = min(_MOST_DRAWS, _SAMPLED_WINDOWS // max(1, len(windows)))
        draws = max(1, affordable) if self.order.settings.dropout else 1
        return np.tile(windows, draws), draws

    def _sample(self, steps: Places) -> Places:
        random = np.random.default_rng(steps[0])
        streams = random.integers(self.order.settings.batch_size, size=_SAMPLED_WINDOWS)
        turns = random.choice(steps, _SAMPLED_WINDOWS) % self.order.plan.steps_per_epoch
        return self.order.window(streams, turns)

    def _batches(self, windows: Places) -> Iterator[Places]:
        return (windows[i : i + self._at_once] for i in range(0, len(windows), self._at_once))

    def _clipping_at(self, snapshot: TrainingCheckpoint) -> float:
        if (step := snapshot.header.step) not in self._clipping:
            self._clipping[step] = clipping_at(self.corpus, self.order, snapshot)
        return self._clipping[step]


def _pieces(start: int, end: int) -> list[tuple[int, int]]:
    return list(
        pairwise(sorted({start + (end - start) * i // _PIECES for i in range(_PIECES + 1)}))
    )
