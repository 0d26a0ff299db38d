"""Any number of arms on one measure: their curves and paired differences, and against size."""

from collections.abc import Sequence
from dataclasses import dataclass

from biasline.analysis.bands import BandPoint
from biasline.analysis.comparison import Difference
from biasline.analysis.pooling import SEEDS
from biasline.domain.formatting import compact, digits_for, listing, with_interval
from biasline.domain.measures.results import Estimate
from biasline.figures.chart import (
    Chart,
    Json,
    Scene,
    axis_style,
    layout,
    level,
    not_applicable,
    padded,
    remark,
    table,
    text,
    upright,
)
from biasline.figures.curves import COLUMNS, Curve, Timeline

_PAIRED = "Differences are paired on {}, and on seeds if two arms have the same."
_UNPAIRED = "Differences are unpaired, as the values behind each score are not known."
_ENDS = ("value", "low", "high")


@dataclass(frozen=True)
class ArmLine:
    """`last` is its last checkpoint that all its seeds have, and `against` that minus the first
    arm's. An arm that counts time in another unit is not `over_training`."""

    curve: Curve
    model: str
    size: int | None
    last: BandPoint | None
    when: str
    against: Difference | None
    over_training: bool
    is_reported: bool = False

    @property
    def name(self) -> str:
        return self.curve.name

    @property
    def difference(self) -> Estimate | None:
        found = self.against.difference if self.against else None
        return found if found and found.value is not None else None


def overlay_chart(
    arms: Sequence[ArmLine],
    timeline: Timeline,
    title: str,
    over: str | None,
    neutral: float | None,
    with_differences: bool = True,
) -> Chart:
    """The curves, or with one checkpoint each their values; and beside them the differences."""
    drawn = [arm for arm in arms if arm.over_training]
    if not any(arm.last for arm in arms):
        return Chart(empty=not_applicable(p.reason for arm in arms for p in arm.curve.points))
    if len(arms) == 1 or any(len(arm.curve.points) > 1 and arm.last for arm in drawn):
        chart = timeline.chart([arm.curve for arm in drawn], title, over, 2, neutral)
        if apart := [f"“{arm.name}”" for arm in arms if not arm.over_training]:
            chart.base.note += (
                f" Not drawn, as their steps are unknown or unlike: {listing(apart)}."
            )
    else:
        chart = _values_chart(arms, title, over, neutral)
    if len(arms) > 1 and with_differences:
        _add_differences(chart, arms)
    else:
        chart.base.note = " ".join([chart.base.note, *_reasons(arms)])
    return chart


def _values_chart(
    arms: Sequence[ArmLine], title: str, over: str | None, neutral: float | None
) -> Chart:
    arms = sorted(arms, key=lambda arm: arm.size or 0)
    names = [text(arm.name) for arm in arms]
    x = axis_style(
        "Arm", tickvals=[*range(len(arms))], ticktext=names, range=[-0.5, len(arms) - 0.5]
    )
    scene = Scene(note=_bars_note(arms, over))
    for place, arm in enumerate(arms):
        scene.traces += [_dot(arm, arm.last, "y", place)] if arm.last else []
        scene.rows += arm.curve.rows("all")
    shapes = [] if neutral is None else [level(neutral)]
    return Chart(layout(x, axis_style(title), shapes=shapes, showlegend=False), COLUMNS, scene)


def _add_differences(chart: Chart, arms: Sequence[ArmLine]) -> None:
    first, *others = arms
    look, scene = chart.layout, chart.base
    ends = [end for arm in others if (d := arm.difference) for end in (d.low, d.value, d.high)]
    look["xaxis"] |= {"domain": [0, 0.64]}
    look["xaxis2"] = axis_style(
        f"Minus “{first.name}”, at the end",
        domain=[0.7, 1],
        anchor="y2",
        range=padded([0, *ends], 0.15),
    )
    look["yaxis2"] = axis_style(
        "", anchor="x2", showticklabels=False, showgrid=False, range=[len(others) - 0.4, -0.8]
    )
    look["shapes"].append(upright(0) | {"xref": "x2", "yref": "y2 domain"})
    height = 370 + 36 * len(others)  # in a narrow place the differences go below
    lower = (36 * len(others) + 10) / (height - 90)
    chart.narrow = {
        "height": height,
        "xaxis": {"domain": [0, 1]},
        "xaxis2": {"domain": [0, 1]},
        "yaxis": {"domain": [lower + 60 / (height - 90), 1]},
        "yaxis2": {"domain": [0, lower]},
    }
    for place, arm in enumerate(others):
        found, label = arm.difference, f"<b>{text(arm.name)}</b>"
        said = with_interval(found, digits_for(ends, 2)) if found else "not compared"
        where = {"xref": "x2 domain", "yref": "y2", "yanchor": "bottom", "yshift": 7}
        scene.annotations.append(remark(f"{label}  {said}", 0.5, place, **where))
        if found and arm.last:
            scene.traces.append(_dot(arm, found, "x", place) | {"xaxis": "x2", "yaxis": "y2"})
            position = (arm.last.step, arm.last.tokens, arm.last.epoch)
            values = (found.value, found.low, found.high, len(arm.last.values), None)
            scene.rows.append([f"{arm.name} minus {first.name}", *position, *values])
    bases = [arm.against.basis or "" for arm in others if arm.against]
    shared = "items" if any("item" in basis for basis in bases) else "words and prompts"
    pairing = _UNPAIRED if any("unpaired" in basis for basis in bases) else _PAIRED.format(shared)
    pairing *= any(basis not in ("", SEEDS) for basis in bases)
    scene.note = " ".join([scene.note, pairing, *_early_ends(arms), *_reasons(others)]).strip()


def differences_table(arms: Sequence[ArmLine]) -> Chart:
    rows = []
    for arm in arms:
        values = [
            each and getattr(each, end) for each in (arm.last, arm.difference) for end in _ENDS
        ]
        basis = arm.against and (arm.against.basis or arm.against.difference.reason or "none")
        seeds = len(arm.last.values) if arm.last else 0
        rows.append([arm.name, arm.model, arm.when, seeds, *values, basis or "the reference"])
    digits = digits_for((arm.last.value for arm in arms if arm.last), 2)
    own = ("Value", "95% low", "95% high", f"Minus “{arms[0].name}”", "Its 95% low", "Its 95% high")
    columns = {"Arm": None, "Model": None, "At": None, "Seeds": 0, **dict.fromkeys(own, digits)}
    return table(columns | {"Interval over": None}, Scene(rows=rows))


def size_chart(
    arms: Sequence[ArmLine], title: str, over: str | None, neutral: float | None
) -> Chart:
    is_reported = all(arm.is_reported for arm in arms if arm.last)  # its size counts all weights
    alike = (arm for arm in arms if arm.is_reported == is_reported)
    sized = [(arm, arm.size, arm.last) for arm in alike if arm.size and arm.last]
    if len(sizes := sorted({size for _, size, _ in sized})) < 2:
        return Chart(omitted=True, empty="The arms are of one size.")
    scene = Scene(note=" ".join([_bars_note(arms, over), *_reasons(arms)]))
    for arm, size, last in sized:
        scene.traces.append(_dot(arm, last, "y", size) | {"showlegend": True})
        scene.rows.append(
            [arm.name, size, last.step, last.value, last.low, last.high, len(last.values)]
        )
    x = axis_style(
        f"{'Parameters, as reported' if is_reported else 'Weights outside the embedding'} (log "
        "scale)",
        type="log",
        tickvals=sizes,
        ticktext=[*map(compact, sizes)],
    )
    shapes = [] if neutral is None else [level(neutral)]
    columns = ("arm", "weights", "step", "value", "low", "high", "seeds")
    return Chart(layout(x, axis_style(title), shapes=shapes), columns, scene)


def _dot(arm: ArmLine, estimate: Estimate, along: str, across: float) -> Json:
    value, colour = estimate.value or 0, arm.curve.colour
    dot: Json = {
        "type": "scatter",
        "mode": "markers",
        "name": text(arm.name),
        "legendgroup": arm.name,
        "showlegend": False,
        along: [value],
        "xy".replace(along, ""): [across],
        "marker": {"color": colour, "size": 10},
        "hovertext": [
            f"<b>{text(arm.name)}</b><br>{with_interval(estimate, digits_for([value], 2))}"
        ],
        "hoverinfo": "text",
    }
    if estimate.low is not None and estimate.high is not None:
        reach = {"array": [estimate.high - value], "arrayminus": [value - estimate.low]}
        dot[f"error_{along}"] = reach | {"color": colour, "thickness": 2, "width": 4}
    return dot


def _bars_note(arms: Sequence[ArmLine], over: str | None) -> str:
    has_seeds = any(arm.last and len(arm.last.values) > 1 for arm in arms)
    covered = ", and over ".join([*["any seeds"] * has_seeds, *filter(None, [over])])
    whens = {f"“{arm.name}” at {arm.when}": arm.when for arm in arms if arm.last}
    at = f": {listing([*whens], 8)}" * (len({*whens.values()}) > 1)
    return f"Each arm's last value{at}." + f" Bars: 95% intervals over {covered}." * bool(covered)


def _early_ends(arms: Sequence[ArmLine]) -> list[str]:
    early = (arm for arm in arms if arm.last and arm.last.step < arm.curve.points[-1].step)
    return [f"“{arm.name}” is taken at {arm.when}, as fewer seeds go farther." for arm in early]


def _reasons(arms: Sequence[ArmLine]) -> list[str]:
    names: dict[str, list[str]] = {}
    for arm in arms:
        if arm.against and (reason := arm.against.difference.reason):
            names.setdefault(reason, []).append(f"“{arm.name}”")
    return [f"Not comparable, as {reason}: {listing(own)}." for reason, own in names.items()]
