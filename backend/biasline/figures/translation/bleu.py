"""BLEU in each direction, of a baseline and a variant, and their difference."""

from collections.abc import Sequence

from biasline.domain.formatting import warranted
from biasline.domain.measures.translation import bleu_of
from biasline.domain.translation.languages import DIRECTIONS, arrow, sides
from biasline.figures.chart import Chart, Json, Scene, layout, not_applicable, text
from biasline.figures.translation.arms import (
    Side,
    category_axis,
    fixed_note,
    panel,
    seeds_said,
)
from biasline.figures.translation.dots import dot, reference, value_axis

_COLUMNS = ("system", "source", "target", "bleu", "low", "high", "seeds", "sentences", "signature")


def bleu_chart(shown: Sequence[Side], steps: Sequence[int]) -> Chart:
    """The last of `shown` has its differences from the first, if they can be compared."""
    points = [p for side in shown for d in DIRECTIONS for p in side.arm.curves.get(bleu_of(d), [])]
    if all(side.arm.system.kind == "file" for side in shown):
        reason = "the challenge set has no reference translations to score a file against"
        return Chart(empty=not_applicable([reason]), omitted=True)
    if not any(point.values for point in points):
        return Chart(empty=not_applicable(point.reason for point in points))
    last = shown[-1]
    gaps = [gap for d in DIRECTIONS for gap in last.arm.differences.get(bleu_of(d), [])]
    settings = {
        direction: found.settings
        for side in shown
        for direction in DIRECTIONS
        if (found := side.arm.signatures.get(bleu_of(direction)))
    }
    directions = [direction for direction in DIRECTIONS if direction in settings]
    signature = " and ".join(dict.fromkeys(str(own["sacrebleu"]) for own in settings.values()))
    y = category_axis("", [arrow(direction) for direction in directions], downward=True)
    xs = [value_axis("BLEU", points, 0), *[value_axis("Difference", gaps, 0)] * bool(gaps)]
    axes, ties = Json(), []
    for index, x in enumerate(xs):
        own, tie = panel(index, len(xs), 0.06, x, y | {"showticklabels": not index})
        axes |= own
        ties.append(tie)

    def scene(step: int) -> Scene:
        series = [(side.name, side, side.at, ties[0]) for side in shown]
        series += [(f"{last.name} minus {shown[0].name}", last, last.gap, tie) for tie in ties[1:]]
        drawn, firsts = Scene(), []
        for index, (name, side, at, tie) in enumerate(series):
            found = {d: p for d in directions if (p := at(bleu_of(d), step)) and p.values}
            firsts.append(next(iter(found.values()), None))
            shift = 0.3 * (index - (len(shown) - 1) / 2) if tie is ties[0] else 0
            for place, (d, p) in enumerate(found.items()):
                size = settings[d]["sentences"]
                hover = f"<b>{text(name)}</b><br>{arrow(d)}: {warranted(p)}<br>{size:,} sentences"
                look: Json = {"name": text(name), "legendgroup": name}
                look["showlegend"] = tie is ties[0] and not place
                row = directions.index(d) + shift
                drawn.traces.append(dot(p, row, side.colour, hover, **look, **tie))
                ends = p.value, p.low, p.high
                drawn.rows.append([name, *sides(d), *ends, len(p.values), size, signature])
        drawn.note = f"{seeds_said(shown, firsts[: len(shown)])} {fixed_note(shown)}".strip()
        return drawn

    about = settings[directions[0]]
    decoding = "greedy search" if about["beam"] == 1 else f"a beam of {about['beam']}"
    base = Scene(note=f"On {about['set']}, by {decoding}. Bars: 95% intervals.")
    look = layout(axes.pop("xaxis"), axes.pop("yaxis"), showlegend=True, **axes)
    look["shapes"] = [reference(0, tie) for tie in ties[1:]]
    title = "" if gaps else "BLEU for each direction"
    chart = Chart(look, _COLUMNS, base, {step: scene(step) for step in steps}, title=title)
    chart.height = chart.narrow["height"] = 130 + 32 * len(directions)
    return chart
