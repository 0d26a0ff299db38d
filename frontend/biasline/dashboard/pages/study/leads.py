"""What a page shows beside its charts, and no report does: computed findings, and buttons."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from dash import html

from biasline.analysis.claims.base import Answer, Claim, Topic
from biasline.analysis.claims.translation import translation_overview
from biasline.dashboard.components.axis_bar import axis_query
from biasline.dashboard.components.benchmarks import benchmark_button, removal_button
from biasline.dashboard.components.claims import answers_card, claims_card
from biasline.dashboard.components.elements import action, described, menu
from biasline.dashboard.components.forms import Field, form_button
from biasline.dashboard.components.links import link
from biasline.dashboard.pages.study.fine_tunes import causes_lead, examples_lead, layers_lead
from biasline.domain.studies.run import ACTIVE
from biasline.figures.answers import arms_differ
from biasline.figures.pages.base import Content, PageData
from biasline.figures.pages.measures import chosen_measure
from biasline.figures.pages.study.benchmarks import chosen_suite
from biasline.figures.pages.study.compare_arms import arm_lines, arm_results
from biasline.figures.pages.translation.data import TranslationData

SLOTS = ("lead", "aside", "claims")
"""Beside the page's controls, beside its main chart, and below its open cards."""
Leads = dict[str, Any]

_MOST_ARMS = 8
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


def _against_other_arms(source: PageData) -> list[Answer]:
    study = source.study
    arms = dict.fromkeys([study.arm.name, *(run.arm for run in study.runs)])
    if not (1 < len(arms) <= _MOST_ARMS and source.overview.answers):
        return []
    gap = study.arm.leading_gaps(source.axis)[0]
    members = [arm_results(source, study.on_arm(arm), gap) for arm in arms]
    headline, evidence = arms_differ(arm_lines(source, members, gap)[0], "The gap")
    question = "How do the arms differ?"
    return [Answer(topic="change", question=question, headline=headline, evidence=evidence)]


def _findings(source: PageData) -> Leads:
    overview = source.overview

    def path(page: str, **view: object) -> str:
        view |= {"seed": source.seed, "axis": source.study.added_axis}
        view["arm"] = source.study.chosen_arm
        query = urlencode({key: value for key, value in view.items() if value is not None})
        return f"/studies/{source.study.id}/{page}?{query}"

    def path_of(claim: Claim) -> str:
        across = "embedding_bias" if claim.topic in ("embedding", "reference", "sts") else None
        up = "sts_bias" if claim.topic == "sts" else None
        own = (
            source.study.arm.name
            if claim.topic == "change" and claim.step is not None and source.study.names_arm
            else None
        )
        return path(_PAGES[claim.topic], step=claim.step, x=across, y=up, other_arm=own)

    footnote = (
        "Computed by fixed rules. Brackets hold 95% intervals, over any seeds as well as words "
        "and prompts."
    )
    others = [*_against_other_arms(source), *overview.answers[1:]]  # the first is the page's own
    return {
        "aside": answers_card(source.study, others, path_of, lambda w: path("word", word=w)),
        "claims": claims_card(source.study, overview, footnote, path_of),
    }


def _unmeasured(source: PageData) -> Leads:
    study = source.study
    measured = any(run.series["mean_likelihood_bias"].points for run in source.results.runs)
    if study.status in ACTIVE or measured or not source.steps or study.imported:
        return {}
    route, body = f"POST /studies/{study.id}/axes", {"axis": source.axis.as_file()}
    look = "button small writes"
    return {"lead": form_button("Measure WEAT and likelihood", route, body=body, look=look)}


def _download(source: PageData) -> Leads:
    study = source.study
    if not any(checkpoint.has_weights for checkpoint in source.results.runs[0].checkpoints):
        return {}

    def onward(label: str, about: str, page: str, card: str) -> Any:
        return link(
            described(label, about), f"/studies/{study.id}/{page}{axis_query(study)}#{card}"
        )

    download = described("Download a debiased checkpoint…", "With one of the erasers applied.")
    items = [action(download, "debias", className="writes")]
    if source.has_predictions:
        items.append(onward("Erase at a layer", "In place of the embedding.", "layers", "erasure"))
    if study.catalogue.of_origin("erased"):
        about = "What they do to each score."
        items.append(onward("The erasers on the benchmarks", about, "benchmarks", "erasers"))
    return {"lead": menu("More", items)}


def _translation_findings(source: PageData) -> Leads:
    setup = source.study.translation
    if not (isinstance(source, TranslationData) and setup and source.language):
        return {}
    overview = translation_overview([side.arm for side in source.sides], [source.language], setup)
    footnote = (
        "At the end of training, unless a step is named. Brackets: 95% over sentences and seeds."
    )
    return {"claims": claims_card(source.study, overview, footnote)}


def _benchmarks(source: PageData) -> Leads:
    study, aside, buttons = source.study, None, []
    if not (study.imported or study.is_reported):
        buttons.append(benchmark_button(study))
    if chosen := chosen_suite(source):
        key, suite = chosen
        summary = suite.spec.benchmark
        if texts := [*filter(None, [suite.weaknesses]), *(summary.notes if summary else ())]:
            title = "Known weaknesses" if suite.weaknesses else "Notes on its file"
            aside = html.Div(
                html.Div([html.H3(title), *map(html.P, texts)]), className="card answers"
            )
        if summary and not study.imported:
            buttons.append(removal_button(study, key, suite.title))
    return {"lead": buttons, "aside": aside}


def _measures(source: PageData) -> Leads:
    spec, quantity = chosen_measure(source)
    name = quantity if spec.origin == "reported" else spec.name
    buttons = [_plugins(source)]
    if name and spec.name in source.study.catalogue.added and not source.study.imported:
        buttons.append(removal_button(source.study, name, name))
    return {"lead": buttons}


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


_LEADS: dict[str, Callable[[PageData], Leads]] = {
    "": _findings,
    "lenses": _unmeasured,
    "debiasing": _download,
    "benchmarks": _benchmarks,
    "measures": _measures,
    "translation": _translation_findings,
}
_OF_CONTENT = {"layers": layers_lead, "examples": examples_lead, "word": causes_lead}


def leads_of(page: str, source: PageData, content: Content) -> Leads:
    """`source` has been loaded by its page."""
    if page in _OF_CONTENT:
        return {"lead": _OF_CONTENT[page](content)}
    return _LEADS[page](source) if page in _LEADS else {}
