"""The frame around a chart or table. The browser fills it, from the page's content."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dash_ag_grid as dag
from dash import html

from biasline.dashboard.components.elements import action, described, menu
from biasline.dashboard.components.links import link
from biasline.dashboard.components.timeline import control
from biasline.figures.chart import Chart
from biasline.figures.pages.base import Card

_DOWNLOADS = {
    "chart": {
        "SVG": ("download", "svg", "one column of a paper"),
        "PNG": ("download", "png", "one column of a paper"),
        "Wide SVG": ("download", "svg wide", "a page or a slide"),
        "Wide PNG": ("download", "png wide", "a page or a slide"),
        "CSV": ("download", "csv", "in full precision"),
    },
    "table": {
        "CSV": ("download", "csv", "in full precision"),
        "LaTeX": ("latex", "", "for a paper"),
    },
}


def card(declared: Card, words: Callable[[str], str], paths: Mapping[str, str]) -> Any:
    """`words` puts the study's own terms into the card's texts. `paths` are its pages', by slug."""
    title, height = words(declared.title), f"{declared.height}px" if declared.height else "auto"
    controls = [control(each, words) for each in declared.controls]
    controls += [
        action(label, name, className="button small writes")
        for name, label in declared.actions.items()
    ]
    head = [
        action("", "fold", description=f"Show or fold “{title}”", className="fold"),
        html.H3(title),
        action("Reset zoom", "unzoom", className="tool", hidden=True),
        *[html.Div(controls, className="controls")] * bool(controls),
        _menu(declared, title),
    ]
    reading = html.Details([html.Summary("How to read this"), html.P(words(declared.how_to_read))])
    onward = [
        link(f"{label} →", paths[slug], className="onward")
        for slug, label in declared.links.items()
        if slug in paths
    ]
    cursor = [html.Div(className="cursor", hidden=True)] * (declared.kind == "chart")
    attributes: Any = {"data-card": declared.key, "data-kind": declared.kind, "aria-label": title}
    attributes |= {"data-height": declared.height, "data-place": "folded" * declared.folded}
    return html.Section(
        [
            html.Header(head),
            html.Div(
                [_body(declared, height), *cursor, html.Div(className="empty")],
                className="plot",
                style={"height": height},
            ),
            html.P(className="note"),
            html.Footer([reading, *onward]),
        ],
        className="card panel",
        **attributes,
    )


def places(cards: Sequence[Card], charts: Mapping[str, Chart], has_aside: bool) -> dict[str, str]:
    """Each card is `folded`, or has a whole row or `half` of one. The first is also `main`."""
    found, unpaired = dict.fromkeys(charts, "folded"), None
    shown = (card for card in cards if not (charts[card.key].omitted or charts[card.key].folded))
    for index, each in enumerate(shown):
        found[each.key] = "open" if index else "main"
        if each.wide or (has_aside and not index):
            unpaired = None
        elif unpaired:
            found[unpaired] += " half"
            found[each.key], unpaired = "open half", None
        else:
            unpaired = each.key
    return found


def fold_heading() -> Any:
    """It stands above the folded cards."""
    every = action("Open all", "unfold-all", className="tool", title="On every page, until undone")
    return html.Div([html.H3("More charts and tables"), every], className="folds")


def _menu(declared: Card, title: str) -> Any:
    def item(label: str, hint: str, name: str, spoken: str, value: str = "", look: str = "") -> Any:
        return action(described(label, hint), name, value, spoken, className=look)

    items = [
        item(label, hint, name, f"Download “{title}” as {label}", value)
        for label, (name, value, hint) in _DOWNLOADS[declared.kind].items()
    ]
    items += [
        item("Methods", "with references", "methods", f"Methods paragraph for “{title}”"),
        item("Comment", "on this view", "comment", f"Comment on “{title}”", look="writes"),
        item(
            "Finding", "keep it for review", "finding", f"Make a finding of “{title}”", "", "writes"
        ),
    ]
    return menu("Share", items, "brief", f"Share “{title}”")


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
