"""What embedding bias goes with, at each checkpoint (§4.1, §4.2; Figure 4)."""

from collections.abc import Mapping, Sequence

from biasline.analysis.bands import BandPoint, combine
from biasline.analysis.intervals import correlation
from biasline.domain.resources import Moment
from biasline.domain.timelines import CorpusStatistics, Point, RunResults

CORRELATION_ARRAYS = ("embedding_bias", "sts_bias")


def bias_correlations(
    runs: Sequence[RunResults], reference: Mapping[str, float], corpus: CorpusStatistics | None
) -> dict[str, list[BandPoint]]:
    """Pearson's r with `sts_bias`, `reference` and each corpus field, found per seed."""
    fixed = {"reference": reference, **(corpus.targets if corpus else {})}
    curves: dict[str, list[list[Point]]] = {name: [] for name in ("sts_bias", *fixed)}
    for run in runs:
        sts = {frame.step: frame.by_label() for frame in run.arrays["sts_bias"].frames}
        for seeds in curves.values():
            seeds.append([])
        for frame in run.arrays["embedding_bias"].frames:
            others = fixed | ({"sts_bias": sts[frame.step]} if frame.step in sts else {})
            bias, moment = frame.by_label(), Moment.model_validate(frame).model_dump()
            for name, values in others.items():
                curves[name][-1].append(Point(**moment, **correlation(bias, values).model_dump()))
    return {name: combine(seeds) for name, seeds in curves.items()}
