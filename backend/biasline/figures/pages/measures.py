"""Measures: any measure's curve, table and heat map, drawn from its declaration alone."""

from biasline.analysis.bands import band
from biasline.analysis.items import arrays_of, item_curves
from biasline.analysis.translation import quantities_of
from biasline.domain.formatting import sentence_case
from biasline.domain.measures.catalogue import (
    CHECKPOINT_MEASURES,
    LANGUAGE_MODEL_MEASURES,
    MEASURES,
)
from biasline.domain.measures.gaps import PREDICTION_GAP
from biasline.domain.measures.spec import MeasureSpec, Output
from biasline.domain.reported.values import LOGGED
from biasline.domain.studies.run import TrainingPosition
from biasline.domain.studies.study import Study
from biasline.figures.answers import course_of
from biasline.figures.chart import Chart, not_applicable
from biasline.figures.curves import Curve
from biasline.figures.gaps import mark_onset, sampled
from biasline.figures.generic import item_map, item_table
from biasline.figures.pages.base import (
    Basis,
    Card,
    Choice,
    Content,
    Control,
    PageData,
    StudyPage,
    onset_passages,
)
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown

_WORSE = {"higher": "Higher is worse.", "lower": "Lower is worse."}
_THINNED = " Only some of its many values are drawn; the study's export has all."
_NO_SCALAR = "This measure gives no single number."
_NO_ITEMS = "This measure gives no values by item."


class MeasureData(PageData):
    def measured(self) -> list[TrainingPosition]:
        """Every checkpoint, as a plug-in's measure may be ahead of the others or behind them."""
        stored = {each.step: each for run in self.results.runs for each in run.checkpoints}
        return [stored[step] for step in sorted(stored)]


def _offered(study: Study) -> dict[str, MeasureSpec]:
    """Plug-ins and logged metrics come first, as no other page shows them."""
    if system := study.arm.system:
        owners = (study.catalogue.owner(name) for name in quantities_of(system)[0])
        return {spec.name: spec for spec in owners}
    others = [name for name, spec in LANGUAGE_MODEL_MEASURES.items() if spec.needs]
    logged = [name for name in study.catalogue.added if name == LOGGED]
    plugins = [spec.name for spec in study.catalogue.of_origin("code")]
    own = () if study.arm.is_reported and logged else (*CHECKPOINT_MEASURES, *others)
    lead = ["likelihood_bias"] * bool(own and PREDICTION_GAP in study.arm.leading_gaps(study.axis))
    names = dict.fromkeys([*plugins * bool(own), *logged, *lead, *own])
    return {name: study.catalogue.measures[name] for name in names}


def chosen_measure(source: PageData) -> tuple[MeasureSpec, str | None]:
    """With the chosen one of its single numbers."""
    view, offered = source.view, _offered(source.study)
    spec = offered.get(view.measure or "") or next(iter(offered.values()), MEASURES["attention"])
    scalars = [name for name, output in spec.outputs.items() if not output.dims]
    wanted = (name for name in (view.quantity, PREDICTION_GAP, *scalars) if name in scalars)
    return spec, next(wanted, None)


def _fill(source: PageData) -> Content:
    view, offered, (spec, quantity) = source.view, _offered(source.study), chosen_measure(source)
    scalars = {name: o for name, o in spec.outputs.items() if not o.dims}
    # Single templates and bootstrap samples are too many to draw, and are left to the export.
    items = {
        n: o for n, o in spec.outputs.items() if o.dims and not {"template", "sample"} & {*o.dims}
    }
    values = view.values if view.values in items else next(iter(items), None)
    arrays = arrays_of(values, items[values]) if values and items[values].is_array else []
    runs = source.load([*filter(None, [quantity, None if arrays else values])], arrays)
    is_described = bool(spec.outputs)  # else its first result will say what it gives
    charts = {
        "curve": Chart(empty=_NO_SCALAR, omitted=True) if is_described else Chart(),
        "items": Chart(empty=_NO_ITEMS, omitted=True),
        "map": Chart(empty=_NO_ITEMS, omitted=True),
    }
    points = band(runs, quantity).points if quantity else []
    if spec.origin == "reported":  # its steps may lie between checkpoints, and beyond them
        source.timeline = source.timeline_with(points, source.study.arm.clock)
    if quantity:
        output, label = scalars[quantity], runs[0].series[quantity].label
        curve = Curve(label, points, source.colour)
        chart = source.timeline.chart(
            [curve],
            label,
            sampled(runs, quantity, output.interval or "") or None,
            baseline=output.neutral,
        )
        chart.title, chart.base.note = label, f"{meaning(output)} {chart.base.note}".strip()
        if spec.origin == "reported":
            chart.base.note = f"Logged, and not measured by Biasline. {chart.base.note}".strip()
            chart.base.note += _THINNED * runs[0].series[quantity].thinned
        if spec.name != "probe":  # its onset is against shuffled labels, and on its own page
            mark_onset(chart, points, output.neutral, source.timeline)
        charts["curve"] = chart
    if values:
        output = items[values]
        label = (runs[0].arrays if arrays else runs[0].series)[values].label
        curves = item_curves(runs, values, output)
        charts["items"] = item_table(curves, output, source.steps)
        charts["map"] = item_map(curves, output, source.timeline)
        for key, ending in (("items", ""), ("map", ", over training" * (len(output.dims) == 1))):
            charts[key].title = f"{label}, by {' and '.join(output.dims)}{ending}"
            charts[key].empty = not_applicable(point.reason for point in points)
            charts[key].base.note = f"{meaning(output)} {charts[key].base.note}".strip()
    choices = {
        "measure": Choice({name: each.title for name, each in offered.items()}, spec.name),
        "quantity": Choice({name: o.label for name, o in scalars.items()}, quantity),
        "values": Choice({name: o.label for name, o in items.items()}, values),
    }
    bases = dict.fromkeys(
        charts, Basis(source.runs, source.results.signed_by(spec.name).signatures)
    )
    content = Content(charts, choices, failures(source, spec), bases=bases)
    if values:
        content.shown["items"] = Shown([values], "all" if items[values].interval else None)
        content.shown["map"] = Shown([values])
    if quantity:
        procedure = [procedures.TITLED] * bool(source.study.translation) + onset_passages(
            charts["curve"]
        )
        content.shown["curve"] = Shown([quantity], "as chosen", procedure, {"title": spec.title})
        content.answer = course_of(runs[0].series[quantity].label, points, source.timeline.axis)
        content.evidence = meaning(scalars[quantity])
    return content


def meaning(output: Output) -> str:
    if output.neutral is None:
        return _WORSE.get(output.worse or "", "")
    farther = f"Farther from {output.neutral:g} is worse." if output.worse == "farther" else ""
    return (
        farther
        or f"{_WORSE.get(output.worse or '', '')} With no bias it is {output.neutral:g}.".strip()
    )


def failures(source: PageData, spec: MeasureSpec) -> list[str]:
    shown = {run.id for run in source.runs}
    jobs = source.reader.jobs(source.study.id, ["failed"], ["added_measure"], 1000).items
    errors = (job.error for job in jobs if job.run in shown and job.measure == spec.name)
    causes = dict.fromkeys(error.message for error in errors if error)
    return [f"{sentence_case(spec.title)} failed at some checkpoints. {cause}" for cause in causes][
        :3
    ]


PAGE = StudyPage(
    slug="measures",
    label="Measures",
    question="How does any one measure change over training?",
    fill=_fill,
    source=MeasureData,
    beyond=lambda reader, _: [spec.name for spec in reader.measures()],
    controls=(Control("measure", "Measure", "search", 280),),
    cards=(
        Card(
            "curve",
            "Over training",
            "One of the measure's numbers at each checkpoint. A grey line marks the value that "
            "means no bias, if the measure declares one.",
            wide=True,
            controls=(Control("quantity", "Quantity", "search", 340),),
        ),
        Card(
            "items",
            "Values at the chosen checkpoint",
            "The measure's value for each word, item or layer, as the mean over the chosen seeds.",
            "table",
            height=640,
            controls=(Control("values", "Values", "search", 260),),
        ),
        Card("map", "Heat map", "The values of the table, in colour.", height=640),
    ),
)
