"""The list of a study's pages, by the reader's questions."""

from typing import Any

from dash import html

from biasline.dashboard.components.axis_bar import axis_query
from biasline.dashboard.components.links import link
from biasline.domain.studies.study import Study
from biasline.figures.pages.registry import pages_of, terms

_SECTIONS = {
    "What happened": ("", "translation", "attention", "occupations", "word"),
    "Where and why": ("layers", "examples", "unit", "corpus"),
    "More evidence": ("lenses", "benchmarks", "measures"),
    "What next": ("debiasing", "compare", "review"),
}


def study_nav(study: Study, current: str) -> Any:
    """A page that does not apply is not listed, but its address opens it, and it says why."""
    words, pages = terms(study), pages_of(study).values()
    listed = [page for page in pages if page.applies(study) or page.slug == current]
    labels = {page.slug: (words(page.label), words(page.question)) for page in listed}
    labels["review"] = ("Review", "What does the team conclude?")

    def tab(slug: str) -> Any:
        label, question = labels[slug]
        attributes: Any = {"aria-current": "page" if slug == current else "false"}
        href = f"/studies/{study.id}/{slug}".rstrip("/") + axis_query(study)
        return link(label, href=href, className="page-tab", title=question, **attributes)

    items = []
    for heading, slugs in _SECTIONS.items():
        tabs = [tab(slug) for slug in slugs if slug in labels]
        items += [html.Span(heading, className="nav-heading")] * (len(labels) > 5 and bool(tabs))
        items += tabs
    named: Any = {"aria-label": "Pages of the study"}
    return html.Nav(html.Div(items), className="study-nav", **named)
