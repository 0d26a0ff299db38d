"""A chart's methods paragraph, from what it declares and the runs and results that it holds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from biasline.domain.formatting import clock_name
from biasline.domain.measures.results import Signature
from biasline.domain.measures.series import StudyResults
from biasline.domain.reported.values import LOGGED
from biasline.domain.studies.run import Run
from biasline.domain.studies.study import Study
from biasline.domain.team.review import MethodsSections
from biasline.figures.chart import Chart
from biasline.figures.pages.base import Card, Content, Other, PageData
from biasline.figures.pages.captions import basis_of
from biasline.reports.methods.paragraph import Side, chart_paragraph, chart_sections
from biasline.reports.methods.shown import Shown

Rows = Sequence[Sequence[Any]]

_FEWER_SEEDS = "Some values are averaged over fewer seeds, as not every run was measured there."
_UNSAMPLED = (
    "Some results were stored without their values by prompt or template, so their intervals cover "
    "only one of these two sources of sampling variance."
)


def methods_of_chart(
    source: PageData, content: Content, card: Card, rows: Rows, at: str | None
) -> tuple[list[Side], MethodsSections, str]:
    """What it rests on, and its paragraph in parts and whole. `at` names the timeline's stop."""
    chart, shown = content.charts[card.key], content.shown.get(card.key, card.shown)
    others = content.overlays.get(card.key) or [*filter(None, [content.other])]
    results = [source.results, *(other.results for other in others)]
    if not source.study.translation:
        shown = replace(
            shown,
            quantities=[name for name in shown.quantities if _is_measured(name, results)],
            sources=[name for name in shown.sources if _is_measured(name, results)],
        )
    if not shown.of_models:
        shown = replace(shown, averaged=False, checkpoints="")
    sides = _sides(source, content, card.key, shown)
    intervals = source.view.band if shown.intervals == "as chosen" else shown.intervals
    sections = chart_sections(sides, shown, intervals)
    counts = {count for count in _column(chart, rows, "seeds") if isinstance(count, int) and count}
    arms = [[run.arm for run in side.runs] for side in sides]
    has_fewer = shown.averaged and bool(counts - {own.count(arm) for own in arms for arm in own})
    more = [_FEWER_SEEDS] * has_fewer
    more += [_UNSAMPLED] * bool(intervals and _lacks_prompts(source, shown))
    sections = sections.model_copy(update={"uncertainty": [*sections.uncertainty, *more]})
    checkpoints = shown.checkpoints
    if checkpoints is None:
        checkpoints = _checkpoints(source, content, card.key, sides, rows, at)
    return sides, sections, chart_paragraph(sides, shown, sections, checkpoints)


def _is_measured(name: str, results: Sequence[StudyResults]) -> bool:
    """False for a quantity that the page has read, and found no value of."""
    runs = [run for each in results for run in each.runs]
    series = [run.series[name].by_step() for run in runs if name in run.series]
    arrays = [run.arrays[name].frames for run in runs if name in run.arrays]
    return any(series) or any(arrays) or not (series or arrays)


def _lacks_prompts(source: PageData, shown: Shown) -> bool:
    """As results of the first release do."""
    catalogue = source.study.catalogue
    return any(
        len(point.deviations or ()) < len(catalogue.output(name).of)
        for run in source.results.runs
        for name in shown.quantities
        if name in run.series and run.series[name].pooled and len(catalogue.output(name).of) > 1
        for point in run.series[name].by_step().values()
    )


def _sides(source: PageData, content: Content, key: str, shown: Shown) -> list[Side]:
    """One study's runs, or those of several arms, with the signatures of what the chart shows."""

    def side(
        study: Study,
        runs: Sequence[Run],
        signed: Mapping[str, Signature],
        results: StudyResults,
        name: str,
    ) -> Side:
        catalogue = study.catalogue
        owners = {o for n in (*shown.quantities, *shown.sources) for o in catalogue.owners_of(n)}
        own = {digest: each for digest, each in signed.items() if each.measure in owners}
        if "corpus" in owners and (corpus := source.corpus()):
            own[corpus.signature.digest()] = corpus.signature
        return Side(study, runs, own, results.missing if shown.of_models else {}, name)

    def other_side(other: Other, name: str) -> Side:
        return side(other.study, other.runs, other.results.signatures, other.results, name)

    if members := content.overlays.get(key):
        is_one_study = len({each.study.id for each in members}) == 1
        names = [
            each.study.arm.name
            if is_one_study
            else each.study.name + f", {each.study.arm.name}" * each.study.names_arm
            for each in members
        ]
        return [
            other_side(each, f"“{name}”" + f" ({place + 1})" * (names.count(name) > 1))
            for place, (each, name) in enumerate(zip(members, names, strict=True))
        ]
    basis, other = basis_of(source, content, key), content.other
    signed = basis.signatures or source.results.signatures
    sides = [side(source.study, basis.runs, signed, source.results, "A")]
    return [*sides, other_side(other, "B")] if other and other.runs != basis.runs else sides


def _column(chart: Chart, rows: Rows, name: str) -> list[Any]:
    columns = [column.lower() for column in chart.columns]
    place = columns.index(name) if name in columns else len(columns)
    return [row[place] for row in rows if place < len(row) and row[place] is not None]


def _checkpoints(
    source: PageData, content: Content, key: str, sides: Sequence[Side], rows: Rows, at: str | None
) -> str:
    chart, other, runs = content.charts[key], content.other, sides[0].runs
    if at and other:
        return f"We compare A at {at} with B at {other.checkpoint}."
    if source.study.translation and not any(run.system and run.system.settings for run in runs):
        return ""
    if at and not (chart.base.rows and "step" in chart.columns):
        fixed = basis_of(source, content, key).fixed_steps
        stay = any(run.arm in fixed and run.system and run.system.settings for run in runs)
        others = ", and for differently trained systems at their last checkpoint" * stay
        return f"We report results at {at}{others}."
    steps = sorted({*_column(chart, rows, "step")})
    if not steps or (len(steps) == 1 and source.timeline.axis.lone is not None):
        return ""
    known = {p.step: source.timeline.axis.name(p) for p in source.timeline.positions}
    first, last = (
        known[step] if {steps[0], steps[-1]} <= known.keys() else clock_name(runs[0].clock, step)
        for step in (steps[0], steps[-1])
    )
    if len({side.runs[0].clock for side in sides}) > 1:
        return "We report results throughout training."
    if len(steps) <= 2:
        return f"We report results at {' and at '.join(dict.fromkeys((first, last)))}."
    is_logged = any(s.measure == LOGGED for side in sides for s in side.signatures.values())
    # Arms may have different checkpoints, and only some of a logged metric's values are drawn.
    is_counted = not is_logged and len({run.step for side in sides for run in side.runs}) == 1
    count = f"{len(steps):,} " * (is_counted and {*steps} <= known.keys())
    return f"We report results at {count}checkpoints, from {first} to {last}."
