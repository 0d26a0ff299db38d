"""Averaging a run's curves and word values over the seeds of one arm."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from math import exp, fsum, log
from statistics import fmean

from pydantic import Field

from biasline.analysis.intervals import mean_interval
from biasline.analysis.onsets import OnsetRange
from biasline.analysis.pooling import mean_of
from biasline.domain.measures.series import Frame, Point, RunResults, Series
from biasline.domain.schema import Schema
from biasline.domain.studies.run import TrainingPosition

_LARGEST_EXPONENT = 700


class BandPoint(Point):
    """The mean over seeds. `low` and `high` cover the seeds as well as words or templates."""

    values: list[float] = Field(description="Of each seed that has one here.")
    own_low: float | None = Field(
        None, description="The mean of the seeds' own intervals, over words or templates."
    )
    own_high: float | None = None
    seed_low: float | None = Field(None, description="Student's 95% interval over seeds.")
    seed_high: float | None = None


class Band(Schema):
    measure: str
    label: str
    signature: str | None
    points: list[BandPoint]
    onset: OnsetRange | None = Field(None, description="When it left its no-bias value for good.")


class WordFrame(TrainingPosition):
    """One checkpoint's per-word values: each seed's, and their mean."""

    seeds: dict[str, list[float]]

    @property
    def seed_count(self) -> int:
        return max(map(len, self.seeds.values()), default=0)

    @cached_property
    def means(self) -> dict[str, float]:
        return {word: fsum(values) / len(values) for word, values in self.seeds.items()}


def combine(curves: Iterable[Iterable[Point]], like: Series | None = None) -> list[BandPoint]:
    """One point for each step (and k) at which any of the curves has one.

    `like` is any of their series, for its bounds and for whether it is pooled.
    """
    grouped: dict[tuple[int, int], list[Point]] = defaultdict(list)
    for curve in curves:
        for point in curve:
            grouped[point.step, point.k or 0].append(point)
    return [_average(grouped[key], like) for key in sorted(grouped)]


def _average(points: Sequence[Point], like: Series | None) -> BandPoint:
    first, valued = points[0], [point for point in points if point.value is not None]
    position = {"step": first.step, "tokens": first.tokens, "epoch": first.epoch, "k": first.k}
    if not valued:
        return BandPoint(**position, value=None, reason=first.reason, values=[])
    values = [point.value or 0.0 for point in valued]
    lows = [point.low for point in valued if point.low is not None]
    highs = [point.high for point in valued if point.high is not None]
    own = (fmean(lows), fmean(highs)) if lows and highs else None
    ends, pooled = own, bool(like and like.pooled and valued[0].deviations)
    if len(valued) > 1 or pooled:
        ends = mean_of(valued, pooled).ends()
    if ends and like and like.bounds:
        ends = max(ends[0], like.bounds[0]), min(ends[1], like.bounds[1])
    of_seeds = mean_interval(values)
    if like and like.log and min(values) > 0 and (logs := mean_interval([*map(log, values)])):
        low, high = (exp(min(end, _LARGEST_EXPONENT)) for end in logs)
        ends = of_seeds = min(low, fmean(values)), max(high, fmean(values))
    intervals = {"": ends, "own_": own, "seed_": of_seeds}
    fields = {
        kind + name: end
        for kind, pair in intervals.items()
        for name, end in zip(("low", "high"), pair or (), strict=False)
    }
    return BandPoint(**position, **fields, value=fmean(values), values=values)


def band(runs: Sequence[RunResults], measure: str) -> Band:
    if len({run.arm for run in runs}) != 1:
        raise ValueError("a band is over the seeds of one arm")
    first = runs[0].series[measure]
    points = combine((run.series[measure].points for run in runs), first)
    return Band(measure=measure, label=first.label, signature=first.signature, points=points)


def control_band(runs: Sequence[RunResults], control: str, measure: str) -> list[BandPoint]:
    """A control's mean over the very seeds that `measure` has, at steps where it has them all."""
    pairs = [
        ({point.step for point in run.series[measure].points}, run.series[control].points)
        for run in runs
    ]
    lacking = {step for steps, points in pairs for step in steps - {p.step for p in points}}
    kept = ([p for p in points if p.step in steps - lacking] for steps, points in pairs)
    return combine(kept, runs[0].series[control])


def word_frames(
    runs: Sequence[RunResults], array: str, only: int | None = None
) -> dict[int, WordFrame]:
    """A per-word array by step, or at one step `only`."""
    grouped: dict[int, list[Frame]] = defaultdict(list)
    for run in runs:
        for frame in run.arrays[array].frames:
            if only in (None, frame.step):
                grouped[frame.step].append(frame)
    result = {}
    for step, frames in sorted(grouped.items()):
        seeds: dict[str, list[float]] = defaultdict(list)
        if all(frame.labels == frames[0].labels for frame in frames):
            columns = zip(*(frame.values for frame in frames), strict=True)
            seeds = dict(zip(frames[0].labels, map(list, columns), strict=True))
        else:
            for word, value in (entry for frame in frames for entry in frame.by_label().items()):
                seeds[word].append(value)
        result[step] = WordFrame(
            step=step, tokens=frames[0].tokens, epoch=frames[0].epoch, seeds=seeds
        )
    return result


def farthest(runs: Sequence[RunResults], measure: str) -> list[RunResults]:
    """The runs whose results reach farthest: all of them, unless some lag or have stopped."""
    ends = [max((p.step for p in run.series[measure].points), default=-1) for run in runs]
    return [run for run, end in zip(runs, ends, strict=True) if end == max(ends)]


def last_complete(points: Sequence[BandPoint]) -> BandPoint | None:
    """The latest of the points that the most seeds have reached."""
    valued = [point for point in points if point.values]
    return max(valued, key=lambda point: (len(point.values), point.step), default=None)
