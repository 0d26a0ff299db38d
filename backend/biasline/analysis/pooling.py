"""Intervals that cover seeds as well as words and prompts, for means and for paired differences.

The variances of all sources add up, and take the words' and prompts' Student's t, weighted as by
Cochran and Cox (1950). A few seeds say little about their own variance, so the interval is at least
as wide as Student's over the seeds. `make calibrate` has its coverage.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from biasline.analysis.intervals import Z_95
from biasline.analysis.jackknife import Jackknife
from biasline.domain.measures.results import Array, Estimate, MeasureOutput
from biasline.domain.measures.series import Deviations, Point
from biasline.domain.measures.spec import MeasureSpec, Output

LEVEL = 0.95
SEEDS = "seeds"


class _Error(NamedTuple):
    """The variance below an estimate and above it, which differ for a skewed interval."""

    below: float
    above: float
    freedom: float = math.inf


class _SeedError(NamedTuple):
    """`alone` leaves out half of what the words' and prompts' errors hold already.

    Leaving out all of that would cover too rarely, and none of it would lose power.
    """

    variance: float
    alone: float
    freedom: int


@dataclass(frozen=True)
class Pooled:
    """`over` names what the interval covers, and `paired` whether both sides' errors cancel."""

    value: float
    errors: Sequence[_Error]
    seed_errors: Sequence[_SeedError]
    over: Sequence[str]
    paired: bool = True

    def estimate(self, level: float = LEVEL) -> Estimate:
        return Estimate.of(self.value, self.ends(level))

    def ends(self, level: float = LEVEL) -> tuple[float, float] | None:
        if not (self.errors or self.seed_errors):
            return None
        ts = [_student(round(error.freedom, 1), level) for error in self.errors]
        of_seeds = sum(error.variance for error in self.seed_errors)
        least = math.sqrt(sum(_student(e.freedom, level) ** 2 * e.alone for e in self.seed_errors))

        def margin(variances: list[float]) -> float:
            total = math.fsum(variances)
            t = fmean(ts, variances) if total else 0
            return max(t * math.sqrt(total + of_seeds), least)

        down, up = margin([e.below for e in self.errors]), margin([e.above for e in self.errors])
        return self.value - down, self.value + up

    def side(self, level: float = LEVEL, neutral: float = 0) -> int:
        """1 or −1 if the interval lies on that side of `neutral`, else 0."""
        low, high = self.ends(level) or (neutral, neutral)
        return (low > neutral) - (high < neutral)


def mean_of(points: Sequence[Point], by_deviations: bool = True) -> Pooled:
    """Over the seeds, of which each has one point with a value."""
    value, sampled = fmean(_values(points)), _shared(points) if by_deviations else []
    tables = [_table(points, name) for name in sampled]
    errors = [*map(_item_error, tables)] or _own_error(points)
    over = [*[SEEDS] * (len(points) > 1), *sampled]
    return Pooled(value, errors, _seed_error(_values(points), tables), over)


def difference_of(
    ours: Mapping[int, Point],
    theirs: Mapping[int, Point],
    sizes: bool = False,
    is_new_seed: bool = False,
) -> Pooled:
    """Our mean minus theirs, each by seed. Seeds are paired if both sides have the same.

    With `sizes` it is that of the two means' absolute values. If ours `is_new_seed` of the other
    side's recipe, it may differ from their mean by as much as their seeds do.
    """
    a, b = ([side[seed] for seed in sorted(side)] for side in (ours, theirs))
    x, y = np.array(_values(a)), np.array(_values(b))
    sign_a, sign_b = (math.copysign(1, each.mean()) if sizes else 1 for each in (x, y))
    x, y = sign_a * x, sign_b * y
    same_seeds, sampled = ours.keys() == theirs.keys(), _shared([*a, *b])
    tables = [_table([*a, *b], name) for name in sampled]
    of_a, of_b = [sign_a * t[: len(a)] for t in tables], [sign_b * t[len(a) :] for t in tables]
    errors = [_item_error(p - q.mean(axis=0)) for p, q in zip(of_a, of_b, strict=True)]
    # An older result may lack a source, such as prompts. The other side's error from it remains.
    own = [(side, name) for side in (a, b) for name in _shared(side) if name not in sampled]
    own *= bool(sampled)
    errors += [_item_error(_table(side, name)) for side, name in own]
    is_same = len(a) == len(b) and all(map(_is_same, a, b))
    if not sampled and is_same:
        errors = [_Error(0, 0) for _ in _own_error(a)]
    elif not sampled:
        errors = [*_own_error(a, sign_a), *_own_error(b, -sign_b)]
    paired = bool(sampled) or is_same or not errors
    if same_seeds:
        seeds = _seed_error(x - y, map(np.subtract, of_a, of_b))
    else:
        seeds = [*_seed_error(x, of_a), *_seed_error(y, of_b, 1 + len(b) * is_new_seed)]
    over = [*[SEEDS] * (max(len(a), len(b)) > 1), *sampled, *(name for _, name in own)]
    return Pooled(float(x.mean() - y.mean()), errors, seeds, over, paired)


def gap_estimate(
    jackknife: Jackknife, output: Output, arrays: Mapping[str, Array], k: int | None = None
) -> Estimate:
    """One model's gap, from the arrays that it is of."""
    by_word = arrays[next(iter(output.of.values()))]
    if reason := jackknife.lacks_gap(by_word.labels):
        return Estimate.undefined(reason)
    value = float(
        jackknife.gap(by_word.values if k is None else by_word.values[:, k], by_word.labels)
    )
    found = jackknife.deviations(output, arrays, k) or {}
    errors = [_item_error(np.array([each.values])) for each in found.values()]
    return Pooled(value, errors, (), [*found]).estimate()


def lacking_gaps(
    jackknife: Jackknife, spec: MeasureSpec, readings: MeasureOutput
) -> dict[str, Estimate]:
    """Those that a result from before there were gaps has the values for."""
    return {
        name: gap_estimate(jackknife, output, readings.arrays)
        for name, output in spec.outputs.items()
        if output.statistic == "gap" and not output.dims and name not in readings.scalars
        if next(iter(output.of.values()), None) in readings.arrays
    }


def _values(points: Sequence[Point]) -> list[float]:
    return [point.value or 0.0 for point in points]


def _is_same(a: Point, b: Point) -> bool:
    """Equal ends too, which only the same values resampled in the same way give."""
    return not a.coarse and (a.value, a.low, a.high) == (b.value, b.low, b.high)


def _shared(points: Sequence[Point]) -> list[str]:
    """What all of them have deviations for."""
    return [n for n in points[0].deviations or () if all(n in (p.deviations or ()) for p in points)]


def _table(points: Sequence[Point], name: str) -> NDArray[np.float64]:
    """(points, words). A word that a model lacks adds nothing to its error."""
    rows: list[Deviations] = [(point.deviations or {})[name] for point in points]
    if all((r.labels, len(r.values)) == (rows[0].labels, len(rows[0].values)) for r in rows):
        return np.array([row.values for row in rows])
    known: list[dict[Any, float]] = [
        dict(zip(row.labels or range(len(row.values)), row.values, strict=True)) for row in rows
    ]
    labels = dict.fromkeys(label for row in known for label in row)
    return np.array([[row.get(label, 0.0) for label in labels] for row in known])


def _item_error(table: NDArray[np.float64]) -> _Error:
    """An error that a few words dominate is known as poorly as that of a few words."""
    squares = (table.sum(axis=0) / len(table)) ** 2
    variance, count = float(squares.sum()), len(squares)
    spread = float((squares**2).sum()) - variance**2 / count
    freedom = min(count - 2, 2 * variance**2 / spread if spread > 0 else math.inf)
    return _Error(variance, variance, max(freedom, 1))


def _seed_error(
    values: Sequence[float] | NDArray[np.float64],
    tables: Iterable[NDArray[np.float64]] = (),
    times: float = 1,
) -> list[_SeedError]:
    if (count := len(values)) < 2:
        return []
    centre = fmean(values)
    variance = math.fsum((value - centre) ** 2 for value in values) / (count - 1)
    counted = sum(map(_variance_between, tables))
    alone = max(variance - counted / 2, 0)
    return [_SeedError(variance * times / count, alone * times / count, count - 1)]


def _variance_between(table: NDArray[np.float64]) -> float:
    """The sum of its columns' variances. NumPy's `var` takes thrice as long on so few rows."""
    centred = table - table.sum(axis=0) / len(table)
    return float(((centred * centred).sum(axis=0) / (len(table) - 1)).sum())


def _own_error(points: Sequence[Point], sign: float = 1) -> list[_Error]:
    """From the points' own 95% intervals. They share their words, so seeds do not narrow it."""
    reaches = [
        (max(p.value - p.low, 0), max(p.high - p.value, 0))
        for p in points
        if p.value is not None and p.low is not None and p.high is not None
    ]
    if not reaches:
        return []
    below, above = ((fmean(side) / Z_95) ** 2 for side in zip(*reaches, strict=True))
    return [_Error(below, above) if sign > 0 else _Error(above, below)]


@lru_cache(maxsize=4096)
def _student(freedom: float, level: float) -> float:
    return float(stdtrit(min(freedom, 1e12), (1 + level) / 2))
