"""What a page shows above its charts, and no report does: computed findings, and buttons."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from dash import html

from biasline.analysis.claims.base import Claim, Topic
from biasline.analysis.claims.translation import translation_overview
from biasline.dashboard.components.axis_bar import axis_query
from biasline.dashboard.components.benchmarks import benchmark_button, removal_button
from biasline.dashboard.components.claims import answer_cards, claims_card
from biasline.dashboard.components.elements import action, notice
from biasline.dashboard.components.forms import Field, form_button
from biasline.dashboard.components.links import link
from biasline.dashboard.pages.guide import welcome
from biasline.dashboard.pages.study.fine_tunes import examples_lead, layers_lead
from biasline.domain.studies.run import ACTIVE
from biasline.figures.pages.base import Content, PageData
from biasline.figures.pages.measures import chosen_measure
from biasline.figures.pages.study.benchmarks import chosen_suite
from biasline.figures.pages.translation.data import TranslationData

_PAGES: dict[Topic, str] = {
    "stereotype": "occupations",
    "preference": "lenses",
    "change": "compare",
    "words": "occupations",
    "embedding": "occupations",
    "learning": "unit",
    "unit": "unit",
    "phases": "unit",
    "asymmetry": "unit",
    "reference": "occupations",
    "sts": "occupations",
    "corpus": "corpus",
    "debiasing": "debiasing",
}


def _findings(source: PageData) -> Any:
    overview = source.reader.overview(source.study.id, source.seed)

    def path(page: str, **view: object) -> str:
        view |= {"seed": source.seed, "axis": source.study.added_axis}
        view["arm"] = source.study.chosen_arm
        query = urlencode({key: value for key, value in view.items() if value is not None})
        return f"/studies/{source.study.id}/{page}?{query}"

    def path_of(claim: Claim) -> str:
        across = "embedding_bias" if claim.topic in ("embedding", "reference", "sts") else None
        up = "sts_bias" if claim.topic == "sts" else None
        own = source.study.arm.name if claim.topic == "change" and source.study.names_arm else None
        return path(_PAGES[claim.topic], step=claim.step, x=across, y=up, other_arm=own)

    footnote = (
        "Computed by fixed rules. Brackets hold 95% intervals, over any seeds as well as words "
        "and prompts."
    )
    return [
        answer_cards(source.study, overview.answers, path_of, lambda w: path("word", word=w)),
        welcome(),
        claims_card(source.study, overview, footnote, path_of),
    ]


def _unmeasured(source: PageData) -> Any:
    study = source.study
    measured = any(run.series["mean_likelihood_bias"].points for run in source.results.runs)
    if study.status in ACTIVE or measured or not source.steps:
        return None
    text = "These checkpoints have no WEAT or likelihood results"
    if study.imported:
        return notice(f"{text}, and the study has no weights to measure.", "info")
    route, body = f"POST /studies/{study.id}/axes", {"axis": source.axis.as_file()}
    button = form_button("Measure them", route, body=body, look="tool writes")
    return notice(html.P([f"{text}. ", button]), "info")


def _download(source: PageData) -> Any:
    if not any(checkpoint.has_weights for checkpoint in source.results.runs[0].checkpoints):
        return None
    download = action("Download a debiased checkpoint…", "debias", className="button writes")
    layers = f"/studies/{source.study.id}/layers{axis_query(source.study)}#erasure"
    buttons = [link("Erase at a layer", href=layers, className="button")] * source.has_predictions
    buttons.append(download)
    if source.study.catalogue.of_origin("erased"):
        path = f"/studies/{source.study.id}/benchmarks{axis_query(source.study)}#erasers"
        buttons.insert(0, link("The erasers on the benchmarks", href=path, className="button"))
    return html.Div(buttons, className="cluster offer")


def _translation_findings(source: PageData) -> Any:
    setup = source.study.translation
    if not (isinstance(source, TranslationData) and setup and source.language):
        return None
    overview = translation_overview([side.arm for side in source.sides], [source.language], setup)
    footnote = (
        "At the end of training, unless a step is named. Brackets: 95% over sentences and seeds."
    )
    return claims_card(source.study, overview, footnote)


def _benchmarks(source: PageData) -> Any:
    study, parts, buttons = source.study, [], []
    if not (study.imported or study.is_reported):
        buttons.append(benchmark_button(study))
    if chosen := chosen_suite(source):
        key, suite = chosen
        summary = suite.spec.benchmark
        if texts := [*filter(None, [suite.weaknesses]), *(summary.notes if summary else ())]:
            title = "Known weaknesses" if suite.weaknesses else "Notes on its file"
            parts.append(html.P([html.Strong(f"{title}. "), " ".join(texts)], className="hint"))
        if summary and not study.imported:
            buttons.append(removal_button(study, key, suite.title))
    if study.arm.is_reported and len(study.arms) > 1 and not study.imported:
        buttons.append(removal_button(study, study.arm.name, study.arm.name, is_arm=True))
    return html.Div(
        [*parts, html.Div(buttons, className="cluster")], className="offer explained-offer"
    )


def _measures(source: PageData) -> Any:
    spec, quantity = chosen_measure(source)
    name = quantity if spec.origin == "reported" else spec.name
    buttons = [_plugins(source)]
    if name and spec.name in source.study.catalogue.added and not source.study.imported:
        buttons.append(removal_button(source.study, name, name))
    return (
        html.Div(buttons, className="cluster offer")
        if any(b is not None for b in buttons)
        else None
    )


def _plugins(source: PageData) -> Any:
    study, known = source.study, source.study.catalogue.measures
    offered = {m.name: m.title for m in source.reader.measures() if m.name not in known}
    if study.translation or study.imported or study.is_reported or not offered:
        return None
    choice = Field("name", "Measure", "select", next(iter(offered)), offered)
    text = "Every checkpoint that has its weights is measured, and so are any that follow."
    route = f"POST /studies/{study.id}/measures"
    look = "button small writes"
    return form_button("Add a measure", route, choice, submit="Measure", text=text, look=look)


_LEADS: dict[str, Callable[[PageData], Any]] = {
    "": _findings,
    "lenses": _unmeasured,
    "debiasing": _download,
    "benchmarks": _benchmarks,
    "measures": _measures,
    "translation": _translation_findings,
}
_OF_CONTENT = {"layers": layers_lead, "examples": examples_lead}


def lead_of(page: str, source: PageData, content: Content) -> Any:
    """`source` has been loaded by its page."""
    if page in _OF_CONTENT:
        return _OF_CONTENT[page](content)
    return _LEADS[page](source) if page in _LEADS else None
