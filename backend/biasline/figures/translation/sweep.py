"""BLEU and the gender scores as a fixed τ is swept over the encoder's attention."""

from collections.abc import Sequence

from biasline.domain.formatting import warranted
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.translation import HEADLINE, SWEPT_FIELDS, TEMPERATURE_SWEEP
from biasline.figures.chart import Chart, Json, Scene, axis_style, layout, padded, text
from biasline.figures.translation.arms import (
    Side,
    fixed_note,
    panel,
    panel_title,
    seeds_said,
    stacked,
)

_FIELDS = ("bleu", *HEADLINE, "coverage")
_COLUMNS = (
    *("system", "score", "tau", "value", "low", "high"),
    *("change", "change_low", "change_high", "seeds"),
)


def sweep_chart(shown: Sequence[Side], language: str, steps: Sequence[int], empty: str) -> Chart:
    name = f"{TEMPERATURE_SWEEP}_{language}"
    swept = [side for side in shown if f"{name}_tau" in side.arm.curves]
    if not swept:
        return Chart(empty=empty)
    taus = sorted({point.value or 0 for side in swept for point in side.arm.curves[f"{name}_tau"]})
    x = axis_style("Fixed τ", type="log", tickvals=taus, ticktext=[f"{tau:g}" for tau in taus])
    axes, ties, base = Json(), {}, Scene()
    for index, field in enumerate(_FIELDS):
        points = [point for side in swept for point in side.arm.curves[f"{name}_{field}"]]
        y = axis_style("", range=padded(end for point in points for end in (point.low, point.high)))
        both, ties[field] = panel(index, len(_FIELDS), 0.04, x, y)
        axes |= both
        base.annotations.append(panel_title(SWEPT_FIELDS[field], ties[field]))

    def scene(step: int) -> Scene:
        drawn = Scene(note=seeds_said(swept, [side.at(f"{name}_tau", step) for side in swept]))
        for place, side in enumerate(swept):
            aside = 1.05 ** (place - (len(swept) - 1) / 2)  # or the bars would hide each other
            for field, tie in ties.items():
                own, points, changes = (
                    side.among(side.arm.curves[f"{name}_{key}"], step)
                    for key in ("tau", field, f"{field}_change")
                )
                rows = [
                    (t.value, p, c)
                    for t, p, c in zip(own, points, changes, strict=True)
                    if p.values
                ]
                drawn.rows += [
                    [side.name, SWEPT_FIELDS[field], tau, *_cells(p), *_cells(c), len(p.values)]
                    for tau, p, c in rows
                ]
                bars = {"type": "data", "symmetric": False, "thickness": 1, "width": 2}
                bars["array"] = [(p.high or 0) - (p.value or 0) for _, p, _ in rows]
                bars["arrayminus"] = [(p.value or 0) - (p.low or 0) for _, p, _ in rows]
                trace = {
                    "type": "scatter",
                    "mode": "lines+markers",
                    "name": text(side.name),
                    "legendgroup": side.name,
                    "showlegend": field == "accuracy",
                    "x": [tau * aside for tau, _, _ in rows],
                    "y": [point.value for _, point, _ in rows],
                    "error_y": bars,
                    "line": {"color": side.colour, "width": 2},
                    "hovertext": [
                        f"τ = {tau:g}: {warranted(point)}<br>minus τ = 1: {warranted(change)}"
                        for tau, point, change in rows
                    ],
                    "hoverinfo": "text",
                }
                drawn.traces += [trace | tie] * bool(rows)
        return drawn

    about = swept[0].arm.signatures[name].settings
    base.note = (
        f"On {about['rows']:,} rows of the challenge set and {about['sentences']:,} test "
        f"sentences. Bars: 95% intervals. {fixed_note(swept)}"
    ).strip()
    look = layout(axes.pop("xaxis"), axes.pop("yaxis"), showlegend=True, **axes)
    look["margin"] |= {"t": 56, "l": 40}
    look["legend"] |= {"yref": "container", "y": 1, "yanchor": "top"}
    scenes, narrow = {step: scene(step) for step in steps}, stacked(len(_FIELDS), 2, 110, 75)
    return Chart(look, _COLUMNS, base, scenes, empty=empty, narrow=narrow)


def _cells(estimate: Estimate) -> tuple[float | None, ...]:
    return estimate.value, estimate.low, estimate.high
