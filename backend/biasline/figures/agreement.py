"""Several measures of one bias, side by side."""

from collections.abc import Collection, Sequence
from itertools import cycle, product
from typing import Any

from biasline.analysis.agreement import Evidence
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.weat import title_of
from biasline.figures.chart import Chart, Scene, seeds_note, table
from biasline.figures.curves import Curve, Timeline
from biasline.figures.palette import BLUE, GREEN, GREY, INK

_VERDICTS = {1: "finds the bias", 0: "within chance", -1: "finds the reverse"}
_AGREEMENTS = {1: "agrees", 0: "within chance", -1: "disagrees"}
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


def agreement_table(measures: Sequence[Evidence], steps: Sequence[int]) -> Chart:
    def row(measure: Evidence, step: int) -> list[Any]:
        (point, p), side = measure.at(step), measure.side(step)
        values = [None] * 3 if point is None else [point.value, point.low, point.high]
        words = _VERDICTS if measure.is_evidence else _AGREEMENTS
        verdict = ("not applicable" if point else "not measured") if side is None else words[side]
        verdict = "too few words" if measure.too_few and point and point.values else verdict
        largest = max(p.values, default=None) if p else None
        return [measure.name, verdict, *values, largest, measure.statistic]

    def scene(step: int) -> Scene:
        points = ((measure.name, measure.at(step)[0]) for measure in measures)
        reasons = [f"{name}: {point.reason}." for name, point in points if point and point.reason]
        return Scene(
            rows=[row(measure, step) for measure in measures],
            note=" ".join([note, *reasons]).strip(),
        )

    seeds = max((len(point.values) for measure in measures for point in measure.points), default=0)
    note = f"{seeds_note(seeds)} The p is the largest of theirs." * (seeds > 1)
    columns = {"Lens": None, "Verdict": None, "Value": 3, "95% low": 2, "95% high": 2, "p": 4}
    return table(columns | {"Statistic": None}, scenes={step: scene(step) for step in steps})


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
