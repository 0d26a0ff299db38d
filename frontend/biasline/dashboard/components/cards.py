"""The frame around a chart or table. The browser fills it, from the page's content."""

from collections.abc import Callable
from typing import Any

import dash_ag_grid as dag
from dash import html

from biasline.dashboard.components.elements import action
from biasline.dashboard.components.timeline import control
from biasline.dashboard.study_page import Card

GRAPH_CONFIG: Any = {
    "displayModeBar": False,
    "showSendToCloud": False,
    "doubleClick": "autosize",
    "showTips": False,
    "showAxisRangeEntryBoxes": False,
}


def card(declared: Card, words: Callable[[str], str]) -> Any:
    """`words` puts the study's own terms into the card's texts."""
    title, height = words(declared.title), f"{declared.height}px" if declared.height else "auto"
    formats = ("svg", "png", "csv") if declared.kind == "chart" else ("csv",)
    tools = [action("Reset zoom", "unzoom", className="tool", hidden=True)] + [
        action(
            kind.upper(),
            "download",
            kind,
            f"Download “{title}” as {kind.upper()}",
            className="tool",
        )
        for kind in formats
    ]
    if declared.kind == "table":
        tools.append(action("LaTeX", "latex", "", f"Download “{title}” as LaTeX", className="tool"))
    tools[1:1] = [
        action("Comment", "comment", "", f"Comment on “{title}”", className="tool writes"),
        action("Finding", "finding", "", f"Make a finding of “{title}”", className="tool writes"),
    ]
    controls = [control(each, words) for each in declared.controls]
    controls += [
        action(label, name, className="button small writes")
        for name, label in declared.actions.items()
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
            html.Details([html.Summary("How to read this"), html.P(words(declared.how_to_read))]),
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
