"""How many of an axis's words a model has."""

from typing import Any

from dash import html

from biasline.dashboard.components.elements import notice
from biasline.domain.axes.coverage import Coverage
from biasline.domain.formatting import listing


def coverage_view(coverage: Coverage, in_full: bool = False) -> Any:
    missing = listing(coverage.missing, 60 if in_full else 8)
    facts = {"Word coverage": f"{coverage.summary}." + f" Missing: {missing}." * bool(missing)}
    for name, counts in coverage.tests.items() if in_full else ():
        lists = zip("XYAB", counts, strict=True)
        facts[name] = ", ".join(f"{role}: {has} of {listed}" for role, (has, listed) in lists)
    terms = [part for term, text in facts.items() for part in (html.Dt(term), html.Dd(text))]
    doubts = notice([html.P(text) for text in coverage.warnings]) if coverage.warnings else None
    return html.Div([html.Dl(terms, className="facts"), doubts], className="coverage")
