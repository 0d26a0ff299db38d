"""Charts of the probe's words: their distances (Figure 2) and their onsets (Figure 8)."""

from collections.abc import Sequence

from biasline.analysis.bands import word_frames
from biasline.analysis.phases import ONSET_ARRAYS, Onset
from biasline.domain.axes.axis import Axis
from biasline.domain.formatting import number
from biasline.domain.measures.series import RunResults
from biasline.domain.studies.run import TrainingPosition
from biasline.figures.chart import (
    Chart,
    Json,
    Scene,
    axis_style,
    direction,
    labelled_layout,
    layout,
    padded,
    seeds_note,
    table,
    text,
)
from biasline.figures.curves import Timeline
from biasline.figures.palette import GROUPS
from biasline.figures.time_axis import TimeAxis

_LABELS_PER_GROUP = 16
_EARLIEST = 24
_SYMBOLS = ("circle", "diamond")


def distance_chart(runs: Sequence[RunResults], axis: Axis) -> Chart:
    """As decision values: a probe with no slope puts its boundary arbitrarily far away."""
    groups, up, across = (word_frames(runs, name) for name in ONSET_ARRAYS)
    steps = [step for step in across if step in up]
    scenes = {}
    for step in steps:
        signs, x, y = groups[step].means, across[step].means, up[step].means
        scene = scenes[step] = Scene(note=seeds_note(across[step].seed_count))
        for group, colour, symbol, sign in zip(axis.groups, GROUPS, _SYMBOLS, (1, -1), strict=True):
            words = [word for word in x if signs[word] == sign]
            far = sorted(words, key=lambda word: -(x[word] ** 2 + y[word] ** 2))
            labelled = list(dict.fromkeys([w for w in group.words[:5] if w in x] + far))
            scene.traces.append(
                {
                    "type": "scatter",
                    "mode": "markers",
                    "name": f"{text(group.name)} words",
                    "x": [x[word] for word in words],
                    "y": [y[word] for word in words],
                    "marker": {"color": colour, "size": 7, "opacity": 0.8, "symbol": symbol},
                    "hovertext": [
                        f"<b>{text(w)}</b><br>unit {number(y[w])}, others {number(x[w])}"
                        for w in words
                    ],
                    "hoverinfo": "text",
                    "meta": {"labels": [[w, x[w], y[w]] for w in labelled[:_LABELS_PER_GROUP]]},
                }
            )
            scene.rows += [[word, group.name, step, x[word], y[word]] for word in words]
    x_style, y_style = (
        axis_style(
            f"{title}, log-odds ({direction(axis)})",
            range=padded(value for step in steps for value in frames[step].means.values()),
            zeroline=True,
        )
        for title, frames in (("Other units", across), (f"{axis.name.capitalize()} unit", up))
    )
    columns = ("word", "group", "step", "decision_other_units", "decision_unit")
    return Chart(labelled_layout(x_style, y_style), columns, scenes=scenes)


def _median_onsets(by_seed: Sequence[Sequence[Onset]]) -> list[Onset]:
    """The median seed's onset. A seed with none counts as later than any that has one."""
    grouped: dict[str, list[Onset]] = {}
    for onset in (onset for seed in by_seed for onset in seed):
        grouped.setdefault(onset.word, []).append(onset)

    def median(positions: list[TrainingPosition | None]) -> TrainingPosition | None:
        return sorted(positions, key=_lateness)[len(positions) // 2]

    return [
        seeds[0].model_copy(
            update={n: median([getattr(o, n) for o in seeds]) for n in ("unit", "rest")}
        )
        for seeds in grouped.values()
    ]


def _lateness(position: TrainingPosition | None) -> float:
    return position.step if position else float("inf")


def onset_chart(
    by_seed: Sequence[Sequence[Onset]], probe: str, timeline: Timeline, axis: Axis
) -> Chart:
    """The earliest words for the `unit` probe or for the `rest` probe."""
    onsets = _median_onsets(by_seed)
    found = [(o.word, o.group, position) for o in onsets if (position := getattr(o, probe))]
    if not found:
        return Chart(empty="No word stays beyond this probe's margin.") if onsets else Chart()
    shown = sorted(found, key=lambda entry: entry[2].step)[:_EARLIEST]
    traces: list[Json] = []
    for index, group in enumerate(axis.groups):
        own = [(row, word, position) for row, (word, g, position) in enumerate(shown) if g == index]
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": f"{text(group.name)} words",
                "x": [timeline.axis.place(position) for *_, position in own],
                "y": [row for row, *_ in own],
                "marker": {"color": GROUPS[index], "size": 9, "symbol": _SYMBOLS[index]},
                "customdata": [{"step": position.step} for *_, position in own],
                "hovertext": [f"<b>{text(w)}</b><br>{timeline.axis.name(m)}" for _, w, m in own],
                "hoverinfo": "text",
            }
        )
    counts = " and ".join(
        f"{sum(g == i for _, g, _ in found)} of {sum(o.group == i for o in onsets)} {group.name}"
        for i, group in enumerate(axis.groups)
    )
    note = f"{counts} words have an onset" + (
        f"; these are the first {len(shown)}." if len(found) > len(shown) else "."
    )
    note += f" Median of {len(by_seed)} seeds." if len(by_seed) > 1 else " One seed."
    y = axis_style(
        "",
        tickvals=list(range(len(shown))),
        ticktext=[text(word) for word, *_ in shown],
        range=[len(shown) - 0.4, -0.6],
    )
    rows = [[word, axis.groups[g].name, m.step, m.tokens, m.epoch] for word, g, m in shown]
    return Chart(
        layout(timeline.axis.style(), y, showlegend=True),
        ("word", "group", "step", "tokens", "epoch"),
        Scene(traces, rows=rows, note=note),
        cursor=timeline.cursor,
    )


def onset_table(by_seed: Sequence[Sequence[Onset]], time: TimeAxis, axis: Axis) -> Chart:
    digits = 2 if time.unit == "epoch" else 0
    columns = {
        "Word": None,
        "Group": None,
        f"On the unit ({time.unit})": digits,
        f"On the others ({time.unit})": digits,
    }
    rows = [
        [
            o.word,
            axis.groups[o.group].name,
            o.unit and time.value(o.unit),
            o.rest and time.value(o.rest),
        ]
        for o in sorted(
            _median_onsets(by_seed), key=lambda o: (_lateness(o.unit), _lateness(o.rest))
        )
    ]
    median = f" Median of {len(by_seed)} seeds." * (len(by_seed) > 1)
    return table(columns, Scene(rows=rows, note=f"A dash means no onset.{median}"))
