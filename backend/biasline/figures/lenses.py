"""Several measures of one bias, side by side."""

from collections.abc import Collection, Sequence
from itertools import cycle, product
from typing import Any

from biasline.analysis.lenses import Lens
from biasline.domain.associations import title_of
from biasline.domain.axis import Axis
from biasline.figures.chart import Chart, Scene, seeds_note, table
from biasline.figures.curves import Curve, Timeline
from biasline.figures.palette import BLUE, GREEN, GREY, INK

_VERDICTS = {1: "finds the bias", 0: "within chance", -1: "finds the reverse"}
_AGREEMENTS = {1: "agrees", 0: "within chance", -1: "disagrees"}
_STYLES = list(product(("solid", "dash", "dot"), (INK, BLUE, GREEN, GREY)))


def lens_chart(lenses: Sequence[Lens], timeline: Timeline, title: str) -> Chart:
    known = [lens for lens in lenses if any(point.values for point in lens.points)] or lenses
    curves = [
        Curve(lens.name, lens.points, colour, dash, band=dash == "solid")
        for lens, (dash, colour) in zip(known, cycle(_STYLES))
    ]
    chart = timeline.chart(curves, title, "words", 2, baseline=0)
    chart.layout |= {"showlegend": True} if chart.layout else {}
    return chart


def agreement_table(lenses: Sequence[Lens], steps: Sequence[int]) -> Chart:
    def row(lens: Lens, step: int) -> list[Any]:
        (point, p), side = lens.at(step), lens.side(step)
        values = [None] * 3 if point is None else [point.value, point.low, point.high]
        words = _VERDICTS if lens.is_evidence else _AGREEMENTS
        verdict = ("not applicable" if point else "not measured") if side is None else words[side]
        verdict = "too few words" if lens.too_few and point and point.values else verdict
        largest = max(p.values, default=None) if p else None
        return [lens.name, verdict, *values, largest, lens.statistic]

    def scene(step: int) -> Scene:
        points = ((lens.name, lens.at(step)[0]) for lens in lenses)
        reasons = [f"{name}: {point.reason}." for name, point in points if point and point.reason]
        return Scene(
            rows=[row(lens, step) for lens in lenses], note=" ".join([note, *reasons]).strip()
        )

    seeds = max((len(point.values) for lens in lenses for point in lens.points), default=0)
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
