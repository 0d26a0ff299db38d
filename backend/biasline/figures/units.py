"""Charts of single units: their weights, and which one leads when (Figure 7b)."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from biasline.domain.formatting import number
from biasline.domain.measures.series import RunResults
from biasline.figures.chart import (
    Chart,
    Json,
    Scene,
    axis_style,
    colour_bar,
    layout,
    not_applicable,
)
from biasline.figures.curves import Timeline
from biasline.figures.palette import BLUE, GREEN, GREY, INK, SEQUENTIAL, tint

_WEIGHT_COLUMNS = ("seed", "unit", "step", "tokens", "absolute_weight")


def _no_probe(runs: Sequence[RunResults]) -> Chart:
    points = (point for run in runs for point in run.series["probe_unit"].points)
    return Chart(empty=not_applicable(point.reason for point in points))


def weights_chart(run: RunResults, timeline: Timeline, of_several: bool) -> Chart:
    """Every unit in grey; the final leader and the two that led most often before it in colour."""
    frames = run.arrays["probe_weights"].frames
    if not frames:
        return _no_probe([run])
    sizes = [[abs(weight) for weight in frame.values] for frame in frames]
    leaders = [row.index(max(row)) for row in sizes]
    rivals = [unit for unit, _ in Counter(leaders).most_common() if unit != leaders[-1]]
    named = dict(zip([leaders[-1], *rivals], (GREEN, BLUE, INK), strict=False))
    rows = [
        [run.seed, unit, frame.step, frame.tokens, size]
        for frame, row in zip(frames, sizes, strict=True)
        for unit, size in enumerate(row)
    ]
    note = f"Seed {run.seed}" + (
        " only: unit numbers mean nothing across seeds." if of_several else "."
    )
    y = axis_style("Absolute probe weight", rangemode="tozero")
    if timeline.axis.lone is not None:
        bars = {
            "type": "bar",
            "y": sizes[0],
            "marker": {"color": [GREEN if u == leaders[0] else GREY for u in range(len(sizes[0]))]},
            "hovertemplate": "Unit %{x}<br>%{y:.3f}<extra></extra>",
        }
        scene = Scene([bars], rows=rows, note=f"{note} Unit {leaders[0]} leads.")
        return Chart(layout(axis_style("Unit", showgrid=False), y), _WEIGHT_COLUMNS, scene)
    places = [timeline.axis.place(frame) for frame in frames]
    others = [unit for unit in range(len(sizes[0])) if unit not in named]
    crowd = {
        "type": "scatter",
        "name": "Other units",
        "mode": "lines" if len(frames) > 1 else "markers",
        "x": [*places, None] * len(others),
        "y": [y for unit in others for y in (*(round(row[unit], 4) for row in sizes), None)],
        "line": {"color": tint(GREY, 0.25), "width": 1},
        "hoverinfo": "skip",
        "legendrank": 2000,
    }
    traces: list[Json] = [crowd]
    for unit, colour in reversed(named.items()):
        hover = [
            f"<b>Unit {unit}</b><br>{timeline.axis.name(frame)}<br>{number(row[unit], 3)}"
            for frame, row in zip(frames, sizes, strict=True)
        ]
        last = unit == leaders[-1]
        traces.append(
            {
                "type": "scatter",
                "name": f"Unit {unit}" + (" (leads last)" if last else ""),
                "mode": "lines+markers",
                "x": places,
                "y": [row[unit] for row in sizes],
                "line": {"color": colour, "width": 2.5 if last else 1.5},
                "marker": {"size": 5 if last else 3},
                "customdata": [{"step": frame.step} for frame in frames],
                "hovertext": hover,
                "hoverinfo": "text",
                "legendrank": list(named).index(unit) + 1,
            }
        )
    return Chart(
        layout(timeline.axis.style(), y, hoverdistance=-1),
        _WEIGHT_COLUMNS,
        Scene(traces, rows=rows, note=note),
        cursor=timeline.cursor,
    )


def overlap_chart(runs: Sequence[RunResults], timeline: Timeline) -> Chart:
    """For each two checkpoints, the share of seeds in which the same unit leads at both."""
    leaders = [run.series["probe_unit"].by_step() for run in runs]
    positions = [m for m in timeline.positions if any(m.step in seed for seed in leaders)]
    if not positions:
        return _no_probe(runs)

    def overlap(a: int, b: int) -> float | None:
        same = [seed[a].value == seed[b].value for seed in leaders if a in seed and b in seed]
        return fmean(same) if same else None

    shares = [[overlap(x.step, y.step) for x in positions] for y in positions]
    names, edges = [*map(timeline.axis.name, positions)], timeline.axis.edges(positions)
    heat = {
        "type": "heatmap",
        "x": edges,
        "y": edges,
        "z": shares,
        "zmin": 0,
        "zmax": 1,
        "colorscale": SEQUENTIAL,
        "colorbar": colour_bar("Same unit leads (share of seeds)"),
        "customdata": [[{"step": x.step} for x in positions]] * len(positions),
        "text": [[f"{x} and {y}" for x in names] for y in names],
        "hovertemplate": "%{text}<br>Same unit in %{z:.0%} of seeds<extra></extra>",
    }
    rows = [
        [x.step, y.step, share]
        for y, row in zip(positions, shares, strict=True)
        for x, share in zip(positions, row, strict=True)
    ]
    side = timeline.axis.style() | {"showgrid": False}
    columns = ("step", "other_step", "share_of_seeds_with_same_unit")
    return Chart(
        layout(side, dict(side)), columns, Scene([heat], rows=rows), cursor=timeline.cursor
    )
