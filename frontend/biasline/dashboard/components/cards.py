"""The frame around a chart or table. The browser fills it, from the page's content."""

from collections.abc import Callable, Mapping
from typing import Any

import dash_ag_grid as dag
from dash import html

from biasline.dashboard.components.elements import action
from biasline.dashboard.components.links import link
from biasline.dashboard.components.timeline import control
from biasline.figures.pages.base import Card


def card(declared: Card, words: Callable[[str], str], paths: Mapping[str, str]) -> Any:
    """`words` puts the study's own terms into the card's texts. `paths` are its pages', by slug."""
    title, height = words(declared.title), f"{declared.height}px" if declared.height else "auto"

    def tool(label: str, name: str, description: str, value: str = "", look: str = "") -> Any:
        return action(label, name, value, description, className=f"tool {look}")

    tools = [
        action("Reset zoom", "unzoom", className="tool", hidden=True),
        tool("Comment", "comment", f"Comment on “{title}”", look="writes"),
        tool("Finding", "finding", f"Make a finding of “{title}”", look="writes"),
    ]
    formats = ("SVG", "PNG", "CSV") if declared.kind == "chart" else ("CSV", "LaTeX")
    exports = [
        tool(f, "latex" if f == "LaTeX" else "download", f"Download “{title}” as {f}", f.lower())
        for f in formats
    ]
    exports.append(tool("Methods", "methods", f"Methods paragraph for “{title}”"))
    reading = html.Details([html.Summary("How to read this"), html.P(words(declared.how_to_read))])
    controls = [control(each, words) for each in declared.controls]
    controls += [
        action(label, name, className="button small writes")
        for name, label in declared.actions.items()
    ]
    onward = [
        link(f"{label} →", paths[slug], className="onward")
        for slug, label in declared.links.items()
        if slug in paths
    ]
    cursor = [html.Div(className="cursor", hidden=True)] * (declared.kind == "chart")
    attributes: Any = {"data-card": declared.key, "data-kind": declared.kind, "aria-label": title}
    return html.Section(
        [
            html.Header([html.H3(title), html.Div(tools, className="tools")]),
            *[html.Div(controls, className="controls")] * bool(controls),
            html.P(className="note"),
            html.Div(
                [_body(declared, height), *cursor, html.Div(className="empty")],
                className="plot",
                style={"height": height},
            ),
            *onward,
            html.Footer([reading, html.Div(exports, className="tools")]),
        ],
        className="card panel" + (" wide" if declared.wide else ""),
        **attributes,
    )


def _body(declared: Card, height: str) -> Any:
    if declared.kind == "chart":
        return html.Div(className="chart")
    options = {
        "rowHeight": 32,
        "animateRows": False,
        "suppressMultiSort": True,
        "enableCellTextSelection": True,
    }
    return dag.AgGrid(
        id={"type": "table", "key": declared.key},
        columnDefs=[],
        rowData=[],
        getRowId="params.data.id",
        defaultColDef={"wrapHeaderText": True, "autoHeaderHeight": True, "resizable": False},
        dashGridOptions=options | ({} if declared.height else {"domLayout": "autoHeight"}),
        style={"height": height},
    )
