"""A study's computed findings, and the claims that its data do not support."""

from collections.abc import Callable, Sequence
from typing import Any

from dash import html

from biasline.analysis.claims.base import Answer, Claim, Overview
from biasline.dashboard.components.links import link
from biasline.domain.studies.run import ACTIVE
from biasline.domain.studies.study import Study


def answers_card(
    study: Study,
    answers: Sequence[Answer],
    path_of: Callable[[Claim], str],
    path_of_word: Callable[[str], str],
) -> Any:
    def named(group: str, words: Sequence[str]) -> Any:
        links = [part for word in words for part in (", ", link(word, path_of_word(word)))]
        return html.P([html.Span(f"Towards {group}: ", className="hint"), *links[1:]])

    def item(answer: Answer) -> Any:
        headline = [named(*each) for each in answer.words.items()] or answer.headline
        question = answer.question + " (so far)" * (study.status in ACTIVE)
        body = [
            html.H3(link(question, path_of(answer))),
            html.Div(headline, className="answer" + " words" * bool(answer.words)),
        ]
        # The page's own evidence has the gap's figures already.
        is_repeated = answer.topic == "stereotype" and answer.step is not None
        body += [html.P(answer.evidence, className="hint")] * (not is_repeated)
        return html.Div(body)

    return html.Div([*map(item, answers)], className="card answers") if answers else None


def claims_card(
    study: Study, overview: Overview, footnote: str, path_of: Callable[[Claim], str] | None = None
) -> Any:
    def item(claim: Claim) -> Any:
        headline = (
            link(claim.headline, href=path_of(claim)) if path_of else html.Strong(claim.headline)
        )
        return html.Li([headline, html.P(claim.evidence)])

    so_far = " so far" if study.status in ACTIVE else ""
    others = "Left open" if study.translation else "Where no clear effect was found"
    sections = [
        html.Section([html.H3(title), html.Ul([item(c) for c in claims])], className=kind)
        for title, kind, claims in (
            (f"What the results show{so_far}", "findings", overview.findings),
            (f"{others}{so_far}", "findings unsupported", overview.unsupported),
        )
        if claims
    ]
    caveat = html.P(overview.caveat) if overview.caveat else None
    count = len(overview.findings) + len(overview.unsupported)
    summary = html.Summary(f"Everything that this page tested, with its evidence ({count})")
    body = [summary, caveat, *sections, html.P(footnote, className="hint")]
    return html.Details(body, className="card claims") if sections else None
