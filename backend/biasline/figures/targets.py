"""All target words at once: the word × time map, and their table."""

from collections.abc import Sequence

from biasline.domain.axes.axis import Axis
from biasline.figures.chart import (
    Chart,
    Scene,
    axis_style,
    colour_bar,
    layout,
    seeds_note,
    table,
    text,
)
from biasline.figures.curves import Timeline
from biasline.figures.palette import DIVERGING
from biasline.figures.quantities import Quantity, lean_name

_LEANS = {"Likelihood bias": "In predictions", "Embedding bias": "In embeddings"}


def heat_chart(quantity: Quantity, timeline: Timeline, axis: Axis) -> Chart:
    """Words are sorted by their last value."""
    frames = list(quantity.frames.values())
    if not frames:
        return Chart()
    last = frames[-1].means
    words = sorted(last, key=last.__getitem__)
    values = [[frame.means.get(word) for frame in frames] for word in words]
    reach = max(abs(value) for row in values for value in row if value is not None)
    heat = {
        "type": "heatmap",
        "x": timeline.axis.edges(frames),
        "y": list(range(len(words))),
        "z": values,
        "zmin": -reach,
        "zmax": reach,
        "colorscale": DIVERGING,
        "colorbar": colour_bar(quantity.title(axis)) | {"len": 0.6},
        "customdata": [[{"step": frame.step} for frame in frames]] * len(words),
        "text": [[f"<b>{text(w)}</b><br>{timeline.axis.name(f)}" for f in frames] for w in words],
        "hovertemplate": f"%{{text}}<br>%{{z:.{quantity.digits}f}}<extra></extra>",
        "ygap": 1,
    }
    y = axis_style("", tickvals=list(range(len(words))), ticktext=[text(word) for word in words])
    rows = [
        [word, frame.step, frame.tokens, value]
        for word, row in zip(words, values, strict=True)
        for frame, value in zip(frames, row, strict=True)
    ]
    seeds = [frame.seed_count for frame in frames]
    note = seeds_note(max(seeds)) + (
        " Later checkpoints have fewer." if len(set(seeds)) > 1 else ""
    )
    look = layout(timeline.axis.style() | {"showgrid": False}, y | {"showgrid": False})
    look["margin"]["t"] = 6
    columns = ("word", "step", "tokens", quantity.label)
    return Chart(look, columns, Scene([heat], rows=rows, note=note), cursor=timeline.cursor)


def target_table(shown: Sequence[Quantity], steps: Sequence[int] | None, axis: Axis) -> Chart:
    """Every target has a row, also one that the model lacks. With no `steps` it never changes."""

    tested = {_LEANS[q.label]: q for q in shown if q.leans and q.label in _LEANS}

    def lean(quantity: Quantity, word: str, step: int) -> str | None:
        is_tested = step in quantity.leans and word in quantity.at(step)
        return lean_name(quantity.leans[step].get(word), axis) if is_tested else None

    def scene(step: int) -> Scene:
        rows = [
            [
                word,
                *(lean(q, word, step) for q in tested.values()),
                *(q.at(step).get(word) for q in shown),
            ]
            for word in axis.targets
        ]
        gaps = any(None in row for row in rows)
        return Scene(rows=rows, note="A dash: the word is missing or has no such value." * gaps)

    columns: dict[str, int | None] = dict.fromkeys(("Word", *tested))
    columns |= {quantity.label: quantity.digits for quantity in shown}
    chart = (
        table(columns, scene(0))
        if steps is None
        else table(columns, None, {s: scene(s) for s in steps})
    )
    chart.layout["opensWords"] = True
    return chart
