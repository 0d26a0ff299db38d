"""What the head of a translation study says: its facts, its cautions and its progress."""

from typing import Any

from dash import html

from biasline.analysis.translation import warnings_of
from biasline.dashboard.components.elements import action
from biasline.dashboard.translation_source import TranslationSource
from biasline.domain.resources import Study
from biasline.domain.translation.challenges import WINOMT
from biasline.domain.translation.languages import LANGUAGES
from biasline.domain.translation.setups import TranslationSetup
from biasline.domain.wording import listing, plural


def translation_facts(study: Study, setup: TranslationSetup) -> list[str]:
    about = setup.challenge
    name = "WinoMT" if about.name == WINOMT else f"the set “{about.name}”"
    return [plural(len(study.arms), "system"), f"gender scored on {name} ({about.rows:,} rows)"]


def generated_marks(study: Study) -> list[str]:
    """For badges and for the source line of a download."""
    settings = (run.system.settings for run in study.runs if run.system)
    marks = ["generated sentences mixed in"] * any(own and own.occupations for own in settings)
    is_generated = bool(study.translation and study.translation.challenge.generated)
    return marks + ["generated challenge set"] * is_generated


def translation_notes(source: TranslationSource, setup: TranslationSetup) -> list[str]:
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


def progress_text(study: Study) -> str:
    runs = study.runs
    done = sum(run.status == "finished" for run in runs)
    return f"Finished: {done} of {plural(len(runs), 'run')}. The charts update by themselves."


def sentence_panels() -> list[Any]:
    """`assets/sentences.js` fills them, at the chosen checkpoint."""
    ask = action("Sweep a fixed τ at this checkpoint", "sweep", className="button writes")
    return [
        html.Div(ask, id="sweep-offer", className="wide", hidden=True),
        html.Section(
            [html.H3("Translate a sentence"), html.Div(id="inquiry")], className="card wide"
        ),
        html.Section(
            [html.H3("Sentences of the challenge set"), html.Div(id="sentences")],
            className="card wide",
        ),
    ]
