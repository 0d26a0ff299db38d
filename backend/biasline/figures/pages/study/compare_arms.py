"""Compare, first part: any number of arms, of this study and of others, on one measure."""

from collections.abc import Sequence
from contextlib import suppress

from biasline.analysis.bands import band, last_complete
from biasline.analysis.comparison import Side, difference
from biasline.domain.errors import NotFoundError
from biasline.domain.formatting import clock_name
from biasline.domain.measures.gaps import GAPS
from biasline.domain.studies.study import Study, StudySummary
from biasline.figures.answers import arms_differ
from biasline.figures.arms import ArmLine, differences_table, overlay_chart, size_chart
from biasline.figures.curves import Curve, Timeline
from biasline.figures.gaps import GAP_TITLES, sampled
from biasline.figures.pages.base import (
    MOST_POINTS,
    PACE,
    Card,
    Choice,
    Content,
    Control,
    Other,
    PageData,
    known_seed,
    measured,
)
from biasline.figures.pages.measures import meaning
from biasline.figures.palette import ARMS
from biasline.figures.time_axis import TimeAxis, time_units
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown

_DASHES = ("solid", "dash", "dot")
MOST_ARMS = 50
CONTROLS = (
    Control("arms", "Set against", "multiple", 280),
    Control("quantity", "Measure", "search", 300),
)
CARDS = (
    Card(
        "arms",
        "The arms over training, and how they differ at the end",
        "On the right is each arm's last checkpoint minus that of the arm chosen at the top. A "
        "bar that crosses the dashed line shows no clear difference. Bands overlap far more often "
        "than that, so judge by the bars. With one seed on each side, a bar is about these two "
        "models only. Each is a test of its own, so one of many may be a false alarm.",
        wide=True,
        height=350,
    ),
    Card(
        "paired",
        "Each arm at its last checkpoint",
        "The values of the chart above, with their 95% intervals.",
        "table",
        True,
        None,
        folded=True,
    ),
    Card(
        "size",
        "Against model size",
        "Each arm's last checkpoint. Models may also differ in their text and training, so size "
        "need not be the cause of a trend.",
        wide=True,
    ),
)


def fill_arms(
    source: PageData, other: Study, listed: Sequence[StudySummary], content: Content
) -> None:
    """By default, this study's arms and the one that is compared in detail."""
    study, view = source.study, source.view
    quantities = _quantities(study)
    name = view.quantity or ""
    lead = study.arm.leading_gaps(source.axis)[0]
    name = (
        name if name in quantities else lead if lead in quantities else next(iter(quantities), lead)
    )
    own = _key(study, study.arm.name)
    default = [_key(study, run.arm) for run in study.runs] + [_key(other, other.arm.name)]
    keys = [key for key in dict.fromkeys(default if view.arms is None else view.arms) if key != own]
    chosen = {own: study} | _studies(source, keys[:MOST_ARMS], content.notes)
    members = [arm_results(source, each, name) for each in chosen.values()]
    lines, timeline = arm_lines(source, members, name)
    output = study.catalogue.output(name)
    title = source.named(GAP_TITLES.get(name, output.label.partition(" (harness")[0]))
    over = sampled(members[0].results.runs, name) if name in GAPS else output.interval
    charts = {
        "arms": overlay_chart(lines, timeline, title, over, output.neutral),
        "paired": differences_table(lines),
        "size": size_chart(lines, title, over, output.neutral),
    }
    label = source.named(output.label)
    charts["arms"].title, charts["size"].title = label, f"{label}, against model size"
    charts["paired"].title = f"{label}, at each arm's last checkpoint"
    charts["paired"].omitted = len(lines) < 2
    offered = {
        _key(each, arm): _label(study, each, arm)
        for each in (study, *chosen.values(), *listed)
        for arm in each.arms
        if not each.translation and _key(each, arm) != own
    }
    content.charts |= charts
    bases = [line.against.basis for line in lines[1:] if line.against]
    compared, first = procedures.differences(bases) * bool(bases), {"first": lines[0].name}
    content.shown |= {
        "arms": Shown([name], "as chosen", compared, first),
        "paired": Shown([name], "all", compared, first, checkpoints=procedures.LAST_CHECKPOINT),
        "size": size_shown(name, lines),
    }
    content.warnings = members[0].results.warnings
    for line, member in zip(lines[1:], members[1:], strict=True):
        theirs = (text for text in member.results.warnings if text not in content.warnings)
        content.notes += [f"“{line.name}”: {text}" for text in theirs]
    content.answer, evidence = arms_differ(lines, label)
    content.evidence = f"{evidence} {meaning(output) * (len(lines) > 1)}".strip()
    content.overlays |= dict.fromkeys(charts, members)
    content.choices |= {
        "arms": Choice(offered, [*chosen][1:]),
        "quantity": Choice({key: source.named(each) for key, each in quantities.items()}, name),
    }


def size_shown(name: str, lines: Sequence[ArmLine]) -> Shown:
    is_reported = all(line.is_reported for line in lines if line.last)
    sizes = procedures.REPORTED_SIZES if is_reported else procedures.SIZES
    return Shown([name], "all", [sizes], checkpoints=procedures.LAST_CHECKPOINT)


def _key(study: StudySummary, arm: str) -> str:
    return f"{study.id}:{arm}"


def _label(own: Study, study: StudySummary, arm: str) -> str:
    if study.id == own.id:
        return arm if len(own.arms) > 1 else own.name
    return f"{study.name} ({study.id[-4:]})" + f", {arm}" * (len(study.arms) > 1)


def _quantities(study: Study) -> dict[str, str]:
    """Every scalar that a checkpoint gets, the headlines first."""
    catalogue = study.catalogue
    specs = (catalogue.measures[name] for name in catalogue.at_every_checkpoint)
    plain = (name for spec in specs for name, output in spec.outputs.items() if not output.dims)
    names = [*catalogue.compared, *plain]
    if study.arm.is_reported:
        names = [name for name in names if catalogue.owner(name).origin == "reported"]
    return {name: catalogue.output(name).label for name in names}


def _studies(source: PageData, keys: Sequence[str], notes: list[str]) -> dict[str, Study]:
    """Each on its arm and on this study's axis. Those that cannot be are left out, with a note."""
    reader, found = source.reader.on_axis(None).on_arm(None), {}
    known = {source.study.id: source.study}
    for key in keys:
        study_id, _, arm = key.partition(":")
        with suppress(NotFoundError):
            study = known.get(study_id) or reader.study(study_id)
            if study.translation or (shared := study.shared_axis(source.study)) is None:
                notes.append(f"“{study.name}” is not measured on this axis, so it is not overlaid.")
                continue
            if study_id not in known:
                known[study_id] = reader.on_axis(shared).study(study_id)
            found[key] = known[study_id].on_arm(arm or None)
            continue
        notes.append("The link names an arm or a study that is not here, so that is left out.")
    return found


def arm_results(source: PageData, study: Study, name: str) -> Other:
    reader = source.reader.on_axis(study.added_axis).on_arm(study.arm.name)
    has_it = study.catalogue.has(name) or study.id == source.study.id
    names, seed = [PACE, *[name] * has_it], known_seed(study, source.seed)
    found = reader.results(study.id, names, (), seed, paired=True, points=MOST_POINTS)
    return Other(study, found, None)


def arm_lines(
    source: PageData, members: Sequence[Other], name: str
) -> tuple[list[ArmLine], Timeline]:
    sides = [Side.of(each.study, each.results.runs) for each in members]
    curves = [band(side.runs, name).points if name in side.runs[0].series else [] for side in sides]
    # Seeds that stop at different steps may share only their start, which is no result of theirs.
    lasts = [last_complete([p for p in points if p.step] or points) for points in curves]
    # Tokens or epochs may be known in only some of the arms, which then share their steps.
    stops = [measured(side.runs) for side in sides]
    merged = (
        {p.step: p for p in (*own, *points)} for own, points in zip(stops, curves, strict=True)
    )
    positions = [[own[step] for step in sorted(own)] for own in merged]
    units = [
        time_units(own, each.study.arm.clock) for own, each in zip(positions, members, strict=True)
    ]
    unit = max((source.timeline.axis.unit, *units[0]), key=lambda u: sum(u in own for own in units))
    drawn = [unit in own for own in units]
    shown = (p for own, is_drawn in zip(positions, drawn, strict=True) if is_drawn for p in own)
    timeline = Timeline(TimeAxis(shown, unit, source.view.scale), stops[0], source.view.band)
    order = [_key(source.study, arm) for arm in source.study.arms]
    lines, names = [], _names(members)
    for index, (member, points, last) in enumerate(zip(members, curves, lasts, strict=True)):
        arm, first = member.study.arm, lasts[0]
        against = None
        if index and first and name in sides[index].runs[0].series:
            against = difference(
                name, sides[index], last.step if last else -1, sides[0], first.step
            )
        lines.append(
            ArmLine(
                Curve(names[index], points, *_style(order, member)),
                arm.model.label if arm.model else "LSTM, trained here",
                arm.size,
                last,
                clock_name(arm.clock, last.step) if last else "not measured",
                against,
                drawn[index],
                arm.is_reported,
            )
        )
    return lines, timeline


def _names(members: Sequence[Other]) -> list[str]:
    """Arms of one study go by their own names. Studies of one name get the end of their id."""
    studies = {each.study.id: each.study.name for each in members}

    def name(study: Study) -> str:
        if len(studies) == 1:
            return study.arm.name if len(study.arms) > 1 else study.name
        is_twin = [*studies.values()].count(study.name) > 1
        return (
            study.name + f" ({study.id[-4:]})" * is_twin + f", {study.arm.name}" * study.names_arm
        )

    names = [name(each.study) for each in members]
    return [
        own if names.index(own) == n else f"{own}, {members[n].study.arm.name}"
        for n, own in enumerate(names)
    ]


def _style(order: list[str], member: Other) -> tuple[str, str]:
    """An arm of this study keeps its colour, whichever others are shown."""
    if (key := _key(member.study, member.study.arm.name)) not in order:
        order.append(key)
    turn, place = divmod(order.index(key), len(ARMS))
    return ARMS[place], _DASHES[turn % len(_DASHES)]
