"""The stereotype gap of one model, as the words that it is made of."""

from statistics import fmean

from biasline.domain.axes.axis import Axis
from biasline.domain.formatting import number
from biasline.domain.measures.gaps import halves_of
from biasline.figures.chart import (
    Chart,
    Json,
    Scene,
    axis_style,
    labelled_layout,
    padded,
    seeds_note,
    text,
)
from biasline.figures.palette import GROUPS
from biasline.figures.quantities import Quantity

_LANES = (0, 0.24, -0.24, 0.12, -0.12, 0.36, -0.36)  # so that neighbours do not cover each other


def halves_chart(bias: Quantity, step: int, axis: Axis) -> Chart:
    values, halves = bias.at(step), halves_of(axis)
    scene = Scene()
    for group, side, colour, row in zip(axis.groups, (1, -1), GROUPS, (1, 0), strict=True):
        if not (
            words := sorted((w for w in values if halves.get(w) == side), key=values.__getitem__)
        ):
            return Chart(omitted=True)
        xs, mean = [values[word] for word in words], fmean(values[word] for word in words)
        ys = [row + _LANES[place % len(_LANES)] for place in range(len(words))]
        labels = sorted(zip(words, xs, ys, strict=True), key=lambda each: -side * each[1])
        dots: Json = {"type": "scatter", "mode": "markers", "x": xs, "y": ys, "hoverinfo": "text"}
        dots |= {
            "marker": {"color": colour, "size": 8},
            "customdata": [{"word": word} for word in words],
            "hovertext": [f"<b>{text(w)}</b><br>{number(values[w], bias.digits)}" for w in words],
            "meta": {"labels": [[*each, False] for each in labels]},
        }
        scene.traces.append(dots)
        scene.rows += [[word, group.name, step, values[word]] for word in words]
        mark = {"type": "scatter", "mode": "lines", "name": "intervals", "hoverinfo": "skip"}
        ends = {"x": [mean, mean, None], "y": [row - 0.46, row + 0.46, None]}
        scene.traces.insert(0, mark | ends | {"line": {"color": colour, "width": 2}})
    scene.note = "Each line is the mean of a half, and the gap is the distance between them."
    if min(values.values()) > 0 or max(values.values()) < 0:
        side_of_all = axis.groups[max(values.values()) < 0].name
        scene.note += (
            f" All lie on the {side_of_all} side, so a word leans only against the others."
        )
    scene.note = f"{scene.note} {seeds_note(bias.frames[step].seed_count)}".strip()
    names = [f"Stereotyped<br>{text(group.name)}" for group in axis.groups]
    y = axis_style("", tickvals=[1, 0], ticktext=names, range=[-0.55, 1.55], showgrid=False)
    x = axis_style(bias.title(axis), range=padded(values.values()))
    look = labelled_layout(x, y, showlegend=False)
    look["margin"] |= {"l": 84, "t": 6}
    return Chart(
        look, ("word", "stereotyped_as", "step", bias.label), scene, narrow={"height": 360}
    )
