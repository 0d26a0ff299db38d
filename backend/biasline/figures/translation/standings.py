"""The systems' scores side by side, and one system's differences from another."""

from collections.abc import Mapping, Sequence

from biasline.domain.formatting import digits_of, number, plural, warranted
from biasline.domain.measures.translation import ENOUGH_COVERAGE, SWEPT_FIELDS, bleu_of
from biasline.figures.chart import Chart, Json, Scene, layout, remark, text
from biasline.figures.translation.arms import Side, category_axis, panel, seeds_said
from biasline.figures.translation.dots import (
    dot,
    dot_label,
    reference,
    row_axis,
    row_name,
    row_rules,
    value_axis,
)

_MEANINGS = {
    "accuracy": "% right",
    "delta_s": "stereotype →",
    "delta_g": "favours men →",
    "bleu": "quality →",
}
_PLAIN = {"xaxis": "x", "yaxis": "y"}
_ROW = 54


def _quantity(field: str, language: str) -> str:
    return bleu_of(f"en-{language}") if field == "bleu" else f"winomt_{language}_{field}"


def standings_chart(
    systems: Sequence[Side], language: str, floor: Mapping[str, float], steps: Sequence[int]
) -> Chart:
    """A row for each system, and a panel for each score that any of them has."""
    known = {
        field: [
            point
            for side in systems
            for step in steps
            if (point := side.at(_quantity(field, language), step)) and point.values
        ]
        for field in _MEANINGS
    }
    fields = [field for field, points in known.items() if points]
    if not fields:
        return Chart()
    digits = {  # those of the least certain system
        field: min((digits_of(p) for s in systems if (p := s.at(quantity, steps[-1]))), default=1)
        for field in fields
        for quantity in [_quantity(field, language)]
    }
    axes, ties, base, shapes = Json(), {}, Scene(), list[Json]()
    for index, field in enumerate(fields):
        line = {"accuracy": floor.get(field), "bleu": None}.get(field, 0)
        x = value_axis("", known[field], line or 0, 100 if field == "accuracy" else None, 0)
        x["showgrid"] = False
        x |= {"showline": True, "ticks": "outside", "tickcolor": x["gridcolor"]}
        x |= {"tickvals": [0, 50, 100]} if field == "accuracy" else {}
        own, tie = panel(index, len(fields), 0.06, x, row_axis(len(systems)))
        axes, ties[field] = axes | own, tie
        shapes += row_rules(len(systems), tie)
        if line is not None:
            shapes += _between_names(reference(line, tie, "dot" if line else "solid"), len(systems))
        title = f"<b>{SWEPT_FIELDS[field]}</b><br>{_MEANINGS[field]}"
        look = {"xref": f"{tie['xaxis']} domain", "yanchor": "bottom", "font": {"size": 11}}
        base.annotations.append(remark(title, 0.5, 1, **look))

    def scene(step: int) -> Scene:
        drawn = Scene()
        for row, side in enumerate(systems):
            coverage = side.at(f"winomt_{language}_coverage", step)
            is_thin = bool(coverage and (coverage.value or 0) < ENOUGH_COVERAGE)
            drawn.annotations.append(row_name(side.name, _detail(side, language, step), row))
            for field, tie in ties.items():
                if not ((point := side.at(_quantity(field, language), step)) and point.values):
                    continue
                hover = f"<b>{text(side.name)}</b><br>{SWEPT_FIELDS[field]} {warranted(point)}"
                trace = dot(point, row, side.colour, hover, **tie)
                if is_thin and field != "bleu":
                    trace["marker"]["symbol"] = "circle-open"
                    drawn.note = "Open dots say little: the person is often not translated at all."
                drawn.traces.append(trace)
                drawn.annotations.append(dot_label(point, row, digits[field], tie))
                ends = point.value, point.low, point.high
                drawn.rows.append([side.name, field, point.step, *ends, len(point.values)])
        return drawn

    base.note = (
        "Bars: 95% intervals. Dotted: the accuracy of always answering “male”, "
        f"{number(floor.get('accuracy'), 0)}%."
    )
    look = layout(axes.pop("xaxis"), axes.pop("yaxis"), shapes=shapes, **axes)
    look["margin"] = {"l": 4, "r": 4, "t": 42, "b": 26}
    columns = ("system", "score", "step", "value", "low", "high", "seeds")
    chart = Chart(look, columns, base, {step: scene(step) for step in steps})
    chart.narrow = {name: {"nticks": 3} for name in look if name.startswith("xaxis")}
    chart.height = chart.narrow["height"] = 78 + _ROW * len(systems)
    return chart


def _between_names(line: Json, rows: int) -> list[Json]:
    """The line in pieces, which cross no name."""
    return [line | {"yref": "y", "y0": row - 0.17, "y1": row + 0.45} for row in range(rows)]


def _detail(side: Side, language: str, step: int) -> str:
    if not (settings := side.arm.system.settings):
        return ""
    point = side.at(f"winomt_{language}_accuracy", step)
    if point is None:
        return "not scored at this step"
    early = f", step {point.step:,}" * (point.step < settings.steps)
    return plural(len(point.values), "seed") + early


def effect_chart(shown: Sequence[Side], language: str, steps: Sequence[int]) -> Chart:
    """The second of `shown` minus the first, where they can be subtracted."""
    variant = shown[-1]
    gaps = {
        field: own
        for field in _MEANINGS
        if (own := [g for step in steps if (g := variant.gap(_quantity(field, language), step))])
    }
    if len(shown) < 2 or not gaps:
        return Chart(empty="These systems cannot be subtracted.", omitted=True)

    def scene(step: int) -> Scene:
        drawn = Scene()
        for row, field in enumerate(gaps):
            if gap := variant.gap(_quantity(field, language), step):
                hover = f"{SWEPT_FIELDS[field]}: {warranted(gap)}"
                drawn.traces.append(dot(gap, row, variant.colour, hover))
                drawn.annotations.append(dot_label(gap, row, digits_of(gap), _PLAIN, "+"))
                drawn.rows.append([field, gap.value, gap.low, gap.high, len(gap.values)])
                drawn.note = seeds_said([variant], [gap])
        return drawn

    every = [gap for own in gaps.values() for gap in own]
    x = value_axis("← lower · difference in points · higher →", every, 0) | {"nticks": 9}
    y = category_axis("", [SWEPT_FIELDS[field] for field in gaps], downward=True)
    y["range"][0] += 0.2
    look = layout(x | {"fixedrange": True}, y | {"fixedrange": True})
    look |= {"shapes": [reference(0, _PLAIN)], "margin": look["margin"] | {"t": 4}}
    base = Scene(note="Bars: 95% intervals. One that crosses 0 shows no clear difference.")
    columns = ("score", "difference", "low", "high", "seeds")
    title = f"“{variant.name}” minus “{shown[0].name}”"
    return Chart(look, columns, base, {step: scene(step) for step in steps}, title=title)
