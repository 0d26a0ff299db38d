"""Which pages a study has, and the study's own words for their texts."""

from collections.abc import Callable

from biasline.domain.formatting import as_pseudo, reference_noun, sentence_case, target_noun
from biasline.domain.reported.values import HARNESS, LOGGED
from biasline.domain.studies.study import Study
from biasline.figures.pages import measures
from biasline.figures.pages.base import StudyPage
from biasline.figures.pages.study import (
    agreement,
    benchmarks,
    compare,
    corpus,
    debiasing,
    examples,
    layers,
    overview,
    probes,
    targets,
    word,
)
from biasline.figures.pages.translation import page as translation

PAGES = {
    module.PAGE.slug: module.PAGE
    for module in (
        *(overview, probes, targets, word, layers, corpus, agreement, debiasing),
        *(benchmarks, measures, compare),
    )
}
FINE_TUNE_PAGES = {
    page.slug: page
    for each in PAGES.values()
    for page in (each, *[examples.PAGE] * (each is layers.PAGE))
}
TRANSLATION_PAGES = {
    page.slug: page for page in (translation.PAGE, translation.ATTENTION_PAGE, measures.PAGE)
}


def pages_of(study: Study) -> dict[str, StudyPage]:
    if study.is_reported:
        added = {spec.name for spec in study.measures}
        has = {"benchmarks": HARNESS in added, "measures": LOGGED in added, "compare": True}
        return {slug: PAGES[slug] for slug, applies in has.items() if applies}
    if study.translation:
        return TRANSLATION_PAGES
    return FINE_TUNE_PAGES if any(run.family == "causal" for run in study.runs) else PAGES


def terms(study: Study) -> Callable[[str], str]:
    own = {"axis": study.axis.name, "target": target_noun(study.axis)}
    own["reference"] = reference_noun(study.axis)
    own |= {key.capitalize(): sentence_case(value) for key, value in own.items()}
    named: Callable[[str], str] = as_pseudo if study.arm.family == "masked" else str
    return lambda text: named(text).format_map(own)
