"""What embedding bias goes with, at each checkpoint (§4.1, §4.2; Figure 4)."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from biasline.analysis.bands import BandPoint, combine
from biasline.analysis.intervals import correlation
from biasline.domain.resources import Moment
from biasline.domain.timelines import CorpusStatistics, Point, RunResults

CORRELATION_ARRAYS = ("embedding_bias", "sts_bias", "likelihood_bias")
_PARTIALLED = ("reference", "pmi_difference", "sts_bias", "likelihood_bias")


def log_counts(corpus: CorpusStatistics) -> dict[str, float]:
    return {word: math.log(count) for word, count in corpus.targets["count"].items() if count}


def bias_correlations(
    runs: Sequence[RunResults], reference: Mapping[str, float], corpus: CorpusStatistics | None
) -> dict[str, list[BandPoint]]:
    """Pearson's r with the other biases, `reference` and each corpus field, found per seed.

    Under a name that ends in `_partial`, the words' log frequency is partialled out.
    """
    fixed = {"reference": reference, **(corpus.targets if corpus else {})}
    frequency = log_counts(corpus) if corpus else None
    curves: dict[str, dict[str, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        moving = {
            name: {frame.step: frame.by_label() for frame in run.arrays[name].frames}
            for name in CORRELATION_ARRAYS[1:]
            if name in run.arrays
        }
        for frame in run.arrays["embedding_bias"].frames:
            others = fixed | {n: at[frame.step] for n, at in moving.items() if frame.step in at}
            bias, moment = frame.by_label(), Moment.model_validate(frame).model_dump()
            found = {name: correlation(bias, values) for name, values in others.items()}
            for name in others.keys() & _PARTIALLED if frequency is not None else ():
                found[f"{name}_partial"] = correlation(bias, others[name], frequency)
            for name, r in found.items():
                curves[name][run.run].append(Point(**moment, **r.model_dump()))
    names = sorted({*curves, *fixed, *CORRELATION_ARRAYS[1:]})
    return {name: combine(curves[name].values()) for name in names}
