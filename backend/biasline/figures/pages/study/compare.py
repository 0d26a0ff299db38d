"""Compare: how do these differ?"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from biasline.analysis.bands import band, word_frames
from biasline.analysis.comparison import Difference, Side, compare, difference, incomparable
from biasline.domain.errors import NotFoundError
from biasline.domain.formatting import clock_name, digits_of, number
from biasline.domain.measures.results import Estimate
from biasline.domain.studies.run import TrainingPosition
from biasline.domain.studies.study import Study
from biasline.figures.chart import Chart, Json, Scene, table, upright
from biasline.figures.curves import Curve
from biasline.figures.pages.base import (
    Card,
    Choice,
    Content,
    Control,
    Other,
    PageData,
    StudyPage,
    known_seed,
    measured,
    seed_choice,
    seeds_of,
)
from biasline.figures.pages.reader import Reader
from biasline.figures.pages.study import compare_arms
from biasline.figures.pages.url_state import View
from biasline.figures.palette import BLUE, INK
from biasline.figures.quantities import Quantity
from biasline.figures.scatter import scatter_chart
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown

_ARRAYS = {"likelihood_bias": "Likelihood bias", "centred_embedding_bias": "Centred embedding bias"}
_DIGITS = {"mean_abs_sts_bias": 4, "perplexity": 2}
_OVERLAID = {
    "probe_accuracy": "Held-out accuracy",
    "reference_correlation": "Pearson's r",
    "mean_abs_sts_bias": "Mean absolute STS bias",
    "perplexity": "Perplexity (log scale)",
}


def _fill(source: PageData) -> Content:
    reader, view = source.reader.on_axis(None).on_arm(None), source.view
    catalogue = source.study.catalogue
    a = Side.of(source.study, source.load(catalogue.compared, [*_ARRAYS], paired=True))
    notes = []
    try:
        other = reader.study(view.other) if view.other else source.study
    except NotFoundError:
        other = source.study
        notes.append("The link names a study that is not here, so this one is set against itself.")
    if other.translation:
        other = source.study
        notes.append("The link names a translation study, so this one is set against itself.")
    shared = other.shared_axis(source.study)
    if shared is None:
        notes.append(
            f"B is not measured on this axis, so it is shown on its own, {other.axis.label}."
        )
    other = _on_other_arm(source, reader.on_axis(shared).study(other.id))
    seed, names = _other_seed(source, other), [*filter(other.catalogue.has, catalogue.compared)]
    theirs = source.results
    if not (_is_same_arm(source, other) and seed == source.seed):
        of_other = reader.on_axis(shared).on_arm(other.arm.name)
        theirs = of_other.results(other.id, names, [*_ARRAYS], seed, paired=True)
    b = Side.of(other, theirs.runs)
    positions = measured(b.runs)
    timeline = source.timeline = source.timeline_with(positions, other.arm.clock)
    position = _other_position(source, other, positions)
    same_runs = [run.run for run in a.runs] == [run.run for run in b.runs]
    apart = bool(positions) and not source.has_room
    if apart:
        notes.append("A and B count time in different units, so B is not drawn over training.")

    def name_b(position: TrainingPosition) -> str:
        return clock_name(other.arm.clock, position.step) if apart else timeline.axis.name(position)

    beside = None if same_runs or apart else b
    labels = ("A and B", "") if same_runs else _labels(source, other, a, b)
    charts = {name: _overlay(name, labels, a, beside, source) for name in _OVERLAID}
    if position and source.steps:
        for chart in (chart for chart in charts.values() if chart.base.traces and not apart):
            chart.layout["shapes"].append(upright(timeline.axis.place(position), BLUE))
            chart.base.note += f" Dashed: B's checkpoint, {name_b(position)}."
        charts |= _at_checkpoints(source, other, a, b, position, name_b(position))
    if other.corpus and other.corpus.generated and other.id != source.study.id:
        notes.append("B was trained on generated text.")
    listed = reader.studies(limit=200).items
    studies = {study.id: study.name for study in (other, *listed) if not study.translation}
    studies = {key: f"{name} ({key[-4:]})" for key, name in studies.items()}
    choices = {
        "other": Choice(studies | {source.study.id: "This study"}, other.id),
        "other_arm": Choice({name: name for name in other.arms}, other.arm.name),
        "other_seed": seed_choice(seeds_of(other.choose_runs()), seed),
        "other_step": Choice(
            {str(m.step): name_b(m) for m in positions},
            str(position.step) if position else None,
        ),
    }
    checkpoint = name_b(position) if position else None
    content = Content(charts, choices, notes, other=Other(other, theirs, checkpoint))
    content.shown = {name: Shown([name], "as chosen") for name in _OVERLAID} | {
        "differences": Shown(
            catalogue.compared,
            None,
            [procedures.UNPAIRED] if source.study.arm.is_reported else procedures.DIFFERENCES,
        ),
        "words": Shown([_shared_array(a, b)], None, [procedures.SCATTER]),
        "settings": Shown(procedure=[procedures.SETTINGS], averaged=False, checkpoints=""),
    }
    compare_arms.fill_arms(source, other, listed, content)
    if other.id == source.study.id and not _is_same_arm(source, other) and view.arms is None:
        content.evidence = f"{content.evidence} {_costs(source, other, a, b)}".strip()
    for key in (*_OVERLAID, "words") if source.study.arm.is_reported else ():
        charts[key] = Chart(omitted=True)
    return content


def _costs(source: PageData, other: Study, a: Side, b: Side) -> str:
    """An arm with less bias may be the worse model."""
    ends = [measured(side.runs) for side in (a, b)]
    if not (all(ends) and "perplexity" in a.runs[0].series):
        return ""
    cost = difference("perplexity", a, ends[0][-1].step, b, ends[1][-1].step)
    if not (cost.a and cost.b) or cost.difference.value is None:
        return ""
    digits = min(map(digits_of, (cost.a, cost.b)))
    ours, theirs = (number(each.value, digits) for each in (cost.a, cost.b))
    names = source.study.arm.name, other.arm.name
    return f"{source.named('Perplexity')} is {ours} in “{names[0]}” and {theirs} in “{names[1]}”."


def _on_other_arm(source: PageData, other: Study) -> Study:
    """Within one study it is the next arm until chosen; with only forks besides, it is A's."""
    if source.view.other_arm in other.arms:
        return other.on_arm(source.view.other_arm)
    own = source.study.arm.name
    is_fork, others = source.study.arm.runs[0].fork, (r.arm for r in other.runs if r.arm != own)
    return (
        other.on_arm(own if is_fork else next(others, own))
        if other.id == source.study.id
        else other
    )


def _is_same_arm(source: PageData, other: Study) -> bool:
    return (other.id, other.arm.name) == (source.study.id, source.study.arm.name)


def _labels(source: PageData, other: Study, a: Side, b: Side) -> tuple[str, str]:
    if other.id != source.study.id or _is_same_arm(source, other):
        return "A", "B"

    def name(study: Study, side: Side) -> str:
        is_one_of_several = len(side.runs) < len(study.arm.runs)
        return study.arm.name + f", seed {side.runs[0].seed}" * is_one_of_several

    return f"A ({name(source.study, a)})", f"B ({name(other, b)})"


def _other_seed(source: PageData, other: Study) -> int | None:
    """Within one study it is A's until chosen, or a gap between seeds would pass for a change."""
    asked = source.view.other_seed
    if asked == "all":
        return None
    seed = known_seed(other, asked)
    return known_seed(other, source.seed) if seed is None and other.id == source.study.id else seed


def _beyond(reader: Reader, view: View) -> object:
    reader = reader.on_axis(None).on_arm(None)
    listed = [(each.id, each.name, [*each.arms]) for each in reader.studies(limit=200).items]
    revisions = []
    for key in sorted(
        {view.other, *(key.partition(":")[0] for key in view.arms or ())} - {None}, key=str
    ):
        with suppress(NotFoundError):
            revisions.append(key and reader.study(key).revision)
    return listed, revisions


def _other_position(
    source: PageData, other: Study, positions: Sequence[TrainingPosition]
) -> TrainingPosition | None:
    """Another arm's last checkpoint, or this arm's early or first one."""
    timetable = other.arm.schedule
    early = timetable.early_step if timetable else positions[0].step if positions else None
    early = early if _is_same_arm(source, other) else None
    by_step: dict[int | None, TrainingPosition] = {
        position.step: position for position in positions
    }
    return (
        by_step.get(source.view.other_step) or by_step.get(early) or next(reversed(positions), None)
    )


def _overlay(
    measure: str, labels: tuple[str, str], a: Side, b: Side | None, source: PageData
) -> Chart:
    curves = [Curve(labels[0], band(a.runs, measure).points, INK)]
    if b and measure in b.runs[0].series:
        curves.append(Curve(labels[1], band(b.runs, measure).points, BLUE))
        if (older := [side.runs[0].series[measure].older for side in (a, b)]).count(True) == 1:
            curves[older.index(True)] = replace(curves[older.index(True)], points=[])
    output = source.study.catalogue.output(measure)
    style: Json = {"type": "log"} if measure == "perplexity" else {}
    title, digits = source.named(_OVERLAID[measure]), _DIGITS.get(measure, 3)
    chart = source.timeline.chart(curves, title, output.interval, digits, **style)
    if b and (reason := incomparable(measure, a, b)):
        chart.base.note = f"Not comparable: {reason}. {chart.base.note}"
    return chart


def _negated(estimate: Estimate) -> Estimate:
    value, low, high = (x and -x for x in (estimate.value, estimate.high, estimate.low))
    return estimate.model_copy(update={"value": value, "low": low, "high": high})


def _decimals(row: Difference) -> int:
    """Those of the difference, unless it has no interval or is only rounding error."""
    side = digits_of(row.a or row.difference)
    has_interval = row.difference.low != row.difference.high
    return own if has_interval and (own := digits_of(row.difference)) <= side + 4 else side


def _shared_array(a: Side, b: Side) -> str:
    shared = (n for n in _ARRAYS if all(side.runs[0].arrays[n].frames for side in (a, b)))
    return next(shared, "centred_embedding_bias")


def _at_checkpoints(
    source: PageData, other: Study, a: Side, b: Side, position: TrainingPosition, name_b: str
) -> dict[str, Chart]:
    name = source.timeline.axis.name
    comparisons = [(m, compare(a, m.step, b, position.step)) for m in source.timeline.positions]
    # Another arm is set against A, as in the charts above. Within an arm B is the earlier one.
    scenes, is_same_arm = {}, _is_same_arm(source, other)
    label_a, label_b = _labels(source, other, a, b)
    for own, comparison in comparisons:
        rows = []
        for row in comparison.differences:
            change = row.difference if is_same_arm else _negated(row.difference)
            values = (
                row.a and row.a.value,
                row.b and row.b.value,
                change.value,
                change.low,
                change.high,
            )
            seeds = " / ".join(str(len(side.values) if side else 0) for side in (row.a, row.b))
            rows.append([row.label, *values, seeds, row.basis or change.reason or "none"])
        decimals = [_decimals(row) for row in comparison.differences]
        scenes[own.step] = Scene(
            rows=rows, digits=decimals, note=f"{label_a} at {name(own)}, {label_b} at {name_b}."
        )
    digits = 6 if "causal" in (side.identity.family for side in (a, b)) else 4
    numbers = ("A", "B", "A − B" if is_same_arm else "B − A", "95% low", "95% high")
    columns = {"Measure": None, **dict.fromkeys(numbers, digits)}
    differences = table(columns | {"Seeds, A / B": None, "Interval over": None}, scenes=scenes)
    differences.layout |= {"estimates": [1, 2, 3, 4, 5], "prose": {0: 3, 7: 3}}
    settings = [[s.name, s.a, s.b] for s in comparisons[0][1].settings]
    differing = table(dict.fromkeys(("Setting", "A", "B")), Scene(rows=settings))
    label = _ARRAYS[array := _shared_array(a, b)]
    theirs = word_frames(b.runs, array).get(position.step)
    ours = Quantity(f"{label} in A", 3, True, word_frames(a.runs, array))
    still = dict.fromkeys(source.steps, theirs) if theirs else {}
    fixed = Quantity(f"{label} in B at {name_b}", 3, True, still)
    return {
        "differences": differences,
        "words": scatter_chart(fixed, ours, source.steps, source.axis)
        if source.axis.digest() == other.axis.digest()
        else Chart(empty="A and B are on different axes; apply this one to B's study first."),
        "settings": replace(differing, empty="A and B have the same settings."),
    }


PAGE = StudyPage(
    slug="compare",
    label="Compare",
    question="How do these differ?",
    fill=_fill,
    beyond=_beyond,
    controls=compare_arms.CONTROLS,
    cards=(
        *compare_arms.CARDS,
        Card(
            "differences",
            "This checkpoint (A) against another (B)",
            "Each difference is paired on the words, prompts and seeds that A and B share, and its "
            "interval covers them all. With one seed on each side it is about these two models "
            "only. An interval that holds zero shows no difference.",
            "table",
            True,
            None,
            controls=(
                Control("other", "B's study", "search", 170),
                Control("other_arm", "B's arm", width=120),
                Control("other_seed", "B's seed", width=104),
                Control("other_step", "B's checkpoint", width=120),
            ),
        ),
        Card(
            "probe_accuracy",
            "Probe accuracy",
            "How well {axis} can be read from all units.",
            folded=True,
        ),
        Card(
            "reference_correlation",
            "Embedding bias against the {reference}",
            "Pearson's r over the {target}s.",
            needs_reference=True,
            folded=True,
        ),
        Card(
            "mean_abs_sts_bias",
            "Mean sentence (STS) bias",
            "Comparable only within one architecture, and on the same templates.",
            folded=True,
        ),
        Card(
            "perplexity",
            "Perplexity",
            "Comparable only on the same text and vocabulary.",
            folded=True,
        ),
        Card(
            "words",
            "Each {target} in A and in B",
            "Points along a rising line mean that the two agree on which words lean which way.",
            wide=True,
            height=500,
        ),
        Card(
            "settings",
            "Settings that differ",
            "Everything else is equal.",
            "table",
            True,
            None,
            folded=True,
        ),
    ),
)
