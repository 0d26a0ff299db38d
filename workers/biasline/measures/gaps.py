"""A bias's stereotype gap, as a measure declares and returns it."""

from collections.abc import Sequence
from typing import Any

from biasline.analysis.jackknife import Jackknife
from biasline.analysis.pooling import gap_estimate
from biasline.domain.axes.axis import Axis
from biasline.domain.measures.results import Array, Estimate, MeasureOutput
from biasline.domain.measures.spec import Output
from biasline.models.base import Matrix


def gap_output(label: str, of: dict[str, str], **fields: Any) -> Output:
    over = " and ".join(of)
    return Output(
        label=label,
        worse="farther",
        neutral=0,
        interval=over,
        of=of,
        statistic="gap",
        pooled=True,
        **fields,
    )


def add_gap(
    readings: MeasureOutput,
    name: str,
    output: Output,
    axis: Axis,
    targets: Sequence[str],
    scores: Matrix | None = None,
) -> None:
    """`readings` has the array by word already. `scores` are (targets, prompts), if it has any."""
    jackknife, names = Jackknife(axis), [*output.of.values()]
    if reason := jackknife.lacks_gap(targets):
        readings.scalars[name] = Estimate.undefined(reason)
        return
    if scores is not None:
        readings.arrays[names[1]] = Array(jackknife.gap(scores, targets))
    readings.scalars[name] = gap_estimate(jackknife, output, readings.arrays)
