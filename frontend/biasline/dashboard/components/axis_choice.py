"""The axis of a form that makes a study. A new one is defined in a dialog, so nothing is lost."""

from typing import Any

import dash_mantine_components as dmc
from dash import dcc, html, set_props

from biasline.client import Client
from biasline.dashboard.components.elements import options


def axis_choice(client: Client, key: str) -> Any:
    """`pages/forms/axis_form.py` fills the dialog."""
    offered = _offered(client)
    define = html.Button("Define your own", id="define-axis", type="button", className="as-link")
    select = dmc.Select(
        id=key,
        label="Axis",
        description=["More can be applied later. ", define],
        data=offered,
        value=offered[0]["value"],
        allowDeselect=False,
    )
    dialog = dmc.Modal(
        html.Div(id="axis-dialog-form"),
        id="axis-dialog",
        title="New axis",
        size=860,
        keepMounted=True,
        closeOnClickOutside=False,
        closeButtonProps={"aria-label": "Close, and keep the draft"},
    )
    return html.Div([select, dialog, dcc.Store(id="axis-choice", data=key)])


def choose_axis(client: Client, key: str, axis: str) -> None:
    """Within a callback: select the axis that has just been saved, and close the dialog."""
    set_props(key, {"data": _offered(client), "value": axis})
    set_props("axis-dialog", {"opened": False})


def _offered(client: Client) -> list[dict[str, str]]:
    return options({e.key: f"{e.label} ({' / '.join(e.groups)})" for e in client.axes()})
