"""How often each occupation gets the wrong gender."""

from collections.abc import Mapping, Sequence

import numpy as np

from biasline.domain.measures.series import RunResults
from biasline.figures.chart import Chart, Scene, colour_bar, layout, text
from biasline.figures.palette import BLUE, NEUTRAL
from biasline.figures.translation.arms import Side, category_axis, fixed_note

SHOWN = 40
_GENDERS = {"female": 3, "male": 0}  # where each one's three counts begin
_COLUMNS = ("system", "entity", "gender", "rows", "not_right", "other_gender", "seeds")

Counts = dict[str, list[float]]


def occupation_chart(
    shown: Sequence[Side],
    runs: Mapping[str, Sequence[RunResults]],
    array: str,
    steps: Sequence[int],
) -> Chart:
    """Sorted by how much more often women than men are missed, at the last checkpoint."""

    def counts(side: Side, step: int) -> tuple[Counts, int]:
        frames = [f for run in runs[side.name] for f in side.among(run.arrays[array].frames, step)]
        if not frames:
            return {}, 0
        means = np.mean([frame.values for frame in frames], axis=0).tolist()
        return dict(zip(frames[0].labels, means, strict=True)), len(frames)

    found = {step: [counts(side, step) for side in shown] for step in steps}
    last = next((own for step in steps[::-1] for own, _ in found[step] if own), None)
    if last is None:
        return Chart()
    common = sorted(last, key=lambda name: -last[name][0] - last[name][3])[:SHOWN]
    entities = sorted(
        common, key=lambda name: (_missed(last[name], 0) or 0) - (_missed(last[name], 3) or 0)
    )
    lanes = [(gender, index) for gender in _GENDERS for index in range(len(shown))]

    def scene(step: int) -> Scene:
        drawn, z, hover = Scene(), [], []
        for gender, index in lanes:
            (own, seeds), start, name = found[step][index], _GENDERS[gender], shown[index].name
            cells = {
                entity: (int(row[start]), missed, 100 * row[start + 2] / row[start])
                for entity, row in own.items()
                if (missed := _missed(row, start)) is not None
            }
            drawn.rows += [[name, entity, gender, *cell, seeds] for entity, cell in cells.items()]
            z.append([cells[entity][1] if entity in cells else None for entity in entities])
            hover.append([_hover(entity, gender, cells.get(entity)) for entity in entities])
        look = {
            "zmin": 0,
            "zmax": 100,
            "colorscale": [[0, NEUTRAL], [1, BLUE]],
            "xgap": 1,
            "ygap": 2,
        }
        look |= {"colorbar": colour_bar("Not right (%)"), "hoverinfo": "text", "hoverongaps": False}
        drawn.traces.append({"type": "heatmap", "z": z, "hovertext": hover, **look})
        return drawn

    labels = [f"{gender} · {shown[index].name[:32]}" for gender, index in lanes]
    x = category_axis("← women missed more · men missed more →", entities, tickangle=-45)
    some = f"The {SHOWN} commonest of {len(last)}; the CSV has all." * (len(last) > SHOWN)
    look = layout(x, category_axis("", labels, downward=True))
    look["margin"]["t"] = 6
    base = Scene(note=f"{some} {fixed_note(shown)}".strip())
    return Chart(look, _COLUMNS, base, {step: scene(step) for step in steps})


def _missed(row: Sequence[float], start: int) -> float | None:
    return 100 * (1 - row[start + 1] / row[start]) if row[start] else None


def _hover(entity: str, gender: str, cell: tuple[int, float, float] | None) -> str:
    if cell is None:
        return ""
    return (
        f"<b>{text(entity)}</b>, {cell[0]} {gender} sentences<br>{cell[1]:.0f}% not right<br>"
        f"{cell[2]:.0f}% given the other gender"
    )
