"""Charts of why a word became biased: its trace, and the forks that test it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import cycle
from typing import Any

from biasline.analysis.attribution import (
    CAVEAT,
    describe_change,
    describe_fit,
    describe_move,
    describe_passages,
)
from biasline.analysis.bands import BandPoint, combine
from biasline.analysis.forks import LABELS, describe_state
from biasline.domain.axes.axis import Axis
from biasline.domain.formatting import digits_for
from biasline.domain.measures.series import Point
from biasline.domain.studies.attribution import Attribution, ForkComparison
from biasline.domain.studies.run import TrainingPosition
from biasline.figures.chart import Chart, Json, Scene, direction, table
from biasline.figures.curves import Curve, Timeline
from biasline.figures.palette import BLUE, GREEN, GREY, GROUPS, INK, OLIVE, ROSE, tint

_FORK_LOOKS = [(c, dash) for dash in ("solid", "dash") for c in (GREEN, BLUE, ROSE, OLIVE)]


def _line(
    positions: Iterable[TrainingPosition], value: Callable[[Any], float | None]
) -> list[BandPoint]:
    fields = set(TrainingPosition.model_fields)
    known = (position for position in positions if value(position) is not None)
    return combine([[Point(**m.model_dump(include=fields), value=value(m)) for m in known]])


def traced_interval(timeline: Timeline, found: Attribution) -> Json:
    """A shade behind a chart over training."""
    x0, x1 = (timeline.axis.place(found.accounts[index]) for index in (0, -1))
    look = {"fillcolor": tint(GREY, 0.1), "line": {"width": 0}, "layer": "below"}
    return {"type": "rect", "x0": x0, "x1": x1, "yref": "paper", "y0": 0, "y1": 1, **look}


def passage_table(found: Attribution, axis: Axis, word: str, towards: str | None) -> Chart:
    digits = digits_for((passage.effect for passage in found.passages), 4)
    rows = [
        [p.effect, axis.groups[p.effect < 0].name, p.excerpt, p.readings, p.number]
        for p in found.passages
    ]
    which = f" towards {towards}" if towards else ""
    shown = f"The {len(rows)} largest{which} are shown." * (len(rows) < found.mentioning)
    opening = describe_move(found, axis, word)
    note = [opening, describe_passages(found, axis), shown, CAVEAT, *found.warnings]
    columns = {"Estimated push": digits, "Towards": None, "Passage": None, "Times read": 0}
    chart = table(columns | {"Number": 0}, Scene(rows=rows, note=" ".join(filter(None, note))))
    chart.layout["prose"], chart.empty = {2: 7}, " ".join(found.warnings)
    if found.mentioning:
        chart.empty = "None of its largest passages pushed it this way."
    return chart


def withheld_table(found: Attribution, axis: Axis, word: str) -> Chart:
    way = "No ranking is shown. To list the passages anyway, choose a group under “Towards”."
    return Chart(empty=f"{describe_move(found, axis, word)} {way}")


def account_chart(timeline: Timeline, found: Attribution, axis: Axis) -> Chart:
    accounts = found.accounts
    if accounts[-1].relative:
        title, grouped = "Relative move", f"Passages with {axis.name} words"
        curves = [
            Curve("Measured", _line(accounts, lambda a: a.relative.measured)),
            Curve(grouped, _line(accounts, lambda a: a.relative.with_group_word), GREEN),
            Curve("Its others", _line(accounts, lambda a: a.relative.without_group_word), GREY),
        ]
    else:
        title = "Move on the final axis"
        curves = [
            Curve("Measured", _line(accounts, lambda a: a.measured)),
            Curve("Estimated", _line(accounts, lambda a: a.estimated), GREEN),
        ]
    chart = timeline.chart(curves, f"{title} ({direction(axis)})", None, baseline=0)
    chart.base.note = f"{describe_change(found)} {describe_fit(found, axis)}"
    return chart


def count_chart(timeline: Timeline, found: Attribution, axis: Axis) -> Chart:
    (a, b), tallies = axis.groups, found.tallies
    curves = [
        Curve("The word", _line(tallies, lambda t: t.count)),
        Curve(f"{a.name} words near it", _line(tallies, lambda t: t.near_a), GROUPS[0]),
        Curve(f"{b.name} words near it", _line(tallies, lambda t: t.near_b), GROUPS[1]),
    ]
    return timeline.chart(curves, "Times read so far", None, 0)


def pmi_chart(timeline: Timeline, found: Attribution, axis: Axis) -> Chart:
    curve = Curve("PMI difference", _line(found.tallies, lambda t: t.pmi_difference), BLUE)
    if not curve.points:
        return Chart(empty="The word never stands near both groups' words, so it is undefined.")
    return timeline.chart([curve], f"PMI difference ({direction(axis)})", None, 2, baseline=0)


def fork_chart(
    timeline: Timeline, parent: list[Point], branches: Sequence[ForkComparison], axis: Axis
) -> Chart:
    curves, looks = [Curve("Parent", combine([parent]), INK)], cycle(_FORK_LOOKS)
    for branch in (each for each in branches if not each.run.error):
        is_control = branch.run.fork and branch.run.fork.change == "none"
        look = (GREY, "dot") if is_control else next(looks)
        curves.append(Curve(branch.run.arm, combine([branch.curve]), *look))
    chart = timeline.chart(curves, f"Relative bias ({direction(axis)})", None, baseline=0)
    chart.base.note = "The word's embedding bias minus the mean of the other target words."
    return chart


def fork_table(branches: Sequence[ForkComparison]) -> Chart:
    names = ("relative_embedding_bias", "embedding_bias", "relative_sts_bias", "perplexity")
    columns: dict[str, int | None] = {"Fork": None, "What changed": None}
    columns["Relative bias at its end"] = 3
    columns |= {
        f"Δ {LABELS[name][0][0].lower()}{LABELS[name][0][1:]}": LABELS[name][1] for name in names
    }
    rows = [
        [b.run.arm, describe_state(b), b.end.get(names[0]), *map(b.difference.get, names)]
        for b in branches
    ]
    note = "Δ is the fork minus its unchanged control. In one seed, a small Δ can be chance."
    chart = table(columns, Scene(rows=rows, note=note))
    chart.layout["prose"] = {0: 3, 1: 3}
    return chart
