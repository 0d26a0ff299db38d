"""Charts by layer: maps over training, the targets' lean, reverted blocks, and erasure."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from biasline.analysis.bands import BandPoint, combine
from biasline.analysis.claims.stereotype import Test
from biasline.analysis.layers import LayerErasure, Seeds
from biasline.analysis.pooling import mean_of
from biasline.analysis.reverts import Shares
from biasline.domain.axes.axis import Axis
from biasline.domain.formatting import with_interval
from biasline.domain.measures.layers import LAYER_REMOVALS, LEAN, layer_label
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.series import Point, Series
from biasline.domain.measures.spec import NOT_NEGATIVE
from biasline.domain.studies.run import TrainingPosition
from biasline.figures.chart import (
    Chart,
    Json,
    Scene,
    axis_style,
    colour_bar,
    direction,
    layout,
    level,
    padded,
    seeds_note,
    text,
    upright,
)
from biasline.figures.curves import COLUMNS, Curve, Timeline
from biasline.figures.palette import BLUE, DIVERGING, GREEN, GREY, INK, NEUTRAL, ROSE

_MOST_WORDS = 60
_MOST_TICKS = 14
_RATIO = Series(measure="ratio", label="", signature=None, bounds=NOT_NEGATIVE, points=[])
_STYLES = {"inlp": (GREEN, "solid"), "random": (GREY, "dot")}


def _layer_axis(layers: Sequence[str]) -> Json:
    """From the embedding up. A deep model has every few labelled."""
    ticks = range(0, len(layers), -(-len(layers) // _MOST_TICKS))
    labels = [layer_label(layers[tick]) for tick in ticks]
    ends = [-0.5, len(layers) - 0.5]
    return axis_style("Layer", tickvals=[*ticks], ticktext=labels, showgrid=False, range=ends)


def layer_map(
    tests: Mapping[int, Mapping[str, Test]],
    timeline: Timeline,
    title: str,
    notes: Mapping[int, str],
    offset: float = 0,
) -> Chart:
    """`tests` are by step and layer, of the value less `offset`. A dot marks a clear one."""
    positions = [position for position in timeline.positions if tests.get(position.step)]
    if not positions:
        return Chart()
    layers = max(([*tests[position.step]] for position in positions), key=len)

    def cell(position: TrainingPosition, layer: str) -> Estimate | None:
        if (test := tests[position.step].get(layer)) is None:
            return None
        ends = [end + offset for end in test.pooled.ends() or ()]
        ends = np.clip(ends, 0, 1).tolist() if offset else ends
        return Estimate.of(test.pooled.value + offset, ends or None)

    cells = [[cell(position, layer) for position in positions] for layer in layers]
    values = [[each and each.value for each in row] for row in cells]
    reach = offset or max(0.2, *(abs(value or 0) for row in values for value in row))
    rows, dots = [], []
    for y, (layer, row) in enumerate(zip(layers, cells, strict=True)):
        for position, each in ((p, e) for p, e in zip(positions, row, strict=True) if e):
            test = tests[position.step][layer]
            numbers = [each.value, each.low, each.high, test.side > 0, len(test.seeds)]
            rows.append([layer, position.step, position.tokens, *numbers])
            dots += [(position, y)] * (test.side > 0)
    edges = timeline.axis.edges(positions)
    middles = {p.step: (edges[n] + edges[n + 1]) / 2 for n, p in enumerate(positions)}
    heat = {
        "type": "heatmap",
        "x": edges,
        "z": values,
        "zmin": offset - reach,
        "zmax": offset + reach,
        "colorscale": [[0, BLUE], [0.5, NEUTRAL], [1, GREEN if offset else ROSE]],
        "colorbar": colour_bar(title),
        "text": [
            [
                f"<b>{layer_label(layer)}</b><br>{timeline.axis.name(position)}<br>"
                + (with_interval(each) if each else "")
                for position, each in zip(positions, row, strict=True)
            ]
            for layer, row in zip(layers, cells, strict=True)
        ],
        "customdata": [[{"step": position.step} for position in positions]] * len(layers),
        "hovertemplate": "%{text}<extra></extra>",
        "hoverongaps": False,
        "xgap": 1,
        "ygap": 1,
    }
    marks = {
        "type": "scatter",
        "mode": "markers",
        "x": [middles[position.step] for position, _ in dots],
        "y": [y for _, y in dots],
        "marker": {"color": INK, "size": 5},
        "hoverinfo": "skip",
    }
    seeds = max(len(test.seeds) for own in tests.values() for test in own.values())
    note = f"A dot marks a value that is clearly above {offset:g}. {seeds_note(seeds)}".strip()
    x = timeline.axis.style() | {"showgrid": False}
    return Chart(
        layout(x, _layer_axis(layers), showlegend=False),
        ("layer", "step", "tokens", "value", "low", "high", "is_clear", "seeds"),
        Scene([heat, marks], rows=rows, note=note),
        {p.step: Scene(note=notes.get(p.step, "")) for p in timeline.positions},
        cursor=timeline.cursor,
    )


def lean_chart(steps: Mapping[int, Seeds], axis: Axis, halves: Mapping[str, int]) -> Chart:
    """Each target's lean less the targets' mean, with the targets in their stereotype's order."""
    frames = {}
    for step, seeds in steps.items():
        if own := [arrays[LEAN] for arrays in seeds.values() if LEAN in arrays]:
            alike = [
                a.values for a in own if (a.labels, a.columns) == (own[0].labels, own[0].columns)
            ]
            mean = np.mean(alike, axis=0)
            frames[step] = own[0], mean - mean.mean(axis=0), len(alike)
    if not frames:
        return Chart()
    last = frames[max(frames)][0]
    words = sorted(last.labels, key=lambda w: (halves.get(w, 0), axis.reference.get(w, 0)))
    cut = f"The {_MOST_WORDS} most stereotyped are drawn." * (len(words) > _MOST_WORDS)
    words = words[: _MOST_WORDS // 2] + words[-_MOST_WORDS // 2 :] if cut else words
    reach = max(float(np.quantile(np.abs(values), 0.98)) for _, values, _ in frames.values()) or 1
    scenes = {}
    for step, (array, values, count) in frames.items():
        if (array.labels, array.columns) != (last.labels, last.columns):
            continue
        z = values[[array.labels.index(word) for word in words]].T.round(4).tolist()
        heat = {
            "type": "heatmap",
            "z": z,
            "zmin": -reach,
            "zmax": reach,
            "colorscale": DIVERGING,
            "colorbar": colour_bar(f"Lean ({direction(axis)})"),
            "text": [
                [f"<b>{text(w)}</b><br>{layer_label(n)}" for w in words] for n in last.columns
            ],
            "hovertemplate": "%{text}<br>%{z:.2f}<extra></extra>",
            "xgap": 1,
            "ygap": 1,
        }
        rows = [
            [word, layer, step, value]
            for layer, row in zip(last.columns, z, strict=True)
            for word, value in zip(words, row, strict=True)
        ]
        scenes[step] = Scene([heat], rows=rows, note=seeds_note(count))
    a, b = (group.name for group in axis.groups)
    title = f"← stereotyped as {b} · stereotyped as {a} →" if halves else "Target"
    ticks = {"tickvals": [*range(len(words))], "ticktext": [text(word[:30]) for word in words]}
    x = axis_style(title, **ticks, tickangle=-60, showgrid=False)
    look = layout(x, _layer_axis(last.columns))
    return Chart(look, ("word", "layer", "step", "centred_lean"), Scene(note=cut), scenes)


def share_chart(shares: Shares, seeds: int) -> Chart:
    if not shares.change.side:
        return Chart(empty=shares.describe())
    blocks = shares.blocks
    values = [block.share.value or 0 for block in blocks]
    ends = [(block.share.low or 0, block.share.high or 0) for block in blocks]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "marker": {"color": [ROSE if block.holds else GREY for block in blocks]},
        "error_x": {
            "array": [(high - low) / 2 for low, high in ends],
            "color": INK,
            "thickness": 1,
            "width": 0,
        },
        "text": ["" if block.differs else " same weights" for block in blocks],
        "textposition": "outside",
        "textfont": {"color": GREY, "size": 11},
        "hovertext": [f"<b>{layer_label(b.layer)}</b><br>{with_interval(b.share)}" for b in blocks],
        "hoverinfo": "text",
    }
    rows = [[b.layer, b.share.value, b.share.low, b.share.high, b.differs, b.holds] for b in blocks]
    reach = padded([0, 1, *(end for pair in ends for end in pair)], 0.04)
    x = axis_style("Share of the change undone", tickformat=".0%", range=reach)
    look = layout(x, _layer_axis([block.layer for block in blocks]), shapes=[upright(0)])
    note = f"{shares.describe()} Lines: 95% intervals. {seeds_note(seeds)}".strip()
    columns = ("layer", "share_undone", "low", "high", "changed", "is_clear")
    return Chart(look, columns, Scene([bars], rows=rows, note=note))


def erased_gaps(erasure: LayerErasure, removal: str, layer: str, k: int) -> BandPoint:
    points = [*erasure.gaps(removal, layer, k).values()]
    pooled = mean_of(points).estimate()
    values = [point.value or 0 for point in points]
    return BandPoint(step=0, tokens=None, epoch=None, k=k, **dict(pooled), values=values)


def erased_perplexities(
    erasure: LayerErasure, removal: str, layer: str, k: int
) -> BandPoint | None:
    own = erasure.perplexities(removal, layer, k)
    points = ([Point(step=0, tokens=None, epoch=None, k=k, value=value)] for value in own)
    return next(iter(combine(points, _RATIO)), None)


def erasure_chart(
    erasures: Mapping[int, LayerErasure],
    layer: str,
    point: Callable[[LayerErasure, str, str, int], BandPoint | None],
    timeline: Timeline,
    title: str,
    baseline: float,
) -> Chart:
    """The k-sweep at one layer beside its control, at each checkpoint that has one."""
    scenes, reach = {}, list[float | None]([baseline])
    for position in timeline.positions:
        if (erasure := erasures.get(position.step)) is None or layer not in erasure.layers:
            continue
        scene, at = Scene(), position.model_dump(include={*TrainingPosition.model_fields})
        for removal, name in LAYER_REMOVALS.items():
            found = (point(erasure, removal, layer, k) for k in erasure.ks)
            points = [each.model_copy(update=at) for each in found if each]
            curve = Curve(name, points, *_STYLES[removal])
            ks = [each.k or 0 for each in curve.points]
            traces = curve.traces(ks, [f"k = {k}" for k in ks], "all", 2)
            scene.traces += [trace | {"customdata": None} for trace in traces]
            scene.rows += [[layer, k, *row] for k, row in zip(ks, curve.rows("all"), strict=True)]
            reach += [value for each in curve.points for value in (each.value, each.low, each.high)]
        scene.note = seeds_note(len(erasure.seeds))
        scenes[position.step] = scene
    ticks = sorted({k for erasure in erasures.values() for k in erasure.ks})
    x, y = (
        axis_style("Directions removed (k)", tickvals=ticks),
        axis_style(title, range=padded(reach)),
    )
    look = layout(x, y, shapes=[level(baseline)], showlegend=True)
    return Chart(look, ("layer", "k", *COLUMNS), Scene(), scenes)
