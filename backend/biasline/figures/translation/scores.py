"""A score over training, the table of differences, and the table of all systems."""

from collections.abc import Sequence
from typing import Any

from biasline.analysis.bands import BandPoint
from biasline.analysis.translation import ArmScores, latest
from biasline.domain.formatting import listing, number, warranted
from biasline.domain.measures.translation import GENDER_FIELDS, HEADLINE, bleu_of
from biasline.domain.translation.languages import DIRECTIONS, GENDERED, LANGUAGES, arrow
from biasline.figures.chart import (
    Chart,
    Json,
    Scene,
    axis_style,
    layout,
    level,
    remark,
    seed_names,
    table,
    text,
)
from biasline.figures.curves import COLUMNS, Curve, Timeline
from biasline.figures.palette import GREY, tint
from biasline.figures.translation.arms import Side, fixed_note, seeds_said, span


def score_chart(
    shown: Sequence[Side],
    quantity: str,
    title: str,
    timeline: Timeline,
    floor: float | None = None,
    over: str | None = "sentences",
    **y_style: Any,
) -> Chart:
    """A side that stands still is a level line. `floor` is the score of always answering male."""
    moving = [side for side in shown if side.fixed_step is None]
    curves = [Curve(side.name, side.arm.curves.get(quantity, []), side.colour) for side in moving]
    chart = timeline.chart(curves, title, over, digits=1 if over else 2, **y_style)
    if not chart.base.rows:
        if not any(side.fixed_step is not None and side.at(quantity, 0) for side in shown):
            return chart
        axes = timeline.axis.style(), axis_style(title, **y_style)
        chart = Chart(layout(*axes, shapes=[]), COLUMNS, Scene())
    ends = [timeline.axis.start, timeline.axis.end]
    for side in shown:
        if side.fixed_step is not None and (point := side.at(quantity, 0)) and point.values:
            shared: Json = {"type": "scatter", "mode": "lines", "legendgroup": side.name}
            shade = {"fill": "toself", "fillcolor": tint(side.colour, 0.12), "line": {"width": 0}}
            band = {"x": [*ends, *ends[::-1]], "y": [point.low] * 2 + [point.high] * 2}
            line = {"x": ends, "y": [point.value] * 2, "name": text(side.name), "hoverinfo": "text"}
            line["hovertext"] = f"<b>{text(side.name)}</b><br>{warranted(point)}"
            chart.base.traces += [
                shared | shade | band | {"hoverinfo": "skip", "showlegend": False},
                shared | line | {"line": {"color": side.colour, "width": 2, "dash": "dash"}},
            ]
            chart.base.rows += Curve(side.name, [point]).rows("words")
            chart.base.note += f" Dashed: {side.name}, with its 95% interval."
    if floor is not None:
        chart.layout["shapes"].append(level(floor) | {"line": {"color": GREY, "dash": "dot"}})
        words = f"always “male”: {number(floor, 1)}"
        look = {"xanchor": "right", "yanchor": "top", "font": {"size": 11, "color": GREY}}
        chart.base.annotations.append(remark(words, 0.96, floor, yref="y", **look))
        chart.base.rows.append(["always male", None, None, None, floor])
    chart.layout["showlegend"] = len(shown) > 1
    return chart


def _quantities() -> dict[str, str]:
    named = {bleu_of(direction): f"BLEU {arrow(direction)}" for direction in DIRECTIONS}
    return {
        f"winomt_{language}_{field}": f"{GENDER_FIELDS[field]}, {LANGUAGES[language]}"
        for language in GENDERED
        for field in HEADLINE
    } | named


def difference_table(shown: Sequence[Side], steps: Sequence[int]) -> Chart:
    if len(shown) < 2:
        return Chart(omitted=True)
    baseline, variant = shown
    if variant.arm.baseline is None:
        return Chart(
            empty="These two were not trained alike, so no step of one is set against the other's; "
            "their scores stand side by side under “All systems”.",
            omitted=True,
        )

    if not set(baseline.arm.seeds) & set(variant.arm.seeds):
        a, b = (f"“{side.name}” has {seed_names(side.arm.seeds)}" for side in shown)
        return Chart(empty=f"They are subtracted seed by seed, but here {a} and {b}.")

    def scene(step: int) -> Scene:
        rows, gaps = [], []
        for quantity, label in _quantities().items():
            if gap := variant.gap(quantity, step):
                ends = gap.low, gap.high, gap.own_low, gap.own_high
                rows.append([label, gap.baseline, gap.variant, gap.value, *ends])
                gaps.append(gap)
        said = seeds_said([variant], [min(gaps, key=lambda g: len(g.values), default=None)])
        return Scene(rows=rows, note=f"{said} {fixed_note(shown)}".strip())

    columns: dict[str, int | None] = {"Score": None, f"A: {baseline.name}": 1}
    columns |= {f"B: {variant.name}": 1, "B − A": 1}
    columns |= {"95% from": 1, "95% to": 1, "Sentences alone, from": 1, "Sentences alone, to": 1}
    return table(columns, None, {step: scene(step) for step in steps})


def _seeds(arm: ArmScores, point: BandPoint) -> str:
    some = f"{len(point.values)} of " * (len(point.values) < len(arm.seeds))
    return some + seed_names(arm.seeds)


def systems_table(
    arms: Sequence[ArmScores], language: str, floor: dict[str, float], note: str
) -> Chart:
    """Every arm as far as any of its seeds has come."""
    fields = {bleu_of(f"en-{language}"): "BLEU"}
    fields |= {f"winomt_{language}_{field}": GENDER_FIELDS[field] for field in HEADLINE}
    rows: list[list[Any]] = []
    for arm in arms:
        if last := latest(arm.curves.get(f"winomt_{language}_coverage", [])):
            side, trained = Side(arm, "", last.step), arm.system.settings is not None
            row: list[Any] = [arm.name, _seeds(arm, last) if trained else None]
            for point in (side.at(quantity, last.step) for quantity in fields):
                row += [point and point.value, point and span(point.low, point.high)]
            rows.append([*row, last.value])
            if (settings := arm.system.settings) and last.step < settings.steps:
                note += f" “{arm.name}” is only at step {last.step:,} of {settings.steps:,}."
    if warned := [f"“{arm.name}”" for arm in arms if arm.warnings]:
        note += f" There are warnings about {listing(warned)}; see the top of the page or report."
    if rows:
        levels = (value for field in HEADLINE for value in (floor.get(field), None))
        rows.append(["Always “male”", None, None, None, *levels, None])
    columns: dict[str, int | None] = {"System": None, "Seeds": None}
    for label in fields.values():
        columns |= {label: 1, f"{label}, 95%": None}
    return table(columns | {"Coverage": 1}, Scene(rows=rows, note=note))
