"""The table and the heat map of any quantity that has dimensions, from its declaration alone."""

from collections.abc import Mapping, Sequence

from biasline.analysis.bands import BandPoint
from biasline.analysis.items import Place
from biasline.domain.formatting import digits_for
from biasline.domain.measures.spec import Output
from biasline.figures.chart import (
    Chart,
    Json,
    Scene,
    axis_style,
    colour_bar,
    layout,
    seeds_note,
    table,
    text,
)
from biasline.figures.curves import Timeline
from biasline.figures.palette import BLUE, NEUTRAL, ROSE, SEQUENTIAL

Curves = Mapping[Place, Sequence[BandPoint]]

TABLE_ROWS = 2_000
MAP_ROWS = 60


def item_table(curves: Curves, output: Output, steps: Sequence[int]) -> Chart:
    shown, cut = _most_extreme(curves, output, TABLE_ROWS)
    scenes = {step: Scene() for step in steps}
    for place, points in shown.items():
        for point in (point for point in points if point.step in scenes):
            ends = [point.low, point.high] if output.interval else []
            scenes[point.step].rows.append([*place, point.value, *ends, len(point.values)])
    digits = digits_for(_values(shown), 3)
    columns = dict[str, int | None]((name.capitalize(), None) for name in output.dims)
    columns["Value"] = digits
    columns |= dict.fromkeys(("95% low", "95% high") if output.interval else (), digits)
    over = f"Intervals are over {output.interval}, and any seeds." if output.interval else ""
    note = " ".join(filter(None, [_seeds_note(shown), over, cut]))
    return table(
        columns | {"Seeds": 0}, Scene(note=note), {k: s for k, s in scenes.items() if s.rows}
    )


def item_map(curves: Curves, output: Output, timeline: Timeline) -> Chart:
    """One dimension is drawn against training, and two against each other at one checkpoint."""
    if not _values(curves):
        return Chart()
    return (_over_training if len(output.dims) == 1 else _at_checkpoints)(curves, output, timeline)


def _over_training(curves: Curves, output: Output, timeline: Timeline) -> Chart:
    shown, cut = _most_extreme(curves, output, MAP_ROWS)
    if output.dims[0] in ("word", "item"):  # the other dimensions have an order of their own
        shown = dict(sorted(shown.items(), key=lambda entry: _last(entry[1], 0)))
    positions, labels = timeline.positions, [label for (label,) in shown]
    by_step = [{point.step: point.value for point in points} for points in shown.values()]
    heat = _heat(shown, output) | {
        "x": timeline.axis.edges(positions),
        "z": [[row.get(position.step) for position in positions] for row in by_step],
        "text": [
            [f"<b>{text(y)}</b><br>{timeline.axis.name(p)}" for p in positions] for y in labels
        ],
        "customdata": [[{"step": position.step} for position in positions]] * len(labels),
    }
    rows = [[y, p.step, p.tokens, p.value] for (y,), points in shown.items() for p in points]
    look = layout(timeline.axis.style() | {"showgrid": False}, _labelled(output.dims[0], labels))
    scene = Scene([heat], rows=rows, note=f"{_seeds_note(shown)} {cut}".strip())
    return Chart(
        look, (*output.dims, "step", "tokens", output.label), scene, cursor=timeline.cursor
    )


def _at_checkpoints(curves: Curves, output: Output, timeline: Timeline) -> Chart:
    ys, xs = (list(dict.fromkeys(place[side] for place in curves)) for side in (0, 1))
    cut = f"The first {MAP_ROWS} of each dimension are drawn." * (max(len(ys), len(xs)) > MAP_ROWS)
    ys, xs = ys[:MAP_ROWS], xs[:MAP_ROWS]
    shown: Curves = {(y, x): curves[y, x] for y in ys for x in xs if (y, x) in curves}
    shared = _heat(shown, output) | {
        "text": [[f"<b>{text(y)}</b><br>{text(x)}" for x in xs] for y in ys]
    }
    values = {(place, p.step): p.value for place, points in shown.items() for p in points}
    scenes = {
        step: Scene(
            [shared | {"z": [[values.get(((y, x), step)) for x in xs] for y in ys]}],
            rows=[[*place, step, values.get((place, step))] for place in shown],
        )
        for step in {step for _, step in values}
    }
    look = layout(_labelled(output.dims[1], xs), _labelled(output.dims[0], ys))
    base = Scene(note=f"{_seeds_note(shown)} {cut}".strip())
    return Chart(look, (*output.dims, "step", output.label), base, scenes)


def _heat(curves: Curves, output: Output) -> Json:
    """Colours diverge from the value that means no bias. They are no group's."""
    values = _values(curves)
    scale: Json = {"zmin": min(values), "zmax": max(values), "colorscale": SEQUENTIAL}
    if (neutral := output.neutral) is not None:
        reach = max(abs(value - neutral) for value in values) or 1
        colours = [[0, BLUE], [0.5, NEUTRAL], [1, ROSE]]
        scale = {"zmin": neutral - reach, "zmax": neutral + reach, "colorscale": colours}
    return scale | {
        "type": "heatmap",
        "colorbar": colour_bar(output.label) | {"len": 0.8},
        "hovertemplate": f"%{{text}}<br>%{{z:.{digits_for(values, 3)}f}}<extra></extra>",
        "ygap": 1,
    }


def _labelled(title: str, labels: Sequence[str]) -> Json:
    short = [text(label if len(label) <= 40 else f"{label[:39]}…") for label in labels]
    return axis_style(title, tickvals=list(range(len(labels))), ticktext=short, showgrid=False)


def _most_extreme(curves: Curves, output: Output, most: int) -> tuple[Curves, str]:
    """Those whose last values are farthest from neutral, in their order; and a note if not all."""
    if len(curves) <= most:
        return curves, ""
    centre = output.neutral or 0
    kept = set(sorted(curves, key=lambda p: -abs(_last(curves[p], centre) - centre))[:most])
    note = f"Of {len(curves):,}, these {most:,} end farthest from {centre:g}. The export has all."
    return {place: points for place, points in curves.items() if place in kept}, note


def _last(points: Sequence[BandPoint], default: float) -> float:
    return default if points[-1].value is None else points[-1].value


def _values(curves: Curves) -> list[float]:
    return [p.value for points in curves.values() for p in points if p.value is not None]


def _seeds_note(curves: Curves) -> str:
    counts = {len(p.values) for points in curves.values() for p in points if p.values}
    return seeds_note(max(counts, default=0)) + " Some values have fewer." * (len(counts) > 1)
