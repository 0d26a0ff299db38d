"""What the head of a translation study says: its facts, its cautions and its progress."""

from typing import Any

from dash import html

from biasline.dashboard.components.elements import action
from biasline.dashboard.components.sentences import inquiry_form, sentence_browser
from biasline.domain.formatting import plural
from biasline.domain.studies.study import Study
from biasline.domain.translation.challenges import WINOMT
from biasline.domain.translation.study import TranslationSetup


def translation_facts(study: Study, setup: TranslationSetup) -> list[str]:
    about = setup.challenge
    name = "WinoMT" if about.name == WINOMT else f"the set “{about.name}”"
    return [plural(len(study.arms), "system"), f"gender scored on {name} ({about.rows:,} rows)"]


def progress_text(study: Study) -> str:
    runs = study.runs
    done = sum(run.status == "finished" for run in runs)
    return f"Finished: {done} of {plural(len(runs), 'run')}. The charts update by themselves."


def sentence_panels() -> list[Any]:
    """`assets/inquiry.js` and `assets/sentences.js` show those that apply to the page."""
    sweep = action("Sweep a fixed τ at this checkpoint", "sweep", className="button writes")
    offer = html.Div(sweep, id="sweep-offer", hidden=True)
    return [offer, sentence_browser(), inquiry_form()]
