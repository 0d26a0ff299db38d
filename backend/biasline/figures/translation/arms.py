"""An arm as a chart shows it: in a colour, and either following the timeline or standing still."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from biasline.analysis.bands import BandPoint
from biasline.analysis.translation import ArmScores, Difference
from biasline.domain.formatting import number, plural
from biasline.domain.studies.run import TrainingPosition
from biasline.figures.chart import Json, axis_style, remark, text

AnyPosition = TypeVar("AnyPosition", bound=TrainingPosition)


@dataclass(frozen=True)
class Side:
    """An arm that was not trained like the timeline's stays at `fixed_step`, its last."""

    arm: ArmScores
    colour: str
    fixed_step: int | None = None

    @property
    def name(self) -> str:
        return self.arm.name

    @property
    def moves(self) -> bool:
        """Whether it has checkpoints along the timeline, which a file and a hub model have not."""
        return self.fixed_step is None and self.arm.system.settings is not None

    def own_step(self, step: int) -> int:
        return step if self.fixed_step is None else self.fixed_step

    def among(self, positions: Sequence[AnyPosition], step: int) -> list[AnyPosition]:
        return [position for position in positions if position.step == self.own_step(step)]

    def at(self, quantity: str, step: int) -> BandPoint | None:
        return next(iter(self.among(self.arm.curves.get(quantity, []), step)), None)

    def gap(self, quantity: str, step: int) -> Difference | None:
        return next(iter(self.among(self.arm.differences.get(quantity, []), step)), None)


def fixed_note(sides: Sequence[Side]) -> str:
    still = (side for side in sides if side.fixed_step is not None and side.arm.system.settings)
    return " ".join(f"{side.name} is at its step {side.fixed_step:,} throughout." for side in still)


def seeds_said(sides: Sequence[Side], points: Sequence[BandPoint | None]) -> str:
    """How many seeds stand behind each side's value."""
    pairs = zip(sides, points, strict=True)
    counts = {s.name: len(p.values) for s, p in pairs if p and p.values and s.arm.system.settings}
    if max(counts.values(), default=0) < 2:
        return "One seed." if counts else ""
    if len(set(counts.values())) == 1:
        return f"Mean of {plural(max(counts.values()), 'seed')}."
    return "; ".join(f"{name}: {plural(count, 'seed')}" for name, count in counts.items()) + "."


def span(low: float | None, high: float | None) -> str | None:
    return None if low is None else f"{number(low, 1)} to {number(high, 1)}"


def panel(index: int, count: int, gap: float, x: Json, y: Json) -> tuple[Json, Json]:
    """The axes of one of several panels in a row, and what ties a trace to them."""
    width, suffix = (1 - gap * (count - 1)) / count, str(index + 1) if index else ""
    domain = [index * (width + gap), min(1.0, index * (width + gap) + width)]
    axes = {
        f"xaxis{suffix}": x | {"domain": domain, "anchor": f"y{suffix}", "fixedrange": True},
        f"yaxis{suffix}": y | {"anchor": f"x{suffix}", "fixedrange": True},
    }
    return axes, {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}


def stacked(count: int, across: int, height: int, gap: int) -> Json:
    """A narrow layout for panels: `across` in a row, each of `height` and a `gap` below."""
    rows = -(-count // across)
    whole, look = rows * (height + gap) - gap, Json()
    for index in range(count):
        (row, column), suffix = divmod(index, across), str(index + 1) if index else ""
        top, left = whole - row * (height + gap), column * 1.16 / across
        look[f"xaxis{suffix}"] = {"domain": [left, min(1.0, left + 1.16 / across - 0.16)]}
        look[f"yaxis{suffix}"] = {"domain": [(top - height) / whole, top / whole]}
    return look | {"height": whole + gap}


def panel_title(words: str, tie: Json, most: int = 56) -> Json:
    place = {"xref": f"{tie['xaxis']} domain", "yref": f"{tie['yaxis']} domain"}
    shown = "<br>".join(map(text, textwrap.wrap(words, most, max_lines=2, placeholder="…")))
    return remark(f"<b>{shown}</b>", 0.5, 1, yanchor="bottom", yshift=2, **place)


def category_axis(
    title: str, labels: Sequence[str], downward: bool = False, **more: object
) -> Json:
    ends = [-0.5, len(labels) - 0.5]
    ticks = {"tickvals": list(range(len(labels))), "ticktext": [text(label) for label in labels]}
    shown = {"range": ends[::-1] if downward else ends, "showgrid": False}
    return axis_style(title, **ticks, **shown, **more)
