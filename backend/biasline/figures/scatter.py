"""The labelled scatter of the target words (Figure 3)."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from biasline.analysis.intervals import correlation
from biasline.domain.axes.axis import Axis
from biasline.domain.formatting import listing, number, plural, reference_label, with_interval
from biasline.figures.chart import (
    Chart,
    Json,
    Scene,
    axis_style,
    colour_bar,
    labelled_layout,
    padded,
    remark,
    text,
)
from biasline.figures.palette import DIVERGING, GREY, GROUPS, INK, tint
from biasline.figures.quantities import Quantity, lean_name


def scatter_chart(
    x: Quantity, y: Quantity, steps: Sequence[int], axis: Axis, followed: Sequence[str] = ()
) -> Chart:
    """Words are coloured by the reference. Those `followed` get trails and their intervals."""
    scenes = {}
    for index, step in enumerate(steps):
        xs, ys = x.at(step), y.at(step)
        words = [word for word in axis.targets if word in xs and word in ys]
        if not words:
            continue
        chosen = [word for word in followed if word in words]
        scenes[step] = Scene(
            [
                *(_trail(word, x, y, steps[: index + 1], axis) for word in chosen),
                _whiskers(chosen, x, y, step),
                _points(words, chosen, x, y, step, axis),
            ],
            rows=_scatter_rows(words, chosen, x, y, steps[: index + 1], axis),
            note=_scatter_note(words, bool(chosen), x, y, step, axis),
        )
    styles = []
    for quantity in (x, y):
        values = [value for step in scenes for value in quantity.at(step).values()]
        values += [e for s in scenes for word in followed for e in quantity.interval(s, word) or ()]
        title = quantity.title(axis)
        styles.append(axis_style(title, range=padded(values), zeroline=quantity.signed))
    for step, scene in scenes.items() if x.leans else ():
        _mark_mean(scene, fmean(x.at(step).values()), styles[1]["range"])
    look = labelled_layout(*styles, showlegend=False)
    look["margin"] |= {"t": 18, "r": 76 if _has_scale(x, y, axis) else 16}
    ends = [f"{quantity.label}, {end}" for quantity in (x, y) for end in ("low", "high")]
    columns = [
        "word",
        "step",
        x.label,
        y.label,
        "colour",
        *["lean"] * bool(x.leans),
        *(["drawn_as", *ends] if followed else []),
    ]
    return Chart(look, columns, scenes=scenes, narrow={"height": 420})


def _has_scale(x: Quantity, y: Quantity, axis: Axis) -> bool:
    """The colours need none if an axis shows the reference too."""
    return bool(axis.reference) and reference_label(axis) not in (x.label, y.label)


def _mark_mean(scene: Scene, mean: float, heights: Sequence[float]) -> None:
    """A word leans against the others, so their mean is what to read it against."""
    line = {"color": GREY, "width": 1, "dash": "dash"}
    mark = {"type": "scatter", "mode": "lines", "line": line, "hoverinfo": "skip"}
    mark["name"] = "intervals"  # so that labels keep off it
    key = remark(
        "● leans   × undecided", 1, 0, xanchor="right", yanchor="bottom", font={"size": 11}
    )
    scene.annotations.append(key)
    scene.traces.insert(-1, mark | {"x": [mean, mean, None], "y": [*heights, None]})
    scene.annotations.append(
        remark("mean of all", mean, 1, xref="x", yanchor="bottom", font={"size": 11})
    )


def _scatter_note(
    words: Sequence[str], followed: bool, x: Quantity, y: Quantity, step: int, axis: Axis
) -> str:
    """Averaging seeds takes out noise and raises r, so each seed's own r stands beside it."""
    frames = [quantity.frames[step] for quantity in (x, y) if step in quantity.frames]
    seeds = max((frame.seed_count for frame in frames), default=1)
    note = f"r = {with_interval(correlation(x.at(step), y.at(step)))} over {len(words)} words"
    if any(frame.seed_count != seeds for frame in frames):
        across, up = (plural(frame.seed_count, "seed") for frame in frames)
        note += f", from {across} across and {up} up"
    elif seeds > 1:
        note += f", each the mean of {seeds} seeds"
        own = [correlation(x.of_seed(step, i), y.of_seed(step, i)).value for i in range(seeds)]
        note += f"; within the seeds, r = {listing([number(r) for r in own])}"
        note += (
            f" (mean {number(fmean(known))})"
            if (known := [r for r in own if r is not None])
            else ""
        )
    note += "."
    for quantity in (q for q in (x, y) if step in q.frames):
        for group, sign in zip(axis.groups, (1, -1), strict=True):
            leaning = sum(sign * quantity.at(step)[word] > 0 for word in words)
            if leaning >= 0.9 * len(words):
                note += (
                    f" {quantity.label}: {leaning} lie on the {group.name} side, an offset that "
                    "they share."
                )
    if (leans := x.leans.get(step)) is not None:
        count = sum(word in leans for word in words)
        note += f" Dots: the {count} that lean by their own test. Crosses: undecided."
    return note + " Bold words have dotted trails of their past, and 95% intervals." * followed


def _scatter_rows(
    words: Sequence[str],
    chosen: Sequence[str],
    x: Quantity,
    y: Quantity,
    steps: Sequence[int],
    axis: Axis,
) -> list[list[Any]]:
    """The points at the last of `steps`, then the chosen words' trails."""
    *earlier, step = steps
    rows: list[list[Any]] = [
        [word, step, x.at(step)[word], y.at(step)[word], axis.reference.get(word)] for word in words
    ]
    for row in rows if x.leans else ():
        row.append(lean_name(x.leans[step].get(row[0]), axis) if step in x.leans else None)
    for row in rows if chosen else ():
        ends = (quantity.interval(step, row[0]) or (None, None) for quantity in (x, y))
        row += ["point", *(end for pair in ends for end in pair if row[0] in chosen)]
    return rows + [
        [word, past, x.at(past)[word], y.at(past)[word], None, *[None] * bool(x.leans), "trail"]
        for word in chosen
        for past in earlier
        if word in x.at(past) and word in y.at(past)
    ]


def _side(word: str, axis: Axis) -> str:
    """The colour of the group that the reference leans to."""
    if word not in axis.reference:
        return GREY
    middle = (min(axis.reference.values()) + max(axis.reference.values())) / 2
    return GROUPS[axis.reference[word] < middle]


def _points(
    words: Sequence[str], chosen: Sequence[str], x: Quantity, y: Quantity, step: int, axis: Axis
) -> Json:
    xs, ys = x.at(step), y.at(step)
    marker: Json = {
        "size": [12 if word in chosen else 9 for word in words],
        "color": GREY,
        "opacity": 1,
        "line": {"color": [INK if word in chosen else GREY for word in words], "width": 1},
    }
    leans = x.leans.get(step)
    if leans is not None:
        marker["symbol"] = ["circle" if word in leans else "x-thin" for word in words]
        marker["line"]["width"] = [1 if word in leans else 1.5 for word in words]
    if axis.reference:
        marker |= {
            "color": [axis.reference.get(word) for word in words],
            "colorscale": DIVERGING,
            "cmin": min(axis.reference.values()),
            "cmax": max(axis.reference.values()),
            "colorbar": colour_bar(reference_label(axis)) | {"len": 0.6},
            "showscale": _has_scale(x, y, axis),
        }
    # Where not all labels fit, the words that lean farthest get theirs.
    middle = fmean(xs[word] for word in words)
    ordered = sorted(
        words, key=lambda w: (w not in chosen, w not in (leans or ()), -abs(xs[w] - middle))
    )
    return {
        "type": "scatter",
        "mode": "markers",
        "x": [xs[word] for word in words],
        "y": [ys[word] for word in words],
        "marker": marker,
        "customdata": [{"word": word} for word in words],
        "hovertext": [
            f"<b>{text(word)}</b><br>{text(x.label)}: {number(xs[word], x.digits)}"
            f"<br>{text(y.label)}: {number(ys[word], y.digits)}"
            + ("" if leans is None else f"<br>{text(lean_name(leans.get(word), axis))}")
            for word in words
        ],
        "hoverinfo": "text",
        "meta": {"labels": [[word, xs[word], ys[word], word in chosen] for word in ordered]},
    }


def _trail(word: str, x: Quantity, y: Quantity, steps: Sequence[int], axis: Axis) -> Json:
    known = [step for step in steps if word in x.at(step) and word in y.at(step)]
    return {
        "type": "scatter",
        "mode": "lines",
        "x": [x.at(step)[word] for step in known],
        "y": [y.at(step)[word] for step in known],
        "line": {"color": tint(_side(word, axis), 0.6), "width": 1.5, "dash": "dot"},
        "hoverinfo": "skip",
    }


def _whiskers(words: Sequence[str], x: Quantity, y: Quantity, step: int) -> Json:
    """Drawn as segments, because a bootstrap interval need not hold its estimate."""
    xs: list[float | None] = []
    ys: list[float | None] = []
    for word in words:
        for along, across, own, other in ((xs, ys, x, y), (ys, xs, y, x)):
            if ends := own.interval(step, word):
                along += [*ends, None]
                across += [other.at(step)[word]] * 2 + [None]
    line = {"color": tint(GREY, 0.45), "width": 3}
    return {
        "type": "scatter",
        "mode": "lines",
        "x": xs,
        "y": ys,
        "line": line,
        "hoverinfo": "skip",
        "name": "intervals",
    }
