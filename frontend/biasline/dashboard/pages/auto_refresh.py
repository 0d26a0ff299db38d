"""Pages that only list things: each is one function, run again after a change and now and then."""

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import parse_qsl

from dash import Dash, Input, Output, State, dcc, html, no_update
from plotly.io.json import to_json_plotly

from biasline.client import Client
from biasline.dashboard.components.elements import message_page
from biasline.dashboard.components.polling import Poll
from biasline.domain.errors import ForbiddenError, NotFoundError
from biasline.domain.schema import digest
from biasline.figures.chart import Json

_POLL = Poll("live-poll", 5)
Draw = Callable[[Client, Mapping[str, str]], list[Any]]
"""From the parameters of the page's address to its content."""


def layout(name: str, search: str, look: str = "", **more: str) -> Any:
    asked = {"name": name, "query": dict(parse_qsl(search.removeprefix("?"))) | more}
    return html.Div(
        [
            dcc.Store(id="live-page", data=asked),
            dcc.Store(id="live-shown"),
            _POLL.timer(),
            html.Div(html.P("Loading…", className="blank"), id="live", className="sections"),
        ],
        className=look,
        key=digest(asked),
    )


def register(app: Dash, client: Client, pages: Mapping[str, Draw]) -> None:
    @app.callback(
        Output("live", "children"),
        Output("live-shown", "data"),
        _POLL.tick,
        Input("refresh", "data"),
        State("live-page", "data"),
        State("live-shown", "data"),
    )
    def draw(_: int, __: object, asked: Json, shown: str | None) -> Any:
        try:
            content = pages[asked["name"]](client, asked["query"])
        except (NotFoundError, ForbiddenError) as error:
            content = [message_page("Not available", str(error))]
        state = digest(to_json_plotly(content))
        return no_update if state == shown else (content, state)
