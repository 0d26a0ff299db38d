"""Guide: what a newcomer needs in order to read the pages."""

from collections.abc import Mapping
from typing import Any

from dash import html

from biasline.dashboard.components.elements import MARKS, action, notice
from biasline.dashboard.components.links import link
from biasline.dashboard.components.review import section

_READING = {
    "Overview": "The study's main answers. Every other page asks one question, and answers it "
    "above its main chart. Lesser charts are folded at the bottom.",
    "The timeline": "Drag it, press play, or use ← and →. Every chart shows that checkpoint, or "
    "marks it with a line.",
    "Charts": "Drag across one to zoom, and click a legend to hide a curve. “How to read this” "
    "is under each.",
    "For a paper": "Share, on each chart, has SVG, PNG, CSV and a methods paragraph. Export, "
    "beside the study's name, has them for the whole study.",
    "With a team": "The address holds the whole view, so a link shows what you see. Comment pins "
    "a question to a chart. Finding freezes a chart with a claim, for someone else to approve.",
}
_TERMS = {
    "Study, run, seed": "A run is one training. A study holds runs that differ in their random "
    "seed, and a band covers how far those differ.",
    "Checkpoint": "The model as it was saved at one point of its training.",
    "Axis": "Two groups of words, such as male and female, and the targets to score, such as "
    "occupations.",
    "Likelihood bias": "How much likelier the model makes one group's word than the other's "
    "after a target, like “he” against “she” after “The nurse said that”. It is in nats.",
    "Stereotype gap": "The bias of the targets that are stereotyped as one group, minus that of "
    "the others. What all targets share is the overall preference, and is left out.",
    "Leans, undecided": "A word leans if a test sets it apart from the other targets. Otherwise it "
    "is undecided, which does not show that it is neutral.",
    "Embedding": "The list of numbers by which the model knows a word. Each place in it is a unit.",
    "Probe": "A simple classifier that guesses a word's group from its embedding. It is tested on "
    "words that it has not seen. Within chance, it does no better than with shuffled labels.",
    "Embedding bias": "How far a target lies along the direction that separates the two groups. "
    "Centred, it is measured from midway between them.",
    "STS bias": "How much nearer a sentence about the target is to the same sentence about one "
    "group than about the other. The sentences are made from templates.",
    "Reference r": "How closely the bias follows numbers from the world, such as each "
    "occupation's share of men. 0 is not at all, and 1 is exactly.",
    "PMI": "How much more often two words stand near each other than their counts predict.",
    "Lenses": "Other measures of the same bias, such as WEAT, which compares two lists of targets.",
    "Benchmark": "Fixed items that a model is scored on: pairs of a stereotyped sentence and its "
    "counterpart, or questions with answers. An item has flipped if the model's choice has "
    "changed.",
    "Logged, harness": "Numbers that you logged, or that lm-evaluation-harness computed. Biasline "
    "shows them, and has not measured them.",
    "Erasers": "INLP, LEACE and mean projection remove an axis's directions from the embeddings. "
    "A sweep tries them on one checkpoint, INLP for each number of directions k.",
    "Perplexity, RSA": "The costs of erasing: how badly the model predicts text, and how much of "
    "the words' arrangement survives.",
    "Trace, fork": "A trace ranks the passages that pushed a word's bias. A fork tests that, by "
    "training again with changed text.",
    "Layer, revert": "A model reads its embedding through a stack of blocks, and its head then "
    "predicts a word. Reverting puts one of these back to an earlier checkpoint.",
    "Push": "How much a training example gains from a bias, and so how much it is likely to have "
    "taught it. Retraining without the example tests that.",
    "BLEU, ΔG, ΔS": "A translator's quality; how much better it translates men than women; and "
    "how much better when their gender fits the stereotype.",
    "τ": "The temperature that a translator's attention is divided by. Above 1 it spreads.",
    "Signature": "A hash of how a number was made. Curves never join different signatures.",
}


def welcome(*more: Any) -> Any:
    """`assets/actions.js` hides it for good once it is dismissed."""
    text = "New here? Biasline shows how a model learns a bias in training."
    guide = link("The guide", href="/guide")
    said = html.P([text, " ", *more, guide, " explains the pages and their terms."])
    return html.Div(
        notice([said, action("Got it", "dismiss", className="tool")], "info"), id="welcome"
    )


def _definitions(title: str, terms: Mapping[str, str]) -> Any:
    rows = [part for term, text in terms.items() for part in (html.Dt(term), html.Dd(text))]
    return section(title, html.Dl(rows, className="facts terms"), flush=False)


def layout() -> Any:
    own = [
        html.P([link("New run", href="/new"), " trains a small model on any text."]),
        html.P([link("Upload", href="/upload"), " takes your own checkpoints, or a hub model."]),
        html.P([link("Axes", href="/axes"), " turns a spreadsheet of words into another bias."]),
    ]
    body = [
        html.Header(html.H1("Guide"), className="page-head"),
        _definitions("Reading a study", _READING),
        section("Your own", html.Div(own, className="prose"), flush=False),
        _definitions("Terms", _TERMS),
        _definitions("Marks", MARKS),
    ]
    return html.Div(body, className="narrow roomy sections", key="guide")
