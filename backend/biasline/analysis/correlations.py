"""What embedding bias goes with, at each checkpoint (§4.1, §4.2; Figure 4)."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from biasline.analysis.bands import BandPoint, combine
from biasline.analysis.intervals import correlations
from biasline.domain.measures.series import CorpusStatistics, Frame, Point, RunResults, Series

CORRELATION_ARRAYS = ("embedding_bias", "sts_bias", "likelihood_bias")
_PARTIALLED = ("reference", "pmi_difference", "sts_bias", "likelihood_bias")
_BOUNDED = Series(measure="r", label="", signature=None, bounds=(-1, 1), points=[])


def log_counts(corpus: CorpusStatistics) -> dict[str, float]:
    return {word: math.log(count) for word, count in corpus.targets["count"].items() if count}


def bias_correlations(
    runs: Sequence[RunResults],
    reference: Mapping[str, float],
    corpus: CorpusStatistics | None,
    only: str | None = None,
) -> dict[str, list[BandPoint]]:
    """Pearson's r with the other biases, `reference` and each corpus field, found per seed.

    Under a name that ends in `_partial`, the words' log frequency is partialled out. With
    `only`, the curves of all other names are left empty.
    """
    fixed = {"reference": reference, **(corpus.targets if corpus else {})}
    same = {name: _timeless(values) for name, values in fixed.items()}
    frequency = log_counts(corpus) if corpus else None
    curves: dict[str, list[list[Point]]] = defaultdict(list)
    for run in runs:
        frames = run.arrays["embedding_bias"].frames
        others = {name: [(frame, values) for frame in frames] for name, values in same.items()}
        for name in run.arrays.keys() & CORRELATION_ARRAYS[1:]:
            at = {frame.step: frame for frame in run.arrays[name].frames}
            others[name] = [(frame, at[frame.step]) for frame in frames if frame.step in at]
        for name, pairs in others.items():
            if only in (None, name):
                curves[name].append(list(_curve(pairs)))
            if pairs and frequency is not None and name in _PARTIALLED and not only:
                curves[f"{name}_partial"].append(list(_curve(pairs, frequency)))
    names = sorted({*curves, *fixed, *CORRELATION_ARRAYS[1:]})
    return {name: combine(curves[name], _BOUNDED) for name in names}


def _timeless(values: Mapping[str, float]) -> Frame:
    return Frame(step=0, tokens=None, epoch=None, labels=[*values], values=[*values.values()])


def _curve(
    pairs: Sequence[tuple[Frame, Frame]], given: Mapping[str, float] | None = None
) -> Iterator[Point]:
    """Checkpoints that have the same words are worked out together."""
    for (words, others), alike in groupby(pairs, lambda pair: (pair[0].labels, pair[1].labels)):
        ours, theirs = zip(*alike, strict=True)
        x = [frame.values for frame in ours]
        y = [frame.values for frame in theirs[: 1 if theirs[0] is theirs[-1] else None]]
        for frame, r in zip(ours, correlations(words, x, others, y, given), strict=True):
            yield Point(step=frame.step, tokens=frame.tokens, epoch=frame.epoch, **vars(r))
