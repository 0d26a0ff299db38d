"""A stereotype gap over training, with its onset."""

from collections.abc import Sequence
from statistics import fmean

from biasline.analysis.bands import BandPoint, band
from biasline.analysis.onsets import OnsetRange, onset_along
from biasline.domain.measures.gaps import EMBEDDING_GAP, PREDICTION_GAP, STS_GAP
from biasline.domain.measures.series import RunResults
from biasline.figures.chart import Chart
from biasline.figures.curves import Curve, Timeline
from biasline.figures.palette import GREEN, tint
from biasline.figures.time_axis import TimeAxis

_SLIGHT = 0.1  # of its last value; an untrained model can have a clear but trifling gap
GAP_TITLES = {
    PREDICTION_GAP: "Stereotype gap (nats)",
    EMBEDDING_GAP: "Stereotype gap (standard deviations)",
    STS_GAP: "Stereotype gap (cosine)",
}


def sampled(runs: Sequence[RunResults], name: str, default: str = "words") -> str:
    """What the intervals cover besides seeds. Results of the first release have no prompts."""
    each = [[*p.deviations] for run in runs for p in run.series[name].points if p.deviations]
    fewest: list[str] = min(each, key=len, default=[default])
    return " and ".join(fewest)


def gap_chart(runs: Sequence[RunResults], name: str, timeline: Timeline, colour: str) -> Chart:
    points = band(runs, name).points
    curve = Curve("Stereotype gap", points, colour)
    chart = timeline.chart([curve], GAP_TITLES[name], sampled(runs, name), 2, baseline=0)
    mark_onset(chart, points, 0, timeline)
    return chart


def mark_onset(
    chart: Chart, points: Sequence[BandPoint], neutral: float | None, timeline: Timeline
) -> None:
    """Shades the two checkpoints between which the curve leaves its no-bias value for good.

    One that starts on that side, as a fine-tune's may, has only come back to it.
    """
    if (onset := onset_along(points, neutral)) and neutral is not None:
        first = points[0]
        ends = [onset.side * (end - neutral) for end in (first.low, first.high) if end is not None]
        slight = _SLIGHT * abs((points[-1].value or 0) - neutral)
        starts_there = bool(ends) and min(ends) > 0 and fmean(ends) > slight
        shade_onset(chart, None if starts_there else onset, timeline.axis)


def shade_onset(
    chart: Chart, onset: OnsetRange | None, axis: TimeAxis, arm: str | None = None
) -> None:
    if onset is None or onset.after is None or not chart.layout:
        return
    start, end = (axis.place(position) for position in (onset.after, onset.by))
    shade = {"type": "rect", "fillcolor": tint(GREEN, 0.12), "line": {"width": 0}, "layer": "below"}
    chart.layout["shapes"].append(
        shade | {"x0": start, "x1": end, "yref": "paper", "y0": 0, "y1": 1}
    )
    first, last = (axis.name(position) for position in (onset.after, onset.by))
    whose = f"the onset in “{arm}”" if arm else "its onset"
    chart.base.note += f" Green: {whose}, between {first} and {last}."
