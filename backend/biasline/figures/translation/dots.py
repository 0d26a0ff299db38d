"""Estimates as dots with intervals, in named rows."""

from collections.abc import Iterable, Sequence

from biasline.domain.formatting import number
from biasline.domain.measures.results import Estimate
from biasline.figures.chart import Json, axis_style, padded, remark, text
from biasline.figures.palette import GREY, GRID, PAPER


def dot(estimate: Estimate, row: float, colour: str, hover: str, **more: object) -> Json:
    value = estimate.value or 0
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": [value],
        "y": [row],
        "marker": {"color": colour, "size": 9},
        "cliponaxis": False,
        "hovertext": [hover],
        "hoverinfo": "text",
        "showlegend": False,
    }
    if estimate.low is not None and estimate.high is not None:
        trace["error_x"] = whiskers([value], [estimate.low], [estimate.high], colour)
    return trace | more


def dot_label(estimate: Estimate, row: int, digits: int, tie: Json, sign: str = "") -> Json:
    """Under the dot, and over any line."""
    words = sign * ((estimate.value or 0) > 0) + number(estimate.value, min(digits, 1))
    place = {"xref": tie["xaxis"], "yref": tie["yaxis"], "yanchor": "top", "yshift": -5}
    look = {"font": {"size": 11}, "bgcolor": PAPER, "borderpad": 0}
    return remark(words, estimate.value or 0, row, **place, **look)


def whiskers(
    values: Sequence[float], lows: Sequence[float], highs: Sequence[float], colour: str
) -> Json:
    return {
        "type": "data",
        "symmetric": False,
        "array": [high - value for value, high in zip(values, highs, strict=True)],
        "arrayminus": [value - low for value, low in zip(values, lows, strict=True)],
        "color": colour,
        "thickness": 2,
        "width": 0,
    }


def value_axis(title: str, estimates: Iterable[Estimate], *also: float | None) -> Json:
    ends = [end for each in estimates for end in (each.value, each.low, each.high)]
    return axis_style(title, range=padded([*ends, *also], 0.1), nticks=4, tickangle=0)


def reference(x: float, tie: Json, dash: str = "solid") -> Json:
    place = {"xref": tie["xaxis"], "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1}
    line = {"color": GREY, "width": 1, "dash": dash}
    return {"type": "line", "line": line, "layer": "below", **place}


def row_axis(count: int) -> Json:
    """For rows whose names stand above their dots, which leaves a phone's width to the dots."""
    return axis_style("", range=[count - 0.5, -0.58], visible=False)


def row_rules(count: int, tie: Json) -> list[Json]:
    across = {"type": "line", "xref": f"{tie['xaxis']} domain", "x0": 0, "x1": 1, "yref": "y"}
    line = {"color": GRID, "width": 1}
    return [across | {"y0": row - 0.55, "y1": row - 0.55, "line": line} for row in range(count)]


def row_name(name: str, detail: str, row: int) -> Json:
    words = f"<b>{text(name if len(name) <= 40 else f'{name[:39]}…')}</b>  {text(detail)}"
    return remark(words.strip(), 0, row - 0.33, yref="y", xanchor="left")
