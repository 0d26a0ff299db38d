"""The Dash application: the shell around every page, and which page a path names."""

import logging
from importlib.metadata import version
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

import dash_mantine_components as dmc
import flask
from a2wsgi import WSGIMiddleware
from dash import ALL, ClientsideFunction, Dash, Input, Output, dcc, html, set_props
from starlette.types import ASGIApp

from biasline.client import Client
from biasline.dashboard.components import discussion, sentences, workers
from biasline.dashboard.components.elements import action, message_page, notice
from biasline.dashboard.components.links import at, link
from biasline.dashboard.components.polling import Poll
from biasline.dashboard.pages import auto_refresh, axes, contents, guide, jobs, studies
from biasline.dashboard.pages.forms import (
    axis_form,
    new_run,
    new_system,
    new_translation,
    upload,
    upload_import,
)
from biasline.dashboard.pages.study import layout
from biasline.dashboard.pages.team import accounts, finding, review
from biasline.domain.errors import BiaslineError, InputError
from biasline.figures.chart import FONT, Json
from biasline.figures.pages.registry import FINE_TUNE_PAGES, TRANSLATION_PAGES, pages_of
from biasline.figures.pages.url_state import parse_view

SECTIONS = (
    *("studies", "new", "upload", "jobs", "findings", "axes", "guide"),
    *("review", "activity", "account", "team", "assets"),
)
"""What the dashboard's paths start with, and a prefix therefore cannot."""

_POLL = Poll("me-poll", 20)
_LABELS = "/assets/figures/labels.js"
_FONT = f"/assets/fonts/inter-{version('fontpkg-inter')}.ttf"
_PLOTLY = f"/assets/figures/plotly-{version('plotly')}.js"
_LIVE_PAGES = {
    "review": review.queue,
    "study": review.of_study,
    "activity": review.log,
    "finding": finding.draw,
    "account": accounts.account,
    "team": accounts.team,
    "axes": axes.listing,
    "contents": contents.draw,
}
_THEME = {
    "fontFamily": FONT,
    "primaryColor": "teal",
    "primaryShade": 9,
    "defaultRadius": "md",
    "components": {"Checkbox": {"defaultProps": {"radius": "sm"}}},
}


def _shell() -> Any:
    links = [
        link("Studies", href="/"),
        link("Upload", href="/upload", className="writes"),
        link("Axes", href="/axes"),
        link(["Review", html.Span(id="waiting", className="count")], href="/review"),
        link("Jobs", href="/jobs"),
        link("Guide", href="/guide"),
        link("API", href="/api/v1/docs", target="_blank"),
    ]
    brand = link(
        [html.Img(src=at("/assets/logo.svg"), alt=""), "Biasline"], href="/", className="brand"
    )
    theme = action("", "theme", description="Switch between light and dark", className="theme")
    offline = "The server does not answer. This page carries on when it is back."
    banners = [
        html.Div(notice(offline, "error"), id="offline", hidden=True),
        html.Div(id="workload"),
        html.Div(id="fault"),
    ]
    return dmc.MantineProvider(
        [
            dcc.Store(id="route"),
            dcc.Store(id="routed"),  # the route whose page has arrived
            dcc.Store(id="goto"),
            dcc.Store(id="refresh"),  # after a change that a form has made
            dcc.Store(id="role"),
            _POLL.timer(),
            html.Header([brand, html.Nav(links), html.Div(id="me"), theme], className="top"),
            html.Main([html.Div(banners, className="banner"), html.Div(id="page")]),
        ],
        id="mantine",
        theme=_THEME,
    )


def _page(client: Client, path: str, search: str) -> Any:
    match path.strip("/").split("/"):
        case [""] | ["studies"]:
            return studies.layout(search)
        case ["new" | "upload", *_] if not client.me().may("member"):
            return message_page("For members", "Your role is viewer; ask an admin to change it.")
        case ["review" | "activity" | "account" | "team" as name]:
            return auto_refresh.layout(
                name, search, "narrow roomy" if name in ("account", "team") else ""
            )
        case ["studies", key, "review"]:
            return auto_refresh.layout("study", search, study=key)
        case ["studies", key, "contents"]:
            return auto_refresh.layout("contents", search, study=key)
        case ["findings", key]:
            return auto_refresh.layout("finding", "", "narrow finding", finding=key)
        case ["new"]:
            return new_run.layout(client)
        case ["new", "translation"]:
            return new_translation.layout(client, search)
        case ["upload", "translation"]:
            return new_system.layout(client, search)
        case ["upload"]:
            return upload.layout(search)
        case ["axes"]:
            return auto_refresh.layout("axes", search)
        case ["axes", "edit"]:
            return axis_form.layout(client, search)
        case ["guide"]:
            return guide.layout()
        case ["jobs"]:
            return jobs.layout(search)
        case ["studies", key, *rest] if "/".join(rest) in FINE_TUNE_PAGES | TRANSLATION_PAGES:
            try:
                view = parse_view(search)
                found = client.on_axis(view.axis).study(key).on_arm(view.arm)
            except InputError as error:
                noun = next(
                    (noun for noun in ("axis", "arm") if f" {noun} " in str(error)), "study"
                )
                return message_page(f"No such {noun}", str(error))
            pages = pages_of(found)
            if page := pages.get("/".join(rest)):
                return layout.layout(found, page, search)
            set_props(
                "goto",
                {"data": {"instead": f"/studies/{found.id}/{next(iter(pages))}".rstrip("/")}},
            )
            return None
    return message_page("No such page", "Nothing is at this address.")


def _report(error: Exception) -> None:
    """A callback that fails says so on the page, instead of leaving it loading."""
    if not isinstance(error, BiaslineError):
        logging.getLogger(__name__).error("A page failed.", exc_info=error)
    cause = error if isinstance(error, BiaslineError) else "The server's log has the details."
    set_props("fault", {"children": notice(f"This page could not be updated. {cause}", "error")})


def _register_browser_callbacks(app: Dash) -> None:
    """These only hand Dash's events to the scripts in `assets`."""
    events = {
        "start": [Input("goto", "data")],
        "routed": [Input("routed", "data")],
        "show": [Input("content", "data")],
        "choose": [Input({"type": "control", "key": ALL}, "value")],
        "openWord": [Input({"type": "table", "key": ALL}, "cellClicked")],
        "search": [Input("search", "value"), Input("shelf", "value")],
        "marks": [Input("marks", "data")],
        "role": [Input("role", "data")],
    }
    for name, inputs in events.items():
        app.clientside_callback(ClientsideFunction("biasline", name), *inputs)
    # With no output, Dash would not call it for a page that has just appeared.
    pinned = Output("pinned", "title"), Input("pinned-drawing", "data")
    app.clientside_callback(ClientsideFunction("biasline", "pinned"), *pinned)


def _callers_secret() -> str | None:
    """Callbacks reach the API as the person whose request they serve, and as nobody else."""
    return cast(str | None, flask.request.environ["asgi.scope"]["state"]["caller"].secret)


def _register_identity(app: Dash, client: Client) -> None:
    @app.callback(
        Output("me", "children"),
        Output("role", "data"),
        Output("waiting", "children"),
        Output("workload", "children"),
        Input("route", "data"),
        Input("refresh", "data"),
        _POLL.tick,
        prevent_initial_call=True,
    )
    def show_identity(*_: object) -> tuple[Any, ...]:
        user = client.me()
        links = [link("Team", href="/team")] * user.may("admin")
        links += [link(user.name, href="/account")] * (not user.is_local)
        count = len(review.waiting_for(client, user)) + client.threads(unread=True, limit=1).total
        return links, user.role, count or None, workers.banner(client.workload())


def _serve_forever(app: Dash, path: str, kind: str, file: Traversable) -> None:
    """`path` names the file's version."""
    headers = {"Content-Type": kind, "Cache-Control": "max-age=31536000, immutable"}
    app.server.add_url_rule(path, path, lambda: (file.read_bytes(), headers))


def create_dashboard(api_url: str, prefix: str) -> ASGIApp:
    """Through a2wsgi, because Dash's own FastAPI mode runs callbacks on the event loop."""
    client = Client(api_url, _callers_secret)
    app = Dash(
        __name__,
        assets_folder=str(Path(__file__).parent / "assets"),
        requests_pathname_prefix=f"{prefix}/",
        external_scripts=[
            prefix + _LABELS,
            {"src": prefix + _PLOTLY, "id": "plotly", "async": "async"},
        ],
        title="Biasline",
        update_title="",
        suppress_callback_exceptions=True,
        on_error=_report,
        add_log_handler=False,
        enable_mcp=False,
        shared_storage=None,
    )
    # Inline, as a browser asks for an icon again whenever scrubbing changes the address.
    icon = f"data:image/svg+xml,{quote((Path(__file__).parent / 'assets/logo.svg').read_bytes())}"
    app.index_string = app.index_string.replace("<html>", '<html lang="en">').replace(
        "{%favicon%}", f'<!-- {{%favicon%}} --><link rel="icon" href="{icon}">'
    )
    face = (
        f"font-family: Inter; font-weight: 100 900; font-display: swap; src: url({prefix}{_FONT})"
    )
    app.index_string = app.index_string.replace(
        "{%css%}", f"{{%css%}}<style>@font-face {{ {face} }}</style>"
    )
    app.layout = _shell  # drawn within a request, from which its links take the prefix
    labels = (files("biasline.figures") / "labels.js").read_bytes()
    app.server.add_url_rule(
        _LABELS, "labels", lambda: (labels, {"Content-Type": "text/javascript"})
    )

    _serve_forever(app, _PLOTLY, "text/javascript", files("plotly") / "package_data/plotly.min.js")
    _serve_forever(app, _FONT, "font/ttf", files("fontpkg_inter") / "files/Inter[opsz,wght].ttf")

    @app.callback(
        Output("page", "children"),
        Output("fault", "children"),
        Output("routed", "data"),
        Input("route", "data"),
        prevent_initial_call=True,
    )
    def show_page(route: Json) -> tuple[Any, None, Json]:
        return _page(client, route["path"], route["search"]), None, route

    _register_browser_callbacks(app)
    _register_identity(app, client)
    auto_refresh.register(app, client, _LIVE_PAGES)
    forms = (new_run, new_translation, new_system, upload, upload_import, axis_form)
    for module in (studies, *forms, jobs, layout, discussion, sentences):
        module.register(app, client)
    return cast(ASGIApp, WSGIMiddleware(app.server, workers=16))
