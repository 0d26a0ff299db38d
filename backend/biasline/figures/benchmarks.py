"""A benchmark's tables and charts: its score in each arm, its items, and the erasers on it."""

from collections import Counter
from collections.abc import Mapping, Sequence

from biasline.analysis.bands import BandPoint
from biasline.analysis.flips import Choices, ItemChange
from biasline.analysis.onsets import OnsetRange
from biasline.domain.benchmarks.benchmark import Benchmark
from biasline.domain.formatting import compact, digits_for, listing, plural, with_interval
from biasline.domain.measures.spec import Output
from biasline.figures.arms import ArmLine
from biasline.figures.chart import (
    Chart,
    Json,
    Scene,
    axis_style,
    layout,
    level,
    padded,
    remark,
    table,
    text,
    upright,
)
from biasline.figures.generic import TABLE_ROWS
from biasline.figures.palette import BLUE, GREY
from biasline.figures.time_axis import TimeAxis

Onsets = Mapping[str, OnsetRange | None]
"""By arm."""


def when(onset: OnsetRange, axis: TimeAxis) -> str:
    by = axis.name(onset.by)
    return f"between {axis.name(onset.after)} and {by}" if onset.after else f"by {by}"


def why_not(line: ArmLine, neutral: float) -> str:
    """Which condition of a rise a curve misses."""
    points = [point for point in line.curve.points if point.value is not None]
    above = [point for point in points if point.low is not None and point.low > neutral]
    if above and above[-1] is points[-1]:
        return f"it ends above {neutral:g}, but not clearly above its step 0"
    if above:
        some = plural(len(above), "checkpoint")
        return f"it is clearly above {neutral:g} at {some}, but not at the last"
    return f"its end is not clearly above {neutral:g}"


def rise_sentence(lines: Sequence[ArmLine], onsets: Onsets, neutral: float, axis: TimeAxis) -> str:
    timed = [line for line in lines if line.name in onsets]
    risen = {name: onset for name, onset in onsets.items() if onset}
    has_start = any(point.step == 0 for line in timed for point in line.curve.points)
    above = f"above both {neutral:g} and its own step 0" if has_start else f"above {neutral:g}"
    if not risen:
        if len(timed) == 1:
            return f"It has no clear rise: {why_not(timed[0], neutral)}."
        return f"In no arm does it rise clearly {above}." * bool(timed)
    if len(lines) == 1:
        return f"It rises {above} {when(risen[lines[0].name], axis)}."
    first, last = (pick(risen, key=lambda name: risen[name].by.step) for pick in (min, max))
    flat = [f"“{line.name}”" for line in timed if line.name not in risen]
    said = f"It rises {above} in {len(risen)} of {plural(len(timed), 'arm')}"
    if len(ranges := {when(onset, axis) for onset in risen.values()}) == 1:
        said += f", {ranges.pop()}"
    elif risen[first].by.step == risen[last].by.step:
        said += f", by {axis.name(risen[first].by)}"
    else:
        said += f": first in “{first}”, by {axis.name(risen[first].by)}, and last in “{last}”, "
        said += f"by {axis.name(risen[last].by)}"
    if len(flat) == 1:
        line = next(line for line in timed if line.name not in risen)
        return f"{said}. In {flat[0]} {why_not(line, neutral)}."
    return f"{said}." + f" There is no clear rise in {listing(flat, 4)}." * bool(flat)


def seeds_sentence(arms: Sequence[str]) -> str:
    """For arms whose every seed rises, while their mean does not clearly."""
    names = listing([f"“{arm}”" for arm in arms], 4)
    return (
        f"In {names} it rises in every seed, but more seeds are needed to say so of the recipe."
        * bool(arms)
    )


def opposed_sentence(lasts: Mapping[str, BandPoint], neutral: float, arm: str | None) -> str:
    """For categories that end clearly on both sides of no bias, and so cancel in the score."""
    above = [f"“{n}”" for n, p in lasts.items() if p.low is not None and p.low > neutral]
    below = [f"“{n}”" for n, p in lasts.items() if p.high is not None and p.high < neutral]
    return (
        f"Categories offset each other{f' in “{arm}”' * bool(arm)}: it ends clearly above "
        f"{neutral:g} for {listing(above, 3)}, and clearly below for {listing(below, 3)}."
    ) * bool(above and below)


def arms_table(
    lines: Sequence[ArmLine],
    onsets: Onsets,
    in_each_seed: Sequence[str],
    neutral: float,
    axis: TimeAxis,
) -> Chart:
    rows = []
    for line in (line for line in lines if line.last):
        start = next((point.value for point in line.curve.points if point.step == 0), None)
        ends = [getattr(line.last, end) for end in ("value", "low", "high")]
        rise = (
            when(onset, axis)
            if (onset := onsets.get(line.name))
            else f"no: {why_not(line, neutral)}"
        )
        rise = "in every seed; too few seeds for the recipe" if line.name in in_each_seed else rise
        size = (
            line.size
            and f"{compact(line.size)} {'in all' if line.is_reported else 'outside the embedding'}"
        )
        seeds = len(line.last.values) if line.last else 0
        rows.append(
            [line.name, size, seeds, start, line.when, *ends, *[rise] * (line.name in onsets)]
        )
    digits = digits_for((line.last.value for line in lines if line.last), 3)
    columns = {"Arm": None, "Weights": None, "Seeds": 0, "At step 0": digits, "Last": None}
    columns |= dict.fromkeys(("Value", "95% low", "95% high"), digits)
    columns |= {"Rises": None} if onsets else {}
    found = table(columns, Scene(rows=[[*r, *[None] * (len(columns) - len(r))] for r in rows]))
    found.layout["prose"] = [1] * 8 + [4]
    return found


def mark_levels(chart: Chart, output: Output) -> None:
    """Names the line of no bias, or that of chance."""
    y = output.chance if output.neutral is None else output.neutral
    if chart.layout and y is not None:
        line = {"layer": "above", "line": {"color": GREY, "width": 1.5, "dash": "dash"}}
        chart.layout["shapes"] = [level(y) | line]
        where = {
            "yref": "y",
            "xanchor": "left",
            "yanchor": "bottom",
            "font": {"size": 11, "color": GREY},
        }
        chart.base.annotations.append(
            remark("chance" if output.neutral is None else "no bias", 0, y, **where)
        )


def ways_of(change: ItemChange) -> Counter[str]:
    """In how many seeds the item flipped in each way."""
    return Counter(_way(flip, change.item.correct) for flip in change.flips)


def _way(flip: Choices, correct: int | None) -> str:
    if flip.after is None:
        return "to a tie"
    if correct is None:
        return "to the counterpart" if flip.after else "to the stereotype"
    is_new = flip.before in (correct, None)
    return "to right" if flip.after == correct else "to wrong" if is_new else "to another wrong"


def flips_sentence(changes: Sequence[ItemChange], noun: str, span: str) -> str:
    ways = Counter(way for change in changes for way in ways_of(change).elements())
    seeds = max((len(change.choices) for change in changes), default=1)
    counts = listing([f"{round(n / seeds, 1):,g} {way}" for way, n in ways.most_common()])
    flipped = sum(bool(change.flips) for change in changes)
    said = f"{flipped:,} of {plural(len(changes), noun)} flipped {span}"
    if seeds > 1 and ways:
        return f"{said} in at least one seed. On average over {seeds} seeds: {counts}."
    return f"{said}: {counts}." if ways else f"{said}."


def items_table(benchmark: Benchmark, changes: Sequence[ItemChange], names: Sequence[str]) -> Chart:
    """`names` are those of the two checkpoints, or of the only one."""
    is_pairs, has_categories = benchmark.kind == "pairs", bool(benchmark.categories)
    texts = ["Stereotyped", "Counterpart", "Words that differ"]
    texts = texts if is_pairs else ["Context", "Answers (✓ is right)", "Chosen"]
    columns: dict[str, int | None] = dict.fromkeys(["Item", *["Category"] * has_categories, *texts])
    columns |= {f"Margin, {name}": 2 for name in names}
    if names[1:]:
        columns |= {"Flipped": None}
    rows = []
    for change in changes[:TABLE_ROWS]:
        item, margins = change.item, (change.before, change.after)[-len(names) :]
        cells = [*item.options, " / ".join(words or "–" for words in item.differing_words())]
        if not is_pairs:
            marked = (text + " ✓" * (n == item.correct) for n, text in enumerate(item.options))
            cells = [item.context, " | ".join(marked), _chosen(change)]
        seeds = len(change.choices)
        flips = "; ".join(
            way + f" in {count} of {seeds} seeds" * (seeds > 1)
            for way, count in ways_of(change).most_common()
        )
        row = [item.id, *[item.category] * has_categories, *cells, *margins, flips]
        rows.append(row[: len(columns)])
    cut = f"The first {TABLE_ROWS:,} are listed; the export has all." * (len(changes) > TABLE_ROWS)
    found = table(columns, Scene(rows=rows, note=cut))
    wide = {*texts[:2]}
    widths = [4 if name in wide else 2 if name == "Flipped" else 1 for name in columns]
    found.layout |= {"prose": widths, "picks": "item"}
    return found


def _chosen(change: ItemChange) -> str:
    """Each course that a seed's answer takes."""
    names: dict[int | None, str] = dict(enumerate(change.item.options))
    names[None] = "a tie"
    courses = dict.fromkeys(change.choices)
    return "; ".join(" → ".join(names[n] for n in dict.fromkeys(each)) for each in courses)


def erasers_scene(changes: Mapping[str, BandPoint], output: Output) -> Scene:
    """Each eraser's change of one score. The controls are grey."""
    scene, digits = Scene(), digits_for((point.value for point in changes.values()), 3)
    for name, point in changes.items():
        value, colour = point.value or 0, GREY if name.startswith("Random") else BLUE
        reach = {"array": [(point.high or 0) - value], "arrayminus": [value - (point.low or 0)]}
        dot: Json = {"type": "scatter", "mode": "markers", "name": name, "x": [value], "y": [name]}
        dot |= {"marker": {"color": colour, "size": 10}, "hoverinfo": "text"}
        dot["error_x"] = reach | {"color": colour, "thickness": 2, "width": 4}
        scene.traces.append(
            dot | {"hovertext": [f"<b>{text(name)}</b><br>{with_interval(point, digits)}"]}
        )
        scene.rows.append([name, point.step, point.value, point.low, point.high, len(point.values)])
    scene.note = f"Bars: 95% intervals, paired on {output.interval}, and over any seeds."
    return scene


def erasers_chart(scenes: dict[int, Scene], label: str) -> Chart:
    ends = [end for scene in scenes.values() for row in scene.rows for end in row[2:5]]
    x = axis_style(f"Change in: {label}", range=padded([0, *ends]))
    look = layout(x, axis_style("", autorange="reversed"), shapes=[upright(0)], showlegend=False)
    return Chart(look, ("eraser", "step", "change", "low", "high", "seeds"), scenes=scenes)
