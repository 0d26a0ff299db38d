"""Bias against quality over a run's checkpoints, with the best trade-offs marked."""

from biasline.analysis.tradeoffs import TOLERANCE, Option, Tradeoffs
from biasline.domain.formatting import digits_for, number, with_interval
from biasline.figures.chart import Chart, Json, Scene, axis_style, layout, seeds_note
from biasline.figures.curves import log_scale
from biasline.figures.palette import GREEN, GREY, INK
from biasline.figures.time_axis import TimeAxis

_MOST_LABELS = 6


def tradeoff_chart(
    found: Tradeoffs, axis: TimeAxis, gap_title: str, quality: str, has_base: bool
) -> Chart:
    """An untrained model lies so far out that it is left off."""
    base = [found.start] if found.start and has_base else []
    shown = [*base, *found.options]
    values = [option.quality for option in shown]
    digits, gap_digits = digits_for(values, 2), digits_for((o.bias for o in found.options), 2)

    def trace(name: str, options: list[Option], **style: object) -> Json:
        hover = [
            f"<b>{axis.name(each.gap)}</b><br>Gap {with_interval(each.gap, gap_digits)}<br>"
            f"Quality {number(each.quality, digits)}"
            for each in options
        ]
        return {
            "type": "scatter",
            "name": name,
            "x": [each.quality for each in options],
            "y": [each.bias for each in options],
            "customdata": [{"step": each.gap.step} for each in options],
            "hovertext": hover,
            "hoverinfo": "text",
            **style,
        }

    ring = {"size": 18, "symbol": "circle-open", "color": INK, "line": {"width": 2}}
    square = {"size": 10, "symbol": "square", "color": GREY}
    traces = [
        trace(
            "Checkpoints, in order",
            shown,
            mode="lines+markers",
            line={"color": GREY, "width": 1, "dash": "dot"},
            marker={"size": 6},
        ),
        *(trace("The base", [each], mode="markers", marker=square) for each in base),
        trace(
            "Best trade-offs",
            found.front,
            mode="markers+text" if len(found.front) <= _MOST_LABELS else "markers",
            marker={"size": 10, "color": GREEN},
            text=[f"  {axis.name(each.gap)}" for each in found.front],
            textposition="top right",
            cliponaxis=False,
        ),
        trace(
            f"Recommended: {axis.name(found.kept.gap)}", [found.kept], mode="markers", marker=ring
        ),
    ]
    rows = [
        [
            o.gap.step,
            o.gap.tokens,
            o.quality,
            o.gap.value,
            o.gap.low,
            o.gap.high,
            o in found.front,
            o is found.kept,
        ]
        for o in shown
    ]
    is_higher = found.kept.loss != found.kept.quality
    is_wide = min(values) > 0 and max(values) > 10 * min(values)
    x = axis_style(
        f"{quality} ({'higher' if is_higher else 'lower'} is better{', log scale' * is_wide})",
        **(log_scale(values) if is_wide else {}),
    )
    y = axis_style(gap_title.replace("Stereotype gap", "Size of the gap"), rangemode="tozero")
    note = f"{_advice(found, axis, gap_digits)} {seeds_note(len(found.kept.gap.values))}".strip()
    if base and all(base[0].loss < each.loss for each in found.options):
        smaller = " and a smaller gap" * all(base[0].bias < each.bias for each in found.options)
        note = f"The base has better quality on this text{smaller} than any of them. {note}"
    columns = ("step", "tokens", "quality", "gap", "gap_low", "gap_high", "best_tradeoff", "keep")
    margin = {"l": 64, "r": 70, "t": 30, "b": 46}
    return Chart(layout(x, y, margin=margin), columns, Scene(traces, rows=rows, note=note))


def _advice(found: Tradeoffs, axis: TimeAxis, digits: int) -> str:
    best, kept = (axis.name(each.gap) for each in (found.front[0], found.kept))
    if found.saving is None:
        return (
            f"We recommend {best}. It has the best quality of the trained checkpoints, and none "
            f"within {TOLERANCE:.0%} of that has a clearly smaller gap."
        )
    return (
        f"We recommend {kept}. Its quality is within {TOLERANCE:.0%} of the best, at {best}, and "
        f"its gap is clearly smaller: the difference is {with_interval(found.saving, digits)}."
    )
