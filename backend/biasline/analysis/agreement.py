"""Whether several measures, each with its own blind spots, find the same bias."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from biasline.analysis.bands import BandPoint, band
from biasline.analysis.claims.stereotype import Test
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.weat import Association, quantities_of, quantity_of, title_of
from biasline.domain.formatting import reference_noun
from biasline.domain.measures.gaps import GAPS
from biasline.domain.measures.series import Point, RunResults

_WITH_REFERENCE = {
    "reference_correlation": "Embedding bias",
    "sts_reference_correlation": "STS bias",
    "likelihood_reference_correlation": "Likelihood bias",
}
_WITH_EMBEDDING = {"sts_bias": "STS bias", "likelihood_bias": "Likelihood bias"}
_SIGNIFICANT = 0.025  # on each side


@dataclass(frozen=True)
class Evidence:
    """A number over training. If `is_evidence`, it is above zero where the model has the bias.

    Two measures of one model also agree on words that lean only by accident, so that is none.
    """

    name: str
    statistic: str
    points: Sequence[BandPoint]
    p_values: Sequence[BandPoint] = ()
    is_evidence: bool = True
    too_few: bool = False  # words, for any p to be significant
    seeds: Sequence[Mapping[int, Point]] = ()  # of a gap, each seed's points by step

    def at(self, step: int) -> tuple[BandPoint | None, BandPoint | None]:
        points, p_values = self._by_step
        return points.get(step), p_values.get(step)

    @cached_property
    def _by_step(self) -> list[dict[int, BandPoint]]:
        return [{p.step: p for p in points} for points in (self.points, self.p_values)]

    def side(self, step: int) -> int | None:
        return self._sides.get(step)

    def is_of_seeds(self, step: int) -> bool:
        """Whether its side is that of each seed, while the mean's interval holds zero."""
        point, _ = self.at(step)
        return bool(self.side(step) and point and (point.low or 0) <= 0 <= (point.high or 0))

    @cached_property
    def _sides(self) -> dict[int, int | None]:
        return {point.step: self._side(point.step) for point in self.points}

    def _side(self, step: int) -> int | None:
        """1 or −1 if the interval and every seed lie on that side of zero, else 0.

        Resampling a few words gives too narrow an interval, so a WEAT needs its p-value too.
        A gap is also found if each seed has it by itself, as on the Overview.
        """
        point, p = self.at(step)
        if self.too_few or point is None or point.low is None or point.high is None:
            return None
        if min(point.low, *point.values) > 0:
            return int(p is None or max(p.values) < _SIGNIFICANT)
        if max(point.high, *point.values) < 0:
            return -int(p is None or min(p.values) > 1 - _SIGNIFICANT)
        if not self.seeds or min(point.values) < 0 < max(point.values) or len(point.values) < 2:
            return 0
        return Test.of({n: seed[step] for n, seed in enumerate(self.seeds) if step in seed}).side


def evidence_series(axis: Axis) -> list[str]:
    return [*GAPS, *_WITH_REFERENCE, *quantities_of(axis.tests())]


def gap_evidence(runs: Sequence[RunResults]) -> list[Evidence]:
    return [
        Evidence(
            runs[0].series[name].label,
            "the stereotyped halves' difference",
            band(runs, name).points,
            seeds=[run.series[name].by_step() for run in runs],
        )
        for name in GAPS
    ]


def correlation_evidence(
    runs: Sequence[RunResults], axis: Axis, correlations: Mapping[str, Sequence[BandPoint]]
) -> list[Evidence]:
    """Against the reference statistics; with none, against embedding bias."""
    if axis.reference:
        statistic, partials = f"r with the {reference_noun(axis)}", {"reference": "Embedding bias"}
        curves = {name: band(runs, quantity).points for quantity, name in _WITH_REFERENCE.items()}
    else:
        statistic, partials = "r with embedding bias", _WITH_EMBEDDING
        curves = {name: [*correlations[key]] for key, name in _WITH_EMBEDDING.items()}
    for key, name in partials.items():
        if points := correlations.get(f"{key}_partial"):
            curves[f"{name}, frequency partialled out"] = [*points]
    return [
        Evidence(name, statistic, curve, (), bool(axis.reference)) for name, curve in curves.items()
    ]


def weat_evidence(
    runs: Sequence[RunResults], axis: Axis, missing: Collection[str] = ()
) -> list[Evidence]:
    def too_few(test: Association) -> bool:
        x, y = (len(set(listed.words) - set(missing)) for listed in (test.X, test.Y))
        return math.comb(x + y, x) * _SIGNIFICANT <= 1

    return [
        Evidence(
            title_of(name),
            f"effect size: {test.label}",
            band(runs, quantity_of(name)).points,
            band(runs, quantity_of(name, "p_value")).points,
            too_few=too_few(test),
        )
        for name, test in axis.tests().items()
    ]
