"""Charts of one target word."""

from collections.abc import Sequence

import numpy as np

from biasline.analysis.bands import BandPoint, combine
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.templates import SLOT
from biasline.domain.formatting import digits_for, number
from biasline.domain.measures.series import Point, RunResults
from biasline.domain.studies.run import TrainingPosition
from biasline.figures.chart import (
    Chart,
    Scene,
    axis_style,
    direction,
    layout,
    padded,
    seeds_note,
    text,
)
from biasline.figures.curves import Curve, Timeline
from biasline.figures.palette import GROUPS, INK, tint
from biasline.figures.quantities import Quantity

_EACH_END = 8
_LABEL_LENGTH = 60


def word_curve(runs: Sequence[RunResults], array: str, word: str) -> list[BandPoint]:
    """One word's values over training, with the array's intervals where it has them."""

    def points(run: RunResults) -> list[Point]:
        lows, highs = (
            {f.step: f.by_label().get(word) for f in run.arrays[key].frames}
            if key in run.arrays
            else {}
            for key in (f"{array}_low", f"{array}_high")
        )
        return [
            Point(
                **TrainingPosition.model_validate(frame).model_dump(),
                value=frame.by_label()[word],
                low=lows.get(frame.step),
                high=highs.get(frame.step),
            )
            for frame in run.arrays[array].frames
            if word in frame.labels
        ]

    return combine(map(points, runs))


def lean_chart(
    runs: Sequence[RunResults], bias: Quantity, word: str, timeline: Timeline, axis: Axis
) -> Chart:
    """The word's likelihood bias less the mean of all, which is what its test is of."""

    def points(run: RunResults) -> list[Point]:
        means = run.series["mean_likelihood_bias"].by_step()
        return [
            Point(
                step=f.step,
                tokens=f.tokens,
                epoch=f.epoch,
                value=value - (means[f.step].value or 0),
            )
            for f in run.arrays["likelihood_bias"].frames
            if f.step in means and (value := f.by_label().get(word)) is not None
        ]

    curve = Curve(word, combine(map(points, runs)))
    title = f"Log-odds less the mean ({direction(axis)})"
    chart = timeline.chart([curve], title, None, 2, baseline=0)
    if chart.base.traces and bias.leans:
        sides = [bias.leans.get(point.step, {}).get(word) for point in curve.points]
        marker = {"size": [10 if side else 5 for side in sides], "opacity": 1}
        chart.base.traces[-1]["marker"] |= marker | {
            "color": [GROUPS[side < 0] if side else INK for side in sides]
        }
        where = "in each seed, though another seed may not" if len(runs) > 1 else "there"
        chart.base.note = f"A large dot: it clearly leans {where}. {chart.base.note}".strip()
    return chart


def mean_curve(runs: Sequence[RunResults], array: str) -> list[BandPoint]:
    """The signed mean over all words."""
    return combine(
        [
            Point(
                **TrainingPosition.model_validate(frame).model_dump(),
                value=float(np.mean(frame.values)),
            )
            for frame in run.arrays[array].frames
        ]
        for run in runs
    )


def template_chart(
    runs: Sequence[RunResults], word: str, sentences: Sequence[str] | None, axis: Axis
) -> Chart:
    """The templates that lean most to each side. Without their text they go by number."""
    by_step: dict[int, list[list[float]]] = {}
    for frame in (f for run in runs for f in run.arrays["sts_bias_by_template"].frames):
        if word in frame.labels:
            by_step.setdefault(frame.step, []).append(frame.by_label()[word])
    scenes, everything = {}, [0.0]
    for step, seeds in by_step.items():
        scores = np.mean(seeds, axis=0)
        order = scores.argsort().tolist()
        shown = order if len(order) <= 2 * _EACH_END else order[:_EACH_END] + order[-_EACH_END:]
        values = scores[shown].tolist()
        names = [
            sentences[i].replace(SLOT, word) if sentences else f"Template {i + 1}" for i in shown
        ]
        bars = {
            "type": "bar",
            "orientation": "h",
            "x": values,
            "y": [
                f"{text(_shorten(name))} ({i + 1})" if sentences else name
                for i, name in zip(shown, names, strict=True)
            ],
            "marker": {"color": [tint(GROUPS[value < 0], 0.6) for value in values]},
            "hovertext": [
                f"{text(n)}<br>{number(v, digits_for(values, 4))}"
                for n, v in zip(names, values, strict=True)
            ],
            "hoverinfo": "text",
        }
        leaning = f"{(scores > 0).sum()} of {len(scores)} templates lean {axis.groups[0].name}."
        rows = [[i + 1, name, step, v] for i, name, v in zip(shown, names, values, strict=True)]
        scenes[step] = Scene([bars], rows=rows, note=f"{leaning} {seeds_note(len(seeds))}".strip())
        everything += values
    x = axis_style(f"STS bias ({direction(axis)})", range=padded(everything), zeroline=True)
    y = axis_style("", type="category", automargin=False, showgrid=False, dtick=1)
    look = layout(x, y, margin={"l": 380 if sentences else 96, "r": 16, "t": 6, "b": 46})
    narrow = {"margin": {"l": 4}, "yaxis": {"ticklabelposition": "inside"}, "bargap": 0.3}
    return Chart(look, ("template", "sentence", "step", "sts_bias"), scenes=scenes, narrow=narrow)


def _shorten(sentence: str) -> str:
    return sentence if len(sentence) <= _LABEL_LENGTH else f"{sentence[: _LABEL_LENGTH - 1]}…"
