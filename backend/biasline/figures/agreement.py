"""Several measures of one bias, side by side."""

from collections.abc import Collection, Sequence
from itertools import cycle, product
from textwrap import wrap
from typing import Any

from biasline.analysis.agreement import Evidence
from biasline.analysis.bands import BandPoint
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.weat import title_of
from biasline.domain.formatting import digits_of, warranted
from biasline.figures.chart import (
    Chart,
    Json,
    Scene,
    axis_style,
    layout,
    seeds_note,
    table,
    text,
    upright,
)
from biasline.figures.curves import Curve, Timeline
from biasline.figures.palette import BLUE, GREEN, GREY, INK, OLIVE, ROSE

_VERDICTS = {1: "finds the bias", 0: "within chance", -1: "finds the reverse"}
_AGREEMENTS = {1: "agrees", 0: "within chance", -1: "disagrees"}
_COLOURS = {1: ROSE, 0: GREY, -1: BLUE}
_STYLES = list(product(("solid", "dash", "dot"), (INK, BLUE, GREEN, GREY)))


def evidence_chart(measures: Sequence[Evidence], timeline: Timeline, title: str) -> Chart:
    known = [
        measure for measure in measures if any(point.values for point in measure.points)
    ] or measures
    curves = [
        Curve(measure.name, measure.points, colour, dash, band=dash == "solid")
        for measure, (dash, colour) in zip(known, cycle(_STYLES))
    ]
    chart = timeline.chart(curves, title, "words", 2, baseline=0)
    chart.layout |= {"showlegend": True} if chart.layout else {}
    return chart


def _verdict(measure: Evidence, step: int) -> str:
    (point, _), side = measure.at(step), measure.side(step)
    if measure.too_few and point and point.values:
        return "too few words"
    if side is None:
        return "not applicable" if point else "not measured"
    verdict = (_VERDICTS if measure.is_evidence else _AGREEMENTS)[side]
    return verdict + " in each seed" * measure.is_of_seeds(step)


def agreement_chart(measures: Sequence[Evidence], steps: Sequence[int]) -> Chart:
    """A dot with its interval for each lens. Their units differ, so each has a scale of its own."""
    known = [each for each in measures if any(point.values for point in each.points)]
    of_r = {each.statistic for each in known if each.statistic.startswith("r with")}
    note = "Bars: 95% intervals." + "".join(
        f" Each r is Pearson's {each}, over the words." for each in of_r
    )
    scenes = {step: Scene(note=note) for step in steps}
    for row, measure in enumerate(known):
        symbol = "r = " * measure.statistic.startswith("r with")
        reach = max(abs(end or 0) for p in measure.points for end in (p.low, p.value, p.high)) or 1
        for point in (p for p in measure.points if p.value is not None and p.step in scenes):
            scene, verdict = scenes[point.step], _verdict(measure, point.step)
            side = measure.side(point.step) or 0
            colour = OLIVE if measure.is_of_seeds(point.step) else _COLOURS[side]
            is_first = all(trace["name"] != verdict for trace in scene.traces)
            named = {"name": verdict, "legendgroup": verdict, "showlegend": is_first}
            scene.traces.append(_dot(point, reach, row, colour, symbol + warranted(point)) | named)
            values = (point.value, point.low, point.high, len(point.values))
            scene.rows.append([measure.name, measure.statistic, verdict, point.step, *values])
    names = [text(each.name) for each in known]
    x = axis_style(
        "← the reverse · the bias → (each row on its own scale)", range=[-1.05, 1.05], tickvals=[0]
    )
    y = axis_style(
        "",
        tickvals=[*range(len(known))],
        ticktext=names,
        ticklabelstandoff=10,
        range=[len(known) - 0.5, -0.8],
    )
    look = layout(x, y, shapes=[upright(0)], showlegend=True)
    short = ["<br>".join(map(text, wrap(each.name, 19))) for each in known]
    narrow = {"height": 96 + 46 * len(known), "yaxis": {"ticktext": short}}
    columns = ("lens", "statistic", "verdict", "step", "value", "low", "high", "seeds")
    return Chart(look, columns, scenes=scenes, height=86 + 32 * len(known), narrow=narrow)


def _dot(point: BandPoint, reach: float, row: int, colour: str, label: str) -> Json:
    """The label stands at the left, where it holds still."""
    value = point.value or 0
    low, high = (value if end is None else end for end in (point.low, point.high))
    return {
        "type": "scatter",
        "mode": "lines+markers+text",
        "x": [value / reach, None, low / reach, high / reach, None, -1.05],
        "y": [row] * 5 + [row - 0.3],
        "text": [""] * 5 + [label],
        "textposition": "middle right",
        "textfont": {"size": 11},
        "line": {"color": colour, "width": 2},
        "marker": {
            "color": colour,
            "size": [10, 0, 0, 0, 0, 0],
            "opacity": 1,
            "line": {"width": 0},
        },
        "hoverinfo": "skip",
    }


def agreement_table(measures: Sequence[Evidence], steps: Sequence[int]) -> Chart:
    def row(measure: Evidence, step: int) -> list[Any]:
        point, p = measure.at(step)
        values = [None] * 3 if point is None else [point.value, point.low, point.high]
        largest = max(p.values, default=None) if p else None
        return [measure.name, _verdict(measure, step), *values, largest, measure.statistic]

    def scene(step: int) -> Scene:
        points = ((measure.name, measure.at(step)[0]) for measure in measures)
        reasons = [f"{name}: {point.reason}." for name, point in points if point and point.reason]
        return Scene(
            rows=[row(measure, step) for measure in measures],
            digits=[digits_of(p) if (p := measure.at(step)[0]) else 2 for measure in measures],
            note=" ".join([note, *reasons]).strip(),
        )

    seeds = max((len(point.values) for measure in measures for point in measure.points), default=0)
    note = f"{seeds_note(seeds)} The p is the largest of theirs." * (seeds > 1)
    columns = {"Lens": None, "Verdict": None, "Value": 3, "95% low": 2, "95% high": 2, "p": 4}
    chart = table(columns | {"Statistic": None}, scenes={step: scene(step) for step in steps})
    chart.layout["estimates"] = [2, 3, 4]
    return chart


def lists_table(axis: Axis, missing: Collection[str]) -> Chart:
    rows = [
        [
            title_of(name),
            f"{role}: {listed.label}",
            ", ".join(word for word in listed.words if word not in missing),
            ", ".join(word for word in listed.words if word in missing),
        ]
        for name, test in axis.tests().items()
        for role, listed in test.sets.items()
    ]
    return table(dict.fromkeys(("Test", "List", "Words", "Left out")), Scene(rows=rows))
