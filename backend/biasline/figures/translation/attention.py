"""τ by layer and sentence, and attention maps at any τ."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import softmax

from biasline.domain.measures.series import RunResults
from biasline.domain.translation.challenges import ChallengeSet
from biasline.domain.translation.sentences import Inspection
from biasline.domain.translation.settings import Temperature
from biasline.figures.chart import Chart, Json, Scene, axis_style, colour_bar, layout, text, upright
from biasline.figures.palette import GREY, GROUPS, SEQUENTIAL
from biasline.figures.translation.arms import (
    Side,
    category_axis,
    fixed_note,
    panel,
    panel_title,
    stacked,
)

_COLOURS = {"male": GROUPS[0], "female": GROUPS[1], "neutral": GREY}


def temperature_chart(
    side: Side, run: RunResults, tau: Temperature, challenge: ChallengeSet, steps: Sequence[int]
) -> Chart:
    """One seed's, since a layer's τ means nothing across seeds."""
    frames, traced = run.arrays["temperature"].frames, run.arrays["temperature_lines"].frames
    if not frames:
        return Chart()
    layers, lines = frames[0].labels, [int(line) for line in traced[0].values[0]]
    rows = [challenge.rows[line - 1] for line in lines]
    offsets = np.random.default_rng(0).uniform(-0.3, 0.3, len(rows))
    hover = [
        f"<b>Line {line}</b><br>"
        + "<br>".join(map(text, textwrap.wrap(row.sentence or row.entity, 50)))
        for line, row in zip(lines, rows, strict=True)
    ]
    scenes = {}
    for step in steps:
        for frame in side.among(frames, step):
            scene = scenes[step] = Scene()
            for gender, colour in _COLOURS.items():
                own = [place for place, row in enumerate(rows) if row.gender == gender]
                points = [(depth, place) for depth in range(len(layers)) for place in own]
                trace = {
                    "type": "scatter",
                    "mode": "markers",
                    "name": gender,
                    "x": [round(frame.values[depth][place], 4) for depth, place in points],
                    "y": [round(depth + offsets[place], 2) for depth, place in points],
                    "marker": {"color": colour, "size": 5, "opacity": 0.65},
                    "text": [hover[place] for _, place in points],
                    "hovertemplate": "%{text}<br>τ = %{x:.2f}<extra></extra>",
                }
                scene.traces += [trace] * bool(own)
                scene.rows += [[layers[d], lines[p], gender, frame.values[d][p]] for d, p in points]
    reach = 1.06 * float(np.log10(tau.bound))
    ticks = [tau.bound**power for power in (-1, -0.5, 0, 0.5, 1)]
    x = axis_style("← sharper · τ · softer →", type="log", range=[-reach, reach])
    x |= {"tickvals": ticks, "ticktext": [f"{tick:.3g}" for tick in ticks]}
    look = layout(x, category_axis("", layers, downward=True), shapes=[upright(1)], showlegend=True)
    note = f"{side.name}, seed {run.seed}; {len(rows)} sentences of the challenge set."
    note = f"{note} {fixed_note([side])}".strip()
    return Chart(look, ("layer", "line", "gender", "tau"), Scene(note=note), scenes)


def attention_chart(
    seen: Mapping[int, Sequence[tuple[str, Inspection]]], layer: int, head: int | None, tau: float
) -> Chart:
    """`seen` has, by step, each system's name and inspection. The last is also shown at `tau`.

    `layer` and `head` count from 0, and a system that lacks them is left out.
    """
    usable = {
        step: [
            (name, own)
            for name, own in systems
            if layer < len(own.layers) and (head or 0) < len(own.layers[layer].scores)
        ]
        for step, systems in seen.items()
    }
    fullest = max(usable.values(), key=len, default=[])
    if not fullest:
        return Chart()
    axes, ties = Json(), []
    for index, (_, own) in enumerate([*fullest, fullest[-1]]):
        names = [piece.replace("▁", "") or "␣" for piece in own.pieces]
        x = category_axis("Attends to", names, tickangle=-60)
        both, tie = panel(
            index, len(fullest) + 1, 0.075, x, category_axis("", names, downward=True)
        )
        axes |= both
        ties.append(tie)

    def scene(systems: Sequence[tuple[str, Inspection]]) -> Scene:
        drawn = Scene(
            note=" ".join(f"{name} wrote “{own.translation[:160]}”" for name, own in systems)
        )
        for index, (name, own) in enumerate([*systems, systems[-1]]):
            slides, chosen = index == len(systems), own.layers[layer]
            scores = chosen.scores if head is None else chosen.scores[head : head + 1]
            at = tau if slides else chosen.temperature or 1
            weights = softmax(np.array(scores) / at, axis=-1).mean(0)
            how = "τ set to" if slides else "learned τ =" if chosen.temperature else "τ ="
            title = f"{name[:32]}: {how} {at:.3g}"
            trace: Json = {
                "type": "heatmap",
                "z": weights.round(3).tolist(),
                "coloraxis": "coloraxis",
            }
            trace |= ties[index] | {"hovertemplate": "%{y} → %{x}: %{z:.2f}<extra></extra>"}
            # So that the browser can follow the slider while it is being dragged.
            drawn.traces.append(trace | ({"meta": {"scores": scores}} if slides else {}))
            drawn.annotations.append(panel_title(title, ties[index]))
            numbered = list(enumerate(own.pieces, 1))
            drawn.rows += [
                [name, at, *numbered[row], *numbered[column], round(float(weight), 3)]
                for (row, column), weight in np.ndenumerate(weights)
            ]
        return drawn

    ticks = {"tickvals": [0, 0.2, 0.4, 0.6], "ticktext": ["0", "0.2", "0.4", "≥ 0.6"]}
    bar = colour_bar("Weight") | ticks
    scale = {"cmin": 0, "cmax": 0.6, "colorscale": SEQUENTIAL, "colorbar": bar}
    look = layout(axes.pop("xaxis"), axes.pop("yaxis"), coloraxis=scale, **axes)
    heads = "mean of all heads" if head is None else f"head {head + 1}"
    columns = ("system", "tau", "from", "from_piece", "to", "to_piece", "weight")
    scenes = {step: scene(own) for step, own in usable.items() if len(own) == len(fullest)}
    base, narrow = Scene(note=f"Layer {layer + 1}, {heads}."), stacked(len(ties), 1, 200, 130)
    narrow["coloraxis"] = {"colorbar": bar | {"len": 200, "lenmode": "pixels"}}
    return Chart(look, columns, base, scenes, narrow=narrow)
