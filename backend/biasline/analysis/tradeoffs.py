"""Which of a run's checkpoints trade bias against quality best."""

from collections.abc import Sequence
from dataclasses import dataclass

from biasline.analysis.bands import BandPoint, band
from biasline.analysis.pooling import difference_of
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.series import RunResults

TOLERANCE = 0.05
"""A checkpoint is as good as the best if its quality lies within this share of that."""


@dataclass(frozen=True)
class Option:
    """`loss` is its quality, turned so that lower is better."""

    gap: BandPoint
    quality: float
    loss: float

    @property
    def bias(self) -> float:
        return abs(self.gap.value or 0)


@dataclass(frozen=True)
class Tradeoffs:
    """`front` has those that no other beats on both counts, the best in quality first.

    `kept` is the best in quality, unless one that is about as good has a clearly smaller gap;
    `saving` is then by how much.
    """

    options: list[Option]
    front: list[Option]
    kept: Option
    saving: Estimate | None
    start: Option | None  # step 0, which is shown but is no choice


def tradeoffs(
    runs: Sequence[RunResults], gap: str, quality: str, higher_is_better: bool
) -> Tradeoffs | None:
    """Of the steps at which every seed has both. None with fewer than two."""
    whole = [
        {p.step: p for p in band(runs, n).points if len(p.values) == len(runs)}
        for n in (gap, quality)
    ]
    options = [
        Option(point, value := whole[1][step].value or 0, -value if higher_is_better else value)
        for step, point in whole[0].items()
        if step in whole[1]
    ]
    start = options.pop(0) if options and options[0].gap.step == 0 else None
    if len(options) + bool(start) < 2:
        return None
    front: list[Option] = []
    for option in sorted(options, key=lambda each: (each.loss, each.bias)):
        if not front or option.bias < front[-1].bias:
            front.append(option)
    best = front[0]
    near = [each for each in options if each.loss <= best.loss + TOLERANCE * abs(best.loss)]
    level = 1 - 0.05 / max(len(near) - 1, 1)  # the smallest of many is small partly by chance
    curves = {run.seed: run.series[gap].by_step() for run in runs}
    for option in (each for each in reversed(front[1:]) if each in near):
        ours, theirs = ({s: c[o.gap.step] for s, c in curves.items()} for o in (option, best))
        if (change := difference_of(ours, theirs, sizes=True)).side(level) < 0:
            return Tradeoffs(options, front, option, change.estimate(), start)
    return Tradeoffs(options, front, best, None, start)
