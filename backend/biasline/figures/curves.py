"""Curves with uncertainty bands, and charts of them over training."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, Literal

from biasline.analysis.bands import BandPoint
from biasline.domain.formatting import digits_for, number, plural
from biasline.domain.studies.run import TrainingPosition
from biasline.figures.chart import (
    Chart,
    Json,
    Scene,
    axis_style,
    layout,
    level,
    not_applicable,
    seeds_note,
    text,
)
from biasline.figures.palette import INK, tint
from biasline.figures.time_axis import TimeAxis

BandKind = Literal["all", "range", "seeds", "words"]

COLUMNS = ("curve", "step", "tokens", "epoch", "value", "band_low", "band_high", "seeds", "reason")


@dataclass(frozen=True)
class Curve:
    """`band` is False for a bare line, and "only" for a band with no line, like that of chance."""

    name: str
    points: Sequence[BandPoint]
    colour: str = INK
    dash: str = "solid"
    band: bool | Literal["only"] = True
    of_seeds: int = 0  # for a stretch of a curve, the seeds of the whole

    @cached_property
    def seeds(self) -> int:
        return max([self.of_seeds, *(len(point.values) for point in self.points)])

    def ends(self, point: BandPoint, kind: BandKind) -> tuple[float | None, float | None]:
        """The band at one point. One seed has only its own interval."""
        if not self.band:
            return None, None
        if self.band == "only" or (kind == "words" and self.seeds > 1):
            return point.own_low, point.own_high
        if kind == "all" or self.seeds < 2:
            return point.low, point.high
        if len(point.values) < 2:
            return None, None
        if kind == "seeds":
            return point.seed_low, point.seed_high
        return min(point.values), max(point.values)

    def rows(self, kind: BandKind) -> list[list[Any]]:
        return [
            [
                self.name,
                p.step,
                p.tokens,
                p.epoch,
                p.value,
                *self.ends(p, kind),
                len(p.values),
                p.reason,
            ]
            for p in self.points
        ]

    def traces(
        self,
        places: Sequence[float],
        names: Sequence[str],
        kind: BandKind,
        digits: int,
        reach: float = 0,
        **more: Any,
    ) -> list[Json]:
        """The band, then the line. `names` say in the hover text where each point is.

        A point by itself has no band between it and the next, so its own is `reach` to each side.
        """
        digits = digits_for((point.value for point in self.points), digits)
        shared = {"type": "scatter", "name": text(self.name), "legendgroup": self.name, **more}
        ends = [self.ends(point, kind) for point in self.points]
        xs: list[float | None] = []
        ys: list[float | None] = []
        for known, stretch in groupby(
            zip(places, ends, strict=True), lambda e: e[1][0] is not None
        ):
            if known:
                x, pairs = zip(*stretch, strict=True)
                if reach and len(x) == 1:
                    x, pairs = (x[0] - reach, x[0] + reach), pairs * 2
                xs += [*x, *x[::-1], None]
                ys += [*(low for low, _ in pairs), *(high for _, high in pairs[::-1]), None]
        shade = {"fill": "toself", "fillcolor": tint(self.colour, 0.18), "mode": "lines"}
        area = {**shared, **shade, "x": xs, "y": ys, "line": {"width": 0}, "hoverinfo": "skip"}
        if self.band == "only":
            hatching = {
                "shape": "/",
                "fgcolor": tint(self.colour, 0.5),
                "size": 6,
                "solidity": 0.15,
            }
            return [area | {"fillcolor": tint(self.colour, 0), "fillpattern": hatching}]
        hover = [
            f"<b>{text(self.name)}</b><br>{name}<br>{number(point.value, digits)}"
            + ("" if low is None else f" ({number(low, digits)} to {number(high, digits)})")
            + (f"<br>{plural(len(point.values), 'seed')}" if self.seeds > 1 else "")
            for name, point, (low, high) in zip(names, self.points, ends, strict=True)
        ]
        symbols = ["circle" if len(p.values) == self.seeds else "circle-open" for p in self.points]
        symbols = ["diamond-open"] if len(places) == 1 and self.dash != "solid" else symbols
        line = {
            **shared,
            "x": list(places),
            "y": [point.value for point in self.points],
            "mode": "lines+markers",
            "line": {"color": self.colour, "width": 2 if self.band else 1.5, "dash": self.dash},
            "marker": {"size": 9 if len(places) == 1 else 5 if self.band else 3, "symbol": symbols},
            "customdata": [{"step": point.step} for point in self.points],
            "hovertext": hover,
            "hoverinfo": "text",
        }
        return [area | {"showlegend": False}, line] if xs else [line]


def log_scale(values: Sequence[float]) -> Json:
    """An axis's style, with ticks far enough apart to be read."""
    ratio = max(values) / min(values) if values and min(values) > 0 else 1
    ticks = {"dtick": 1 if ratio > 300 else "D2"} if ratio > 5 else {"nticks": 5}
    return {"type": "log", "minorloglabels": "complete", **ticks}


def band_note(curves: Sequence[Curve], kind: BandKind, over: str | None) -> str:
    """Say what the lines and bands are. `over` is what a measure's own interval resamples."""
    seeds = max(curve.seeds for curve in curves)
    sentences = [seeds_note(seeds)]
    fewer = [curve for curve in curves if 0 < curve.seeds < seeds]
    sentences += [f"“{curve.name}” has only {plural(curve.seeds, 'seed')}." for curve in fewer]
    if seeds > 1 and kind == "all":
        sentences.append(f"Band: 95% interval over seeds{f', and over {over}' if over else ''}.")
    elif seeds > 1 and kind != "words":
        meaning = "their range" if kind == "range" else "the 95% interval over seeds"
        sentences.append(f"Band: {meaning}.")
        if over and any(curve.seeds == 1 and curve.band for curve in fewer):
            sentences.append(f"A single seed's band is its 95% interval over {over}.")
    elif over:
        sentences.append(f"Band: 95% interval over {over}.")
    if any(0 < len(point.values) < curve.seeds for curve in curves for point in curve.points):
        sentences.append("Open points have fewer seeds.")
    return " ".join(sentences).strip()


@dataclass(frozen=True)
class Timeline:
    """What every chart over training shares: its axis, its checkpoints, the kind of band."""

    axis: TimeAxis
    positions: Sequence[TrainingPosition]
    band: BandKind = "all"

    @property
    def cursor(self) -> dict[int, float]:
        return {position.step: self.axis.place(position) for position in self.positions}

    def chart(
        self,
        curves: Sequence[Curve],
        y_title: str,
        over: str | None,
        digits: int = 3,
        baseline: float | None = None,
        **y_style: Any,
    ) -> Chart:
        if not any(curve.seeds for curve in curves):
            return Chart(empty=not_applicable(p.reason for c in curves for p in c.points))
        scene = Scene(note=band_note(curves, self.band, over))
        span, alone = self.axis.end - self.axis.start, self.axis.lone is not None
        for index, curve in enumerate(curves):
            # A single checkpoint's values stand side by side, and a band like chance's behind them.
            behind = alone and curve.band == "only"
            shift = 0.06 * span * (index - (len(curves) - 1) / 2) * (alone and not behind)
            reach = span * (0.5 if behind else 0.015 if alone else 0.004)
            places = [self.axis.place(point) + shift for point in curve.points]
            names = [self.axis.name(point) for point in curve.points]
            scene.traces += curve.traces(places, names, self.band, digits, reach)
            scene.rows += curve.rows(self.band)
        if y_style.get("type") == "log":
            y_style |= log_scale([p.value for curve in curves for p in curve.points if p.value])
        look = layout(
            self.axis.style(),
            axis_style(y_title, **y_style),
            showlegend=len(curves) > 1,
            shapes=[] if baseline is None else [level(baseline)],
            hoverdistance=-1,  # so that a click anywhere finds a checkpoint
        )
        return Chart(look, COLUMNS, scene, cursor=None if alone else self.cursor)
