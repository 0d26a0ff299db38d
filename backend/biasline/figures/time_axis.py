"""The timeline's scale: steps, tokens or epochs, on a log scale that still shows step 0."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal

from biasline.domain.formatting import clock_name, compact
from biasline.domain.studies.run import Clock, TrainingPosition
from biasline.figures.chart import Json, axis_style

TimeUnit = Literal["tokens", "step", "epoch", "position"]
Scale = Literal["log", "linear"]

_TITLES = {
    "tokens": "Tokens seen",
    "step": "Training step",
    "epoch": "Epoch",
    "position": "Checkpoint, in order",
}
_ZERO_GAP = 0.45  # in decades, left of the first checkpoint


def time_units(positions: Sequence[TrainingPosition], clock: Clock) -> list[TimeUnit]:
    """The run's clock, and whichever other units are known throughout and keep rising."""

    def usable(unit: TimeUnit) -> bool:
        values = [getattr(position, unit) for position in positions]
        return None not in values and all(a < b for a, b in pairwise(values))

    units: tuple[TimeUnit, ...] = ("tokens", "step", "epoch", "position")
    return [u for u in units if u == clock or (u in ("tokens", "epoch") and usable(u))]


def name_in(unit: TimeUnit, position: TrainingPosition) -> str:
    if unit == "tokens":
        return f"{compact(position.tokens or 0)} tokens"
    if unit == "epoch":
        return (
            f"epoch {position.epoch or 0:.3g}"
            if (position.epoch or 0) < 100
            else f"epoch {position.epoch:,.0f}"
        )
    return clock_name(unit, position.step)


class TimeAxis:
    """`positions` may include a run's planned end, so that a live study's curves grow into it."""

    def __init__(
        self, positions: Iterable[TrainingPosition], unit: TimeUnit = "tokens", scale: Scale = "log"
    ):
        self.unit = unit
        values = {self.value(position) for position in positions}
        self.lone = min(values) if len(values) == 1 else None  # a single checkpoint has no scale
        self.scale = "linear" if unit == "position" or self.lone is not None else scale
        positive = [value for value in values if value > 0] or [1]
        self._last = max(positive)
        self._first = min(positive) if len(positive) > 1 else self._last / 10
        # An imported run may begin long after step 0, for which the log scale then keeps no room.
        late = min(values, default=0) > 0 and (self.scale == "log" or unit == "position")
        self.start, self.end = self._place(self._first if late else 0), self._place(self._last)
        if self.lone is not None:
            margin = max(1, self.lone / 1000)
            self.start, self.end = self.lone - margin, self.lone + margin

    def value(self, position: TrainingPosition) -> float:
        return float(getattr(position, "step" if self.unit == "position" else self.unit) or 0)

    def place(self, position: TrainingPosition) -> float:
        return self._place(self.value(position))

    def name(self, position: TrainingPosition) -> str:
        return name_in(self.unit, position)

    def edges(self, positions: Sequence[TrainingPosition]) -> list[float]:
        """The borders of heat-map cells centred on the positions."""
        places = [self.place(position) for position in positions]
        middles = [(a + b) / 2 for a, b in pairwise(places)]
        margin = (0.02 if self.lone is None else 0.5) * (self.end - self.start)
        return [places[0] - margin, *middles, places[-1] + margin]

    def ticks(self) -> dict[float, str]:
        """Place → label."""
        if self.lone is not None:
            values = [self.lone]
        elif self.scale == "linear":
            size = 10 ** math.floor(math.log10(self._last / 2))
            size *= next(m for m in (1, 2, 5) if self._last / (size * m) <= 7)
            size = size if self.unit == "epoch" else max(size, 1)
            values = [size * i for i in range(int(self._last / size + 1e-9) + 1)]
        else:
            low, high = math.log10(self._first), math.log10(self._last)
            marks = (1, 2, 5) if high - low < 2 else (1, 3) if high - low < 4 else (1,)
            decades = range(math.floor(low), math.floor(high) + 1)
            values = [mark * 10.0**decade for decade in decades for mark in marks]
            values = [0, *(v for v in values if self._first * 0.999 <= v <= self._last * 1.001)]
            if len(values) < 3:  # the ends then, without a mark that would run into one
                apart = (v for v in values if not v or self._first * 1.2 < v < self._last / 1.2)
                values = [*apart, self._first, self._last]
        shown = (value for value in values if self._place(value) >= self.start - 1e-9)
        return {self._place(value): compact(value) for value in shown}

    def style(self) -> Json:
        ticks, margin = self.ticks(), 0.02 * (self.end - self.start)
        return axis_style(
            _TITLES[self.unit] + (" (log scale)" if self.scale == "log" else ""),
            tickvals=list(ticks),
            ticktext=list(ticks.values()),
            tickangle=0,
            range=[self.start - margin, self.end + margin],
        )

    def _place(self, value: float) -> float:
        if self.scale == "linear":
            return float(value)
        return math.log10(value) if value > 0 else math.log10(self._first) - _ZERO_GAP
