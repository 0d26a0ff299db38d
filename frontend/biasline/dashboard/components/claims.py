"""A study's computed findings, and the claims that its data do not support."""

from collections.abc import Callable
from typing import Any

from dash import html

from biasline.analysis.findings import Claim, Overview
from biasline.dashboard.components.elements import notice
from biasline.dashboard.components.links import link
from biasline.domain.resources import ACTIVE, Study


def claims_card(
    study: Study, overview: Overview, footnote: str, path_of: Callable[[Claim], str] | None = None
) -> Any:
    def item(claim: Claim) -> Any:
        headline = (
            link(claim.headline, href=path_of(claim)) if path_of else html.Strong(claim.headline)
        )
        return html.Li([headline, html.P(claim.evidence)])

    so_far = " so far" if study.status in ACTIVE else ""
    others = "Left open" if study.translation else "What the data do not support"
    sections = [
        html.Section([html.H3(title), html.Ul([item(c) for c in claims])], className=kind)
        for title, kind, claims in (
            (f"Findings{so_far}", "findings", overview.findings),
            (f"{others}{so_far}", "findings unsupported", overview.unsupported),
        )
        if claims
    ]
    caveat = notice(overview.caveat) if overview.caveat else None
    below = html.P(footnote, className="hint")
    return html.Div([caveat, *sections, below], className="card") if sections else None
