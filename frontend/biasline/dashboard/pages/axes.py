"""Axes: which biases can be measured here?"""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from dash import html

from biasline.client import Client
from biasline.dashboard.components.elements import badge, plain_table
from biasline.dashboard.components.forms import form_button
from biasline.dashboard.components.links import link
from biasline.domain.studies.study import AxisEntry

_LIMITS = (
    "An axis sets two groups of words against each other. It cannot show people outside both, "
    "where two biases meet, or what harm a bias does."
)


def _remove_button(entry: AxisEntry) -> Any:
    return form_button(
        "Remove",
        f"DELETE /axes/{entry.key}",
        title=f"Remove the axis “{entry.label}”",
        text="This version is taken off the list. To rename an axis, open it and save it under "
        "the new name first.",
        submit="Remove it",
        look="tool writes",
    )


def listing(client: Client, query: Mapping[str, str]) -> list[Any]:
    study = client.study(query["study"]) if query.get("study") else None
    chosen = {"study": study.id} if study else {}
    has = {entry.key for entry in study.axes} if study else set()

    def row(entry: AxisEntry) -> list[Any]:
        address = f"/axes/edit?{urlencode({'from': entry.key, **chosen})}"
        marks = [badge(m, "yellow" if "model" in m else "gray") for m in entry.origin.split(", ")]
        marks += [badge("applied", "teal")] * (entry.key in has)
        return [
            link(entry.name, href=address, className="nowrap"),
            html.Span(entry.version, className="version"),
            " / ".join(entry.groups),
            html.Span(f"{entry.targets:,}", className="targets"),
            [html.Div(marks, className="cluster"), html.P(entry.source, className="hint")],
            None if entry.builtin else _remove_button(entry),
        ]

    new = link(
        "New axis", href=f"/axes/edit?{urlencode(chosen)}", className="button primary writes"
    )
    title = f"Add an axis to “{study.name}”" if study else "Axes"
    advice = "Open one to see its words and how many of them a model has, and to apply it."
    headings = "Axis", "Version", "Groups", "Targets", "Source", ""
    table = plain_table(headings, map(row, client.axes()))
    return [
        html.Header(
            [html.Div([html.H1(title), html.P(advice, className="hint")]), new],
            className="page-head",
        ),
        html.Div(table, className="card flush stacked axes"),
        html.P(_LIMITS, className="hint"),
    ]
