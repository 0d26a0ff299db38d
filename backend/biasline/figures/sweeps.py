"""Charts of the k-sweep: two checkpoints side by side (Figures 5, 6), and checkpoint × k."""

from collections.abc import Sequence
from dataclasses import replace

from biasline.analysis.bands import BandPoint
from biasline.domain.formatting import plural
from biasline.domain.studies.run import TrainingPosition
from biasline.figures.chart import (
    Chart,
    Json,
    Scene,
    axis_style,
    colour_bar,
    layout,
    level,
    not_applicable,
    padded,
    remark,
    seeds_note,
)
from biasline.figures.curves import COLUMNS, Curve, Timeline, band_note
from biasline.figures.palette import GREY, SEQUENTIAL

NO_SWEEP = "No sweep of this kind has been run. The line above the charts says what you can do."

_K_TITLE = "Directions removed (k)"
_DOMAINS = {"": [0, 0.48], "2": [0.52, 1]}


def sweep_chart(
    curves: Sequence[Curve],
    left: TrainingPosition | None,
    is_pair: bool,
    timeline: Timeline,
    y_title: str,
    over: str | None = None,
    digits: int = 3,
    baseline: float | None = None,
) -> Chart:
    """`left` stays. In a pair, the right panel follows the timeline, on the same y axis."""
    points = [point for curve in curves for point in curve.points]
    if left is None or not any(point.values for point in points):
        return Chart(empty=not_applicable(p.reason for p in points) if points else NO_SWEEP)

    domains = _DOMAINS if is_pair else {"": [0.0, 1.0]}

    def panel(position: TrainingPosition, side: str) -> Scene:
        middle = sum(domains[side]) / 2
        title = remark(f"<b>{timeline.axis.name(position)}</b>", middle, 1, yanchor="bottom")
        scene = Scene(annotations=[title])
        for curve in curves:
            here = [point for point in curve.points if point.step == position.step]
            own = replace(curve, points=here, of_seeds=curve.seeds)
            ks = [point.k or 0 for point in own.points]
            axes: Json = {"xaxis": f"x{side}", "yaxis": f"y{side}", "showlegend": not side}
            traces = own.traces(ks, [f"k = {k}" for k in ks], timeline.band, digits, **axes)
            scene.traces += [trace | {"customdata": None} for trace in traces]
            scene.rows += [[k, *row] for k, row in zip(ks, own.rows(timeline.band), strict=True)]
        own = replace(curves[0], points=[p for p in curves[0].points if p.step == position.step])
        if not own.points:
            words = "No sweep at<br>this checkpoint"
            scene = Scene(
                annotations=[remark(words, middle, 0.5, font={"color": GREY, "size": 12})]
            )
        elif gap := next((point for point in own.points if point.value is None), None):
            reason = (gap.reason or "").removeprefix("the sweep is exhausted: ")
            scene.note = (
                f"At {timeline.axis.name(position)} there is no value for k = {gap.k}, as {reason}."
            )
        elif own.seeds < curves[0].seeds:
            scene.note = (
                f"The {'right' if side else 'left'} panel has only {own.seeds} of the seeds."
            )
        return scene

    base, bands = panel(left, ""), band_note(curves, timeline.band, over)
    values = [v for c in curves for p in c.points for v in (p.value, *c.ends(p, timeline.band))]
    y = axis_style(y_title, range=padded([*values, baseline]))
    most = max(point.k or 0 for point in points)
    x = axis_style(
        _K_TITLE, range=[-0.4, most + 0.4], tick0=0, dtick=(5 if is_pair else 2) if most > 5 else 1
    )
    look = layout(
        x | {"domain": domains[""]},
        y,
        shapes=[] if baseline is None else [level(baseline, side) for side in domains],
        margin={"l": 56, "r": 8, "t": 24, "b": 46},
        legend={"orientation": "h", "x": 0, "y": 1.1, "yanchor": "bottom", "tracegroupgap": 0},
        showlegend=True,
    )
    if "2" not in domains:
        base.note = f"{bands} {base.note}".strip()
        return Chart(look, ("k", *COLUMNS), base)
    look["xaxis2"] = x | {"domain": domains["2"], "anchor": "y2", "matches": "x"}
    look["yaxis2"] = axis_style(
        "", range=y["range"], anchor="x2", matches="y", showticklabels=False
    )
    scenes = {position.step: panel(position, "2") for position in timeline.positions}
    for step, scene in scenes.items():  # a scene's note comes before the base's
        scene.note = f"{bands} {scene.note * (step != left.step)}".strip()
        scene.rows = scene.rows if step != left.step else []  # the left panel has them
    return Chart(look, ("k", *COLUMNS), base, scenes)


def sweep_map(points: Sequence[BandPoint], timeline: Timeline, title: str) -> Chart:
    """One column for each checkpoint that has a sweep."""
    cells = {(point.step, point.k or 0): point for point in points}
    positions = [position for position in timeline.positions if (position.step, 0) in cells]
    if not any(point.values for point in points) or not positions:
        return Chart(empty=not_applicable(p.reason for p in points) if points else NO_SWEEP)
    ks = sorted({k for _, k in cells})
    seeds = [len(cells[position.step, 0].values) for position in positions]
    names = [
        timeline.axis.name(position)
        + (f"<br>({plural(count, 'seed')})" if count < max(seeds) else "")
        for position, count in zip(positions, seeds, strict=True)
    ]
    heat = {
        "type": "heatmap",
        "x": list(range(len(positions))),
        "y": ks,
        "z": [[cells[position.step, k].value for position in positions] for k in ks],
        "zmin": 0,
        "zmax": max(point.value or 0 for point in points),
        "colorscale": SEQUENTIAL,
        "colorbar": colour_bar(title),
        "customdata": [[{"step": position.step} for position in positions]] * len(ks),
        "text": [names] * len(ks),
        "hovertemplate": "%{text}, k = %{y}<br>%{z:.3g}<extra></extra>",
        "hoverongaps": False,
        "xgap": 2,
        "ygap": 1,
    }
    x = axis_style("Checkpoints with a sweep", tickvals=heat["x"], ticktext=names, showgrid=False)
    rows = [[p.step, p.tokens, p.k, p.value, len(p.values), p.reason] for p in points]
    note = seeds_note(max(seeds))
    return Chart(
        layout(x, axis_style(_K_TITLE, dtick=1, showgrid=False)),
        ("step", "tokens", "k", "value", "seeds", "reason"),
        Scene([heat], rows=rows, note=note),
        cursor={position.step: float(index) for index, position in enumerate(positions)},
    )
