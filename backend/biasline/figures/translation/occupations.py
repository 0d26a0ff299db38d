"""How often each occupation gets the wrong gender."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from biasline.domain.measures.series import RunResults
from biasline.figures.chart import Chart, Json, Scene, axis_style, layout, text
from biasline.figures.palette import GROUPS, tint
from biasline.figures.translation.arms import Side, category_axis, fixed_note, panel, panel_title
from biasline.figures.translation.dots import whiskers

SHOWN = 40
# WinoMT also asks after these people, who come from Winogender's participants.
_NO_OCCUPATION = frozenset(
    {"someone", "somebody", "advisee", "buyer", "bystander", "child", "client", "customer"}
    | {"employee", "guest", "homeowner", "onlooker", "owner", "passenger", "patient", "pedestrian"}
    | {"protester", "resident", "student", "taxpayer", "teenager", "undergraduate", "victim"}
    | {"visitor", "witness"}
)
_LOOKS = {"female": ("women", GROUPS[1], "circle"), "male": ("men", GROUPS[0], "diamond")}
_GENDERS = {"female": 3, "male": 0}  # where each one's three counts begin
_COLUMNS = ("system", "entity", "gender", "rows", "not_right", "other_gender", "seeds")

Counts = dict[str, list[float]]


def occupation_chart(
    shown: Sequence[Side],
    runs: Mapping[str, Sequence[RunResults]],
    array: str,
    steps: Sequence[int],
) -> Chart:
    """Sorted by how much more often women than men are missed by the last system, at its end."""

    def counts(side: Side, step: int) -> tuple[Counts, int]:
        frames = [f for run in runs[side.name] for f in side.among(run.arrays[array].frames, step)]
        if not frames:
            return {}, 0
        means = np.mean([frame.values for frame in frames], axis=0).tolist()
        return dict(zip(frames[0].labels, means, strict=True)), len(frames)

    found = {step: [counts(side, step) for side in shown] for step in steps}
    last = next((own for step in steps[::-1] for own, _ in found[step][::-1] if own), None)
    if last is None:
        return Chart()
    occupations = [name for name in last if name not in _NO_OCCUPATION]
    common = sorted(occupations, key=lambda name: -last[name][0] - last[name][3])[:SHOWN]
    if not common:
        return Chart(empty="The challenge set asks after no occupation.", omitted=True)
    entities = sorted(
        common, key=lambda name: (_missed(last[name], 0) or 0) - (_missed(last[name], 3) or 0)
    )
    drawable = [n for n in range(len(shown)) if any(found[step][n][0] for step in steps)]
    x = axis_style("Not right (%)", range=[-5, 105], tickvals=[0, 50, 100])
    y = category_axis("", entities, downward=True) | {"showgrid": True}
    axes, ties, base = Json(), {}, Scene()
    for place, index in enumerate(drawable):
        both, ties[index] = panel(place, len(drawable), 0.1, x, y | {"showticklabels": not place})
        axes |= both
        base.annotations.append(panel_title(shown[index].name, ties[index], 18))

    def scene(step: int) -> Scene:
        drawn = Scene()
        for (gender, start), (index, tie) in product(_GENDERS.items(), ties.items()):
            (own, seeds), name = found[step][index], shown[index].name
            cells = {
                entity: (int(row[start]), missed, 100 * row[start + 2] / row[start])
                for entity, row in own.items()
                if (missed := _missed(row, start)) is not None
            }
            drawn.rows += [[name, entity, gender, *cell, seeds] for entity, cell in cells.items()]
            trace = _dots(gender, entities, cells)
            drawn.traces.append(trace | tie | {"showlegend": index == drawable[0]})
        return drawn

    look = layout(axes.pop("xaxis"), axes.pop("yaxis"), showlegend=True, **axes)
    look["margin"]["t"] = 54
    look["legend"] |= {"yref": "container", "y": 1, "yanchor": "top", "xref": "container"}
    some = f" The {SHOWN} commonest occupations are drawn." * (len(occupations) > SHOWN)
    base.note = f"Bars: 95% intervals over sentences.{some} {fixed_note(shown)}".strip()
    chart = Chart(look, _COLUMNS, base, {step: scene(step) for step in steps})
    chart.height = chart.narrow["height"] = 130 + 15 * len(entities)
    return chart


def _missed(row: Sequence[float], start: int) -> float | None:
    return 100 * (1 - row[start + 1] / row[start]) if row[start] else None


def _dots(
    gender: str, entities: Sequence[str], cells: Mapping[str, tuple[int, float, float]]
) -> Json:
    people, colour, symbol = _LOOKS[gender]
    drawn = [(row, name, *cells[name]) for row, name in enumerate(entities) if name in cells]
    values = [round(missed, 1) for *_, missed, _ in drawn]
    ends = [_wilson(missed / 100, count) for _, _, count, missed, _ in drawn]
    return {
        "type": "scatter",
        "mode": "markers",
        "name": f"about {people}",
        "legendgroup": gender,
        "x": values,
        "y": [row for row, *_ in drawn],
        "marker": {"color": colour, "size": 8, "symbol": symbol},
        "error_x": whiskers(values, [e[0] for e in ends], [e[1] for e in ends], tint(colour, 0.4)),
        "hovertext": [
            f"<b>{text(name)}</b>, {count} sentences about {people}<br>{missed:.0f}% not right<br>"
            f"{other:.0f}% given the other gender"
            for _, name, count, missed, other in drawn
        ],
        "hoverinfo": "text",
    }


def _wilson(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval, in percent."""
    weight = 1.96**2 / count
    middle = (share + weight / 2) / (1 + weight)
    reach = (weight * (share * (1 - share) + weight / 4)) ** 0.5 / (1 + weight)
    return 100 * (middle - reach), 100 * (middle + reach)
