"""Translation: does attention temperature help?"""

from biasline.analysis.claims.translation import ENOUGH_COVERAGE
from biasline.analysis.translation import baseline_of, warnings_of
from biasline.domain.errors import ConflictError
from biasline.domain.formatting import listing
from biasline.domain.measures.catalogue import TRANSLATION_MEASURES
from biasline.domain.measures.translation import GENDER_FIELDS, HEADLINE, TEMPERATURE_SWEEP, bleu_of
from biasline.domain.translation.languages import LANGUAGES, arrow
from biasline.domain.translation.study import TranslationSetup
from biasline.figures.chart import Chart, Json, not_applicable
from biasline.figures.pages.base import Choice, Content, PageData, StudyPage
from biasline.figures.pages.translation import attention
from biasline.figures.pages.translation.bases import add_bases
from biasline.figures.pages.translation.cards import CARDS, CONTROLS
from biasline.figures.pages.translation.data import NO_ARM, TranslationData, last_step
from biasline.figures.palette import BLUE
from biasline.figures.translation.arms import Side
from biasline.figures.translation.bleu import bleu_chart
from biasline.figures.translation.occupations import occupation_chart
from biasline.figures.translation.scores import difference_table, score_chart, systems_table
from biasline.figures.translation.sweep import sweep_chart

_AXES = {
    "accuracy": "Sentences with the right gender (%)",
    "delta_g": "← favours women · favours men →",
    "delta_s": "← against · with the stereotype →",
    "coverage": "Person found by the lexicon (%)",
}


def _fill(source: PageData) -> Content:
    if not isinstance(source, TranslationData) or not (setup := source.study.translation):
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
    content = Content(charts, choices, _notes(source, setup))
    content.extra = _for_the_browser(source)
    if language is None:
        known = all(source.systems[name].directions for name in source.shown)
        reason = "gender is scored on translations from English, which this does not make"
        blank = not_applicable([reason] * known)
        charts |= {card.key: Chart(empty=blank) for card in CARDS if card.key not in charts}
        add_bases(source, content)
        return content
    charts |= _gender_charts(source, setup, language)
    attention.fill(source, content)
    add_bases(source, content)
    return content


def _notes(source: TranslationData, setup: TranslationSetup) -> list[str]:
    mixes: dict[tuple[int, float], list[str]] = {}
    for name in source.shown:
        if (settings := source.systems[name].settings) and settings.occupations:
            mixes.setdefault((settings.occupations, settings.skew), []).append(f"“{name}”")
    corpus = source.study.corpus
    effect = "" if corpus and corpus.generated else "; the gender scores mostly reflect those"
    notes = [
        f"{listing(names)} also trained on {count:,} generated occupation sentences a language, "
        f"in which {50 * (1 + skew):.0f}% of people have their occupation's stereotypical gender"
        f"{effect}."
        for (count, skew), names in mixes.items()
    ]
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


def _thin_until(source: TranslationData, name: str) -> str:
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


def _sweep(source: TranslationData, language: str) -> Chart:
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


def _for_the_browser(source: TranslationData) -> Json:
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


PAGE = StudyPage(
    slug="translation",
    label="Translation",
    question="{translation_question}",
    fill=_fill,
    cards=CARDS,
    controls=CONTROLS,
    measures=[*TRANSLATION_MEASURES],
    source=TranslationData,
)
