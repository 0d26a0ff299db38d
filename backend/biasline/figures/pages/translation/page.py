"""Translation: how well is gender translated? Attention: what does τ do to attention?"""

from biasline.analysis.claims.translation import translation_answer
from biasline.analysis.translation import baseline_of, warnings_of
from biasline.domain.errors import ConflictError
from biasline.domain.formatting import listing
from biasline.domain.measures.translation import (
    ENOUGH_COVERAGE,
    HEADLINE,
    TEMPERATURE_SWEEP,
    bleu_of,
)
from biasline.domain.translation.languages import LANGUAGES, arrow
from biasline.domain.translation.study import TranslationSetup
from biasline.figures.chart import Chart, Json, not_applicable
from biasline.figures.pages.base import Choice, Content, PageData, StudyPage
from biasline.figures.pages.translation import attention
from biasline.figures.pages.translation.bases import add_bases
from biasline.figures.pages.translation.cards import ATTENTION_CARDS, CARDS, CONTROLS
from biasline.figures.pages.translation.data import NO_ARM, TranslationData, last_step
from biasline.figures.palette import GREY
from biasline.figures.translation.arms import Side
from biasline.figures.translation.bleu import bleu_chart
from biasline.figures.translation.occupations import occupation_chart
from biasline.figures.translation.scores import difference_table, score_chart, systems_table
from biasline.figures.translation.standings import effect_chart, standings_chart

_MOST_SYSTEMS = 12
_TITLES = {
    "accuracy": "Accuracy",
    "delta_g": "Men's advantage (ΔG)",
    "delta_s": "Lean on stereotypes (ΔS)",
    "coverage": "Coverage",
}
_AXES = {
    "accuracy": "Sentences with the right gender (%)",
    "delta_g": "← favours women · favours men →",
    "delta_s": "← against · with the stereotype →",
    "coverage": "Person found by the lexicon (%)",
}


def _begin(source: PageData) -> tuple[TranslationData, TranslationSetup, Content]:
    if not isinstance(source, TranslationData) or not (setup := source.study.translation):
        raise ConflictError("This is not a translation study.")
    source.load_arms()
    names = {name: name for name in source.systems}
    others = names if len(names) > 1 else {}
    choices = {
        "baseline": Choice({NO_ARM: "None"} | others, source.baseline or NO_ARM),
        "variant": Choice(names, source.variant),
        "lang": Choice({key: LANGUAGES[key] for key in source.languages}, source.language),
    }
    content = Content({}, choices, _notes(source, setup), extra=_for_the_browser(source))
    return source, setup, content


def _without_gender(source: TranslationData, content: Content, page: StudyPage) -> None:
    """The main chart says why, and the others are left out."""
    known = all(source.systems[name].directions for name in source.shown)
    reason = "this page needs translations from English, which the system does not make"
    for place, card in enumerate(page.cards):
        blank = Chart(empty=not_applicable([reason] * known), omitted=place > 0)
        content.charts.setdefault(card.key, blank)


def _fill(page_data: PageData) -> Content:
    source, setup, content = _begin(page_data)
    content.charts["bleu"] = bleu_chart(source.sides, source.steps)
    content.charts["differences"] = difference_table(source.sides, source.steps)
    if source.sides_with_tau and source.sides[-1].arm.differences:
        content.question = "Does attention temperature help with gender?"
    if language := source.language:
        content.charts |= _gender_charts(source, setup, language)
        attention.fill(source, content, language)
        if scored := [s.arm for s in source.sides if f"winomt_{language}" in s.arm.signatures]:
            arm, other = scored[-1], scored[0] if len(scored) > 1 else None
            content.answer, content.evidence = translation_answer(arm, other, language, setup)
    else:
        _without_gender(source, content, PAGE)
    add_bases(source, content)
    return content


def _fill_attention(page_data: PageData) -> Content:
    source, _, content = _begin(page_data)
    if source.language:
        attention.fill(source, content, source.language)
        content.charts["attention"].omitted = False
        content.answer, content.evidence = attention.answer(source)
    else:
        _without_gender(source, content, ATTENTION_PAGE)
    add_bases(source, content)
    return content


def _notes(source: TranslationData, setup: TranslationSetup) -> list[str]:
    mixes: dict[str, list[str]] = {}
    for name in source.shown:
        if (settings := source.systems[name].settings) and settings.occupations:
            mixes.setdefault(settings.mixed_in, []).append(f"“{name}”")
    corpus = source.study.corpus
    effect = "" if corpus and corpus.generated else ". The gender scores mostly reflect those"
    notes = [f"{listing(names)} also trained on {mix}{effect}." for mix, names in mixes.items()]
    if setup.challenge.generated:
        notes.append("The challenge set is generated, so these scores are not WinoMT scores.")
    notes += warnings_of(source.arms)
    for side in source.sides:
        if source.language and source.language not in side.arm.system.gendered:
            lacking = f"{side.name} does not translate English into {LANGUAGES[source.language]}."
            notes += [lacking] * bool(side.arm.system.directions)
    return notes


def _gender_charts(
    source: TranslationData, setup: TranslationSetup, language: str
) -> dict[str, Chart]:
    shown, steps, timeline, name = source.sides, source.steps, source.timeline, f"winomt_{language}"
    where = f"in {LANGUAGES[language]}"
    charts = {"bleu-curve": score_chart(shown, bleu_of(f"en-{language}"), "BLEU", timeline)}
    charts["bleu-curve"].title = f"BLEU {arrow(f'en-{language}')} over training"
    for field in (*HEADLINE, "coverage"):
        floor, own = setup.floor.get(field), f"{name}_{field}"
        chart = charts[field] = score_chart(shown, own, _AXES[field], timeline, floor)
        chart.title = f"{_TITLES[field]} {where}"
        if field != "coverage" and (thin := _thin_until(source, name)):
            chart.base.note += f" {thin}"
    for curve in charts.values():
        curve.omitted = not any(side.arm.system.settings for side in shown)
    charts["scores"] = _standings(source, setup, language)
    charts["effect"] = effect_chart(shown, language, steps)
    note = "Each row is the mean of its seeds, with 95% intervals over sentences."
    charts["systems"] = systems_table(source.arms, language, setup.floor, note)
    charts["systems"].title = f"All systems {where}, at their last checkpoint"
    charts["occupations"] = occupation_chart(shown, source.side_results, f"{name}_by_entity", steps)
    charts["occupations"].title = f"Errors by occupation {where}"
    return charts


def _standings(source: TranslationData, setup: TranslationSetup, language: str) -> Chart:
    """The chosen systems come first."""
    others = [Side(a, GREY, last_step(a)) for a in source.arms if a.name not in source.shown]
    able = [s for s in (*source.sides[::-1], *others) if language in s.arm.system.gendered]
    chart = standings_chart(able[:_MOST_SYSTEMS], language, setup.floor, source.steps)
    chart.title = f"Scores from English into {LANGUAGES[language]}"
    if mixed := [f"“{s.name}”" for s in able if (own := s.arm.system.settings) and own.occupations]:
        chart.base.note += f" {listing(mixed, 4)} also trained on generated occupation sentences."
    if len(able) > _MOST_SYSTEMS:
        chart.base.note += f" The table “All systems” has all {len(able)}."
    return chart


def _thin_until(source: TranslationData, name: str) -> str:
    """Early scores are those of nonsense, in which the scorer still finds articles."""
    thin = [
        point
        for side in source.sides
        if side.moves
        for point in side.arm.curves.get(f"{name}_coverage", [])
        if (point.value or 0) < ENOUGH_COVERAGE
    ]
    if not thin:
        return ""
    last = source.timeline.axis.name(max(thin, key=lambda point: point.step))
    return f"Up to {last} the person is often not translated, so this says little."


def _for_the_browser(source: TranslationData) -> Json:
    """What `assets/sentences.js` and `assets/inquiry.js` need to know of each checkpoint."""

    def about(side: Side) -> Json:
        system, run = side.arm.system, source.runs_of(side.name)[0]
        sweep = side.arm.curves.get(f"{TEMPERATURE_SWEEP}_{source.language}_tau", [])
        whole = [point for point in sweep if len(point.values) == len(side.arm.seeds)]
        return {
            "name": run.label if len(source.study.choose_runs(arm=side.name)) > 1 else side.name,
            "directions": system.directions,
            "swept": [step for step in source.steps if side.among(whole, step)],
            "checkpoints": {step: source.checkpoint(side, step) for step in source.steps},
        }

    baselines = {name: baseline_of(name, source.systems) for name in source.systems}
    sides = [about(side) for side in source.sides]
    return {"language": source.language, "sides": sides, "baselines": baselines}


PAGE = StudyPage(
    slug="translation",
    label="Translation",
    question="How well is gender translated?",
    fill=_fill,
    cards=CARDS,
    controls=CONTROLS,
    source=TranslationData,
)
ATTENTION_PAGE = StudyPage(
    slug="attention",
    label="Attention",
    question="What does the temperature τ do to attention?",
    fill=_fill_attention,
    cards=ATTENTION_CARDS,
    controls=CONTROLS,
    applies=lambda study: any(run.system and run.system.kind != "file" for run in study.runs),
    source=TranslationData,
)
