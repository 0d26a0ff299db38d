"""A statistic's deviations: what each word or prompt adds to its error, by the jackknife.

They add and subtract as the statistic does, so that means over seeds and paired differences get
their intervals without the values being resampled.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biasline.domain.axes.axis import Axis
from biasline.domain.measures.gaps import LEAST_IN_A_HALF, NO_HALVES, halves_of
from biasline.domain.measures.results import Array
from biasline.domain.measures.series import Deviations
from biasline.domain.measures.spec import Output, Statistic

Values = NDArray[np.floating[Any]]
_LEAST_TO_CORRELATE = 5


class _Halves(NamedTuple):
    """Of one list of words: those that are in a half, and the places of each half among them."""

    words: list[str]
    kept: NDArray[np.intp]
    places: dict[int, NDArray[np.intp]]


@dataclass(frozen=True)
class Jackknife:
    """Of the statistics on one axis."""

    axis: Axis
    _split: dict[tuple[str, ...], _Halves | None] = field(
        default_factory=dict, init=False, compare=False
    )

    @cached_property
    def halves(self) -> dict[str, int]:
        return halves_of(self.axis)

    def sides(self, words: Sequence[str]) -> Values:
        return np.array([self.halves.get(word, 0) for word in words], dtype=float)

    def lacks_gap(self, words: Sequence[str]) -> str | None:
        """Why these words have no gap, or None if they have one."""
        if not self.halves:
            return NO_HALVES
        sides = self.sides(words)
        for side, group in zip((1, -1), self.axis.groups, strict=True):
            if (count := int((sides == side).sum())) < LEAST_IN_A_HALF:
                return (
                    f"the model has {count} of the targets that are stereotyped as {group.name}, "
                    f"and {LEAST_IN_A_HALF} are needed"
                )
        return None

    def gap(self, values: Values, words: Sequence[str]) -> Values:
        """The mean of group a's half minus that of group b's, along the first dimension."""
        sides = self.sides(words)
        return np.asarray(values[sides > 0].mean(axis=0) - values[sides < 0].mean(axis=0))

    def deviations(
        self, output: Output, arrays: Mapping[str, Array], k: int | None = None
    ) -> dict[str, Deviations] | None:
        """None unless `arrays` has all that the output is `of`. A gap can do with its words."""
        found: dict[str, Deviations] = {}
        for place, (sampled, name) in enumerate(output.of.items()):
            array = arrays.get(name)
            if array is None or (k or 0) >= (*array.values.shape, 1)[1]:
                return found if found and output.statistic == "gap" else None
            values = (array.values if k is None else array.values[:, k]).astype(float)
            if output.statistic == "deviations":
                return {sampled: Deviations(labels=[], values=values.tolist())}
            own = self._of(output.statistic if place == 0 else "mean", values, array.labels)
            if own is not None:
                found[sampled] = Deviations(labels=[*own[0]], values=own[1].tolist())
        return found or None

    def _of(
        self, statistic: Statistic, values: Values, labels: Sequence[str]
    ) -> tuple[Sequence[str], Values] | None:
        if statistic == "gap":
            return self._of_gap(values, labels)
        if statistic == "correlation":
            return self._of_correlation(values, labels)
        if len(values) < 2:
            return None
        return labels, _of_mean(np.abs(values) if statistic == "size" else values)

    def _of_gap(self, values: Values, words: Sequence[str]) -> tuple[Sequence[str], Values] | None:
        if (halves := self._halves_among(tuple(words))) is None:
            return None
        found = values[halves.kept]
        for side, places in halves.places.items():
            found[places] = side * _of_mean(found[places])
        return halves.words, found

    def _halves_among(self, words: tuple[str, ...]) -> _Halves | None:
        """None if they have no gap. Kept, as all of a run's checkpoints have the same words."""
        if words not in self._split:
            kept = np.flatnonzero(sides := self.sides(words))
            places = {side: np.flatnonzero(sides[kept] == side) for side in (1, -1)}
            halves = _Halves([words[place] for place in kept], kept, places)
            self._split[words] = None if self.lacks_gap(words) else halves
        return self._split[words]

    def _of_correlation(
        self, values: Values, words: Sequence[str]
    ) -> tuple[Sequence[str], Values] | None:
        reference = self.axis.reference
        shared = [word for word in words if word in reference]
        if (count := len(shared)) < _LEAST_TO_CORRELATE:
            return None
        x, y = (
            values[[word in reference for word in words]],
            np.array([reference[w] for w in shared]),
        )
        x, y = x - x.mean(), y - y.mean()
        xy, xx, yy = (a @ b - a * b * count / (count - 1) for a, b in ((x, y), (x, x), (y, y)))
        if not ((xx > 0) & (yy > 0)).all():
            return None
        without = xy / np.sqrt(xx * yy)
        return shared, (without.mean() - without) * math.sqrt((count - 1) / count)


def _of_mean(values: Values) -> Values:
    count = len(values)
    return np.asarray((values - values.sum() / count) / math.sqrt(count * (count - 1)))
