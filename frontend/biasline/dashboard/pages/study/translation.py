"""Translation: does attention temperature help?"""

from biasline.analysis.translation import baseline_of
from biasline.analysis.translation_findings import ENOUGH_COVERAGE, translation_overview
from biasline.client import Client
from biasline.dashboard.components.claims import claims_card
from biasline.dashboard.components.translation_header import sentence_panels, translation_notes
from biasline.dashboard.pages.study import translation_attention
from biasline.dashboard.pages.study.translation_bases import add_bases
from biasline.dashboard.pages.study.translation_cards import CARDS, CONTROLS
from biasline.dashboard.study_page import Choice, Content, Source, StudyPage
from biasline.dashboard.translation_source import NO_ARM, TranslationSource, last_step
from biasline.dashboard.view import View
from biasline.domain.errors import ConflictError
from biasline.domain.resources import Study
from biasline.domain.translation.languages import LANGUAGES, arrow
from biasline.domain.translation.measures import (
    GENDER_FIELDS,
    HEADLINE,
    TEMPERATURE_SWEEP,
    TRANSLATION_MEASURES,
    bleu_of,
)
from biasline.domain.translation.setups import TranslationSetup
from biasline.domain.wording import listing
from biasline.figures.chart import Chart, Json, not_applicable
from biasline.figures.palette import BLUE
from biasline.figures.translation.bleu import bleu_chart
from biasline.figures.translation.occupations import occupation_chart
from biasline.figures.translation.scores import difference_table, score_chart, systems_table
from biasline.figures.translation.sides import Side
from biasline.figures.translation.sweep import sweep_chart

_AXES = {
    "accuracy": "Sentences with the right gender (%)",
    "delta_g": "← favours women · favours men →",
    "delta_s": "← against · with the stereotype →",
    "coverage": "Person found by the lexicon (%)",
}


def _fill(source: Source) -> Content:
    if not isinstance(source, TranslationSource) or not (setup := source.study.translation):
        raise ConflictError("This is not a translation study.")
    source.load_arms()
    steps, language, names = source.steps, source.language, {n: n for n in source.systems}
    charts = {
        "bleu": bleu_chart(source.sides, steps),
        "differences": difference_table(source.sides, steps),
    }
    choices = {
        "baseline": Choice({NO_ARM: "None"} | names, source.baseline or NO_ARM),
        "variant": Choice(names, source.variant),
        "lang": Choice({key: LANGUAGES[key] for key in source.languages}, language),
    }
    content = Content(charts, choices, translation_notes(source, setup))
    content.extra = _for_the_browser(source)
    if language is None:
        known = all(source.systems[name].directions for name in source.shown)
        reason = "gender is scored on translations from English, which this does not make"
        blank = not_applicable([reason] * known)
        charts |= {card.key: Chart(empty=blank) for card in CARDS if card.key not in charts}
        add_bases(source, content)
        return content
    charts |= _gender_charts(source, setup, language)
    translation_attention.fill(source, content)
    add_bases(source, content)
    overview = translation_overview([side.arm for side in source.sides], [language], setup)
    footnote = "At the end of training, unless a step is named. Brackets: 95% over sentences."
    content.lead = claims_card(source.study, overview, footnote)
    return content


def _gender_charts(
    source: TranslationSource, setup: TranslationSetup, language: str
) -> dict[str, Chart]:
    shown, steps, timeline, name = source.sides, source.steps, source.timeline, f"winomt_{language}"
    where = f"in {LANGUAGES[language]}"
    charts = {"bleu-curve": score_chart(shown, bleu_of(f"en-{language}"), "BLEU", timeline)}
    charts["bleu-curve"].title = f"BLEU {arrow(f'en-{language}')} over training"
    charts["bleu-curve"].omitted = timeline.axis.lone is not None
    for field in (*HEADLINE, "coverage"):
        floor, own = setup.floor.get(field), f"{name}_{field}"
        chart = charts[field] = score_chart(shown, own, _AXES[field], timeline, floor)
        chart.title = f"{GENDER_FIELDS[field]} {where}"
        if field != "coverage" and (thin := _thin_until(source, name)):
            chart.base.note += f" {thin}"
    about = source.study.provenance
    recorded = f" Recorded on {about.get('hardware')}." if "command" in about else ""
    note = f"Each row is the mean of its seeds, with 95% intervals over sentences.{recorded}"
    charts["systems"] = systems_table(source.arms, language, setup.floor, note)
    charts["systems"].title = f"All systems {where}, at their last checkpoint"
    charts["occupations"] = occupation_chart(shown, source.side_results, f"{name}_by_entity", steps)
    charts["occupations"].title = f"Errors by occupation {where}"
    charts["sweep"] = _sweep(source, language)
    charts["sweep"].title = f"A fixed τ over the encoder's attention, {where}"
    if all(side.arm.system.kind == "file" for side in shown):
        charts["sweep"].omitted = not charts["sweep"].layout
    return charts


def _thin_until(source: TranslationSource, name: str) -> str:
    """Early scores are those of nonsense, in which the scorer still finds articles."""
    thin = [
        point
        for side in source.sides
        if side.fixed_step is None and side.arm.system.settings
        for point in side.arm.curves.get(f"{name}_coverage", [])
        if (point.value or 0) < ENOUGH_COVERAGE
    ]
    if not thin:
        return ""
    last = source.timeline.axis.name(max(thin, key=lambda point: point.step))
    return f"Up to {last} coverage is under {ENOUGH_COVERAGE}%, and this says little."


def _sweep(source: TranslationSource, language: str) -> Chart:
    """A pretrained model's sweep is shown whichever two arms are chosen."""
    key = f"{TEMPERATURE_SWEEP}_{language}_tau"
    others = [
        a for a in source.arms if a.name not in source.shown and a.system.kind == "pretrained"
    ]
    beside = [Side(arm, BLUE, last_step(arm)) for arm in others if key in arm.curves][:1]
    elsewhere = [
        f"{arm.name} in {LANGUAGES[other]}"
        for arm in source.arms
        for other in arm.system.gendered
        if f"{TEMPERATURE_SWEEP}_{other}_tau" in arm.curves
    ]
    empty = "No fixed τ has been swept at this checkpoint."
    empty += f" There are sweeps of {listing(elsewhere, 6)}." * bool(elsewhere)
    return sweep_chart([*source.sides, *beside], language, source.steps, empty)


def _for_the_browser(source: TranslationSource) -> Json:
    """What `assets/sentences.js` needs to ask for the chosen checkpoint's sentences."""

    def about(side: Side) -> Json:
        system, run = side.arm.system, source.runs_of(side.name)[0]
        sweep = side.arm.curves.get(f"{TEMPERATURE_SWEEP}_{source.language}_tau", [])
        whole = [point for point in sweep if len(point.values) == len(side.arm.seeds)]
        return {
            "name": run.label if len(source.study.choose_runs(arm=side.name)) > 1 else side.name,
            "directions": system.directions,
            "swept": [step for step in source.steps if side.among(whole, step)],
            "moves": side.fixed_step is None and system.settings is not None,
            "checkpoints": {step: source.checkpoint(side, step) for step in source.steps},
        }

    baselines = {name: baseline_of(name, source.systems) for name in source.systems}
    sides = [about(side) for side in source.sides]
    return {"language": source.language, "sides": sides, "baselines": baselines}


def request_sweeps(client: Client, study: Study, view: View, step: int) -> None:
    """Of the shown arms' checkpoints, in each chosen seed. A file has none to sweep."""
    source, jobs = TranslationSource(client, study, view), []
    source.load_arms()
    refusal = None
    for side in source.sides:
        for run in source.side_results[side.name]:
            for checkpoint in side.among(run.checkpoints, step):
                try:
                    jobs += client.sweep(checkpoint.id)
                except ConflictError as error:
                    refusal = error
    if refusal and not jobs:
        raise refusal


PAGE = StudyPage(
    slug="translation",
    label="Translation",
    question="{translation_question}",
    fill=_fill,
    cards=CARDS,
    controls=CONTROLS,
    measures=[measure.name for measure in TRANSLATION_MEASURES],
    source=TranslationSource,
    below=sentence_panels,
)
