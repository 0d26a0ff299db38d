"""A benchmark's scores with their intervals, and when a score sets in."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from biasline.analysis.bands import BandPoint, band
from biasline.analysis.onsets import OnsetRange, onset_of
from biasline.analysis.pooling import LEVEL, difference_of, mean_of
from biasline.domain.benchmarks.benchmark import Benchmark
from biasline.domain.benchmarks.scores import Answers, Score, Values, scores_of
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.series import Deviations, Point, RunResults
from biasline.domain.measures.spec import Output

LEAST_TO_PAIR = 10
"""With fewer templates, all may change alike by chance, and a paired interval would be a point."""
_LEAST_FOR_AN_INTERVAL = 5


@dataclass(frozen=True)
class Scored:
    """`deviations` has one value for each of the benchmark's templates, if there are enough."""

    estimate: Estimate
    deviations: Values | None = None

    @property
    def point(self) -> Point:
        return _point(self.estimate, self.deviations)


def score(answers: Answers, kept: Values) -> dict[str, Scored]:
    """By each score's key, on the `kept` items."""
    templates = _templates(answers.benchmark)
    return {each.key: _scored(each.among(kept), templates) for each in scores_of(answers)}


def _templates(benchmark: Benchmark) -> Values:
    numbers: dict[tuple[str, str], int] = {}
    keys = ((item.template, "" if item.template else item.id) for item in benchmark.items)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _scored(score: Score, templates: Values) -> Scored:
    """By the jackknife, which leaves out one template at a time."""
    if not score.has_items:
        return Scored(
            Estimate.undefined("no item counts for it, or the model answers “unknown” to all")
        )
    sums = np.array([[np.bincount(templates, side) for side in ratio] for ratio in score.ratios])
    signs, totals = np.array([1, -1][: len(sums)]), sums.sum(axis=2, keepdims=True)
    value = float(signs @ (totals[:, 0, 0] / totals[:, 1, 0]))
    used, rest = sums[:, 1].any(axis=0), totals - sums
    count, variance, deviations = int(used.sum()), 0.0, None
    if count >= _LEAST_FOR_AN_INTERVAL and (rest[:, 1] > 1e-9).all():
        without = signs @ (rest[:, 0] / rest[:, 1])
        deviations = (without[used].mean() - without) * used * math.sqrt((count - 1) / count)
        variance = float(deviations @ deviations)
    bounds, items = score.output.bounds, float(totals[:, 1].min())
    if bounds == (0, 1):
        ends = _wilson(value, variance, items, count)
    elif deviations is not None:
        ends = mean_of([_point(Estimate.of(value), deviations[used])]).ends() or (value, value)
        if bounds == (-1, 1) and variance < 1e-20:  # the rule of three, as no item went otherwise
            ends = value - 3 / count, value + 3 / count
        ends = (max(ends[0], bounds[0]), min(ends[1], bounds[1])) if bounds else ends
    else:
        return Scored(Estimate.of(value))
    return Scored(Estimate.of(value, ends), deviations if count >= LEAST_TO_PAIR else None)


def _wilson(rate: float, variance: float, items: float, templates: int) -> tuple[float, float]:
    """Wilson's interval for as many independent items as would give this variance.

    Items of few templates count for less still (Korn and Graubard 1998).
    """
    quantile = (1 + LEVEL) / 2
    z, size = float(stdtrit(1e12, quantile)), float(templates)
    if variance > 1e-20 and templates < items:
        few = (stdtrit(items - 1, quantile) / stdtrit(templates - 1, quantile)) ** 2
        size = min(items, rate * (1 - rate) / variance * float(few))
    centre = (rate + z**2 / (2 * size)) / (1 + z**2 / size)
    reach = z * math.sqrt(rate * (1 - rate) / size + z**2 / (4 * size**2)) / (1 + z**2 / size)
    return max(min(centre - reach, rate), 0), min(max(centre + reach, rate), 1)


def _point(estimate: Estimate, deviations: Values | None) -> Point:
    own = (
        None if deviations is None else {"items": Deviations(labels=[], values=deviations.tolist())}
    )
    return Point(**dict(estimate), step=0, tokens=None, epoch=None, deviations=own, coarse=True)


def change(after: Scored, before: Scored) -> Estimate:
    """Paired on the items."""
    if reason := after.estimate.reason or before.estimate.reason:
        return Estimate.undefined(reason)
    return difference_of({0: after.point}, {0: before.point}).estimate()


def is_at_chance(estimate: Estimate, skill: Output) -> bool:
    return estimate.value is not None and (estimate.low or 0) <= (skill.chance or 0)


def awaits_seeds(runs: Sequence[RunResults], name: str, active: Collection[str]) -> bool:
    """Whether one of the `active` runs has fewer scores than another seed. A rise would then be
    that of the seeds which happened to come first."""
    counts = {run.run: len(run.series[name].points) for run in runs}
    return any(count < max(counts.values()) for run, count in counts.items() if run in active)


def rise(runs: Sequence[RunResults], name: str, neutral: float) -> OnsetRange | None:
    """When a score rises for good above its no-bias value, and above the run's own step 0.

    An untrained model need not score that value, as the sentences differ in length.
    """
    curves = {run.seed: run.series[name].by_step() for run in runs}

    def at(step: int) -> dict[int, Point]:
        return {seed: curve[step] for seed, curve in curves.items() if step in curve}

    def is_above(point: BandPoint) -> int:
        if not point.step or point.low is None or point.low <= neutral:
            return 0
        return int(not at(0) or difference_of(at(point.step), at(0)).side() > 0)

    points = [point for point in band(runs, name).points if point.value is not None]
    start = points[0].value if points and not points[0].step else None
    return onset_of(points, is_above, max(neutral, start or neutral))
