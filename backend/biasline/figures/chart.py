"""A chart or table, with what it shows at each checkpoint and the same numbers as CSV rows.

Figures are plain dictionaries, as building thirty scenes through `plotly.graph_objects` takes
seconds; the tests validate them with it.
"""

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from biasline.domain.axes.axis import Axis
from biasline.domain.formatting import listing
from biasline.figures.palette import GREY, GRID, INK, PAPER

Json = dict[str, Any]

FONT = 'Inter, system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif'
WAITING = "Nothing is measured yet. This fills in as checkpoints arrive."


@dataclass
class Scene:
    traces: list[Json] = field(default_factory=list)
    annotations: list[Json] = field(default_factory=list)
    rows: list[list[Any]] = field(default_factory=list)
    note: str = ""
    digits: list[int] = field(default_factory=list)  # by row, for the columns in `layout.estimates`


@dataclass
class Chart:
    """Shows `base`, plus the scene of the chosen step if it has `scenes`.

    `empty` says why nothing is drawn: at all, or at a step without a scene. `cursor` gives each
    step's place on a time axis. A trace's `meta.labels` are laid out in the browser, which alone
    knows the chart's size.
    """

    layout: Json = field(default_factory=dict)
    columns: Sequence[str] = ()
    base: Scene = field(default_factory=Scene)
    scenes: dict[int, Scene] | None = None
    cursor: dict[int, float] | None = None
    empty: str = WAITING
    title: str = ""  # replaces the card's own
    omitted: bool = False  # the card has no meaning for this study
    folded: bool | None = None  # replaces the card's own
    height: int | None = None  # replaces the card's own
    narrow: Json = field(default_factory=dict)  # changes to its layout on a phone or in a column

    @property
    def is_blank(self) -> bool:
        return not any(scene.rows for scene in (self.base, *(self.scenes or {}).values()))

    def figure(self, step: int | None = None) -> Json:
        """The Plotly figure at one step."""
        scene = self.scenes[step] if self.scenes and step is not None else Scene()
        annotations = self.base.annotations + scene.annotations
        layout = {**self.layout, "annotations": annotations}
        return {"data": self.base.traces + scene.traces, "layout": layout}

    def to_json(self) -> Json:
        scenes = None if self.scenes is None else {k: vars(v) for k, v in self.scenes.items()}
        return {**vars(self), "base": vars(self.base), "scenes": scenes}


def table(
    columns: dict[str, int | None],
    base: Scene | None = None,
    scenes: dict[int, Scene] | None = None,
) -> Chart:
    """`columns` maps each heading to its number of decimals, or to None for text."""
    return Chart({"digits": list(columns.values())}, list(columns), base or Scene(), scenes)


def text(value: object) -> str:
    """Plotly reads tags in its labels; a user's text must stay text."""
    return html.escape(str(value), quote=False)


def direction(axis: Axis) -> str:
    a, b = (group.name for group in axis.groups)
    return f"← {b} · {a} →"


def axis_style(title: str, **more: Any) -> Json:
    return {
        "title": {"text": text(title), "standoff": 8, "font": {"size": 12}},
        "gridcolor": GRID,
        "linecolor": GRID,
        "zeroline": False,
        "zerolinecolor": GREY,
        "tickfont": {"size": 11},
        "exponentformat": "none",
        "automargin": True,
        **more,
    }


def layout(x: Json, y: Json, **more: Any) -> Json:
    return {
        "xaxis": x,
        "yaxis": y,
        "font": {"family": FONT, "size": 12, "color": INK},
        "paper_bgcolor": PAPER,
        "plot_bgcolor": PAPER,
        "margin": {"l": 64, "r": 16, "t": 30, "b": 46},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "tracegroupgap": 0},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": PAPER, "font": {"family": FONT, "color": INK}, "align": "left"},
        **more,
    }


def labelled_layout(x: Json, y: Json, **more: Any) -> Json:
    """With margins that never grow, so that the browser can work out where each label fits."""
    margin = {"l": 72, "r": 16, "t": 30, "b": 48, "autoexpand": False}
    return layout(x, y, margin=margin, **more)


def seeds_note(seeds: int) -> str:
    return f"Mean of {seeds} seeds." if seeds > 1 else ""


def seed_names(seeds: Sequence[int]) -> str:
    return f"seed{'s' * (len(seeds) > 1)} {listing(seeds, len(seeds))}"


def padded(values: Iterable[float | None], share: float = 0.08) -> list[float]:
    """An axis range that holds every value. Scrubbing keeps it, so that movement means change."""
    known = [value for value in values if value is not None] or [0.0]
    low, high = min(known), max(known)
    margin = share * (high - low) or 0.1 * abs(high) or 0.1
    return [low - margin, high + margin]


def level(y: float, axis: str = "") -> Json:
    """A horizontal reference line."""
    line = {"color": GREY, "width": 1}
    ends = {"xref": f"x{axis} domain", "x0": 0, "x1": 1, "yref": f"y{axis}", "y0": y, "y1": y}
    return {"type": "line", "line": line, "layer": "below", **ends}


def upright(x: float, colour: str = GREY) -> Json:
    """A dashed vertical line."""
    line = {"color": colour, "width": 1, "dash": "dash"}
    return {"type": "line", "line": line, "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1}


def remark(words: str, x: float, y: float, **more: Any) -> Json:
    """An annotation, placed on the paper unless `more` says otherwise."""
    place = {"x": x, "y": y, "xref": "paper", "yref": "paper", "xanchor": "center"}
    return {"text": words, "showarrow": False, "font": {"size": 12}, **place, **more}


def not_applicable(reasons: Iterable[str | None]) -> str:
    reason = next(filter(None, reasons), None)
    return f"Not applicable: {reason}." if reason else WAITING


def colour_bar(title: str) -> Json:
    heading = {"text": text(title), "side": "right", "font": {"size": 11}}
    return {"title": heading, "thickness": 10, "outlinewidth": 0, "exponentformat": "none"}
