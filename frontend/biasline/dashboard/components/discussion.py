"""The panel of threads beside a study's pages. `assets/discussion.js` draws their marks."""

from typing import Any
from urllib.parse import parse_qs

from dash import Dash, Input, Output, State, dcc, html, no_update

from biasline.client import Client
from biasline.dashboard.components.elements import action, notice
from biasline.dashboard.components.polling import Poll
from biasline.dashboard.components.review import subject_of, thread_item
from biasline.domain.schema import digest
from biasline.figures.chart import Json

_POLL = Poll("threads-poll", 5)
_MOST = 500


def toggle() -> Any:
    label = [
        "Comments",
        html.Span(id="thread-count"),
        html.Span(id="unread-count", className="count"),
    ]
    return action(label, "discussion")


def panel(search: str) -> Any:
    chosen = parse_qs(search.removeprefix("?")).get("thread", [None])[0]
    head = [
        html.H2("Comments"),
        action("New comment", "comment", className="button small writes"),
        action("×", "discussion", description="Close the comments", className="tool"),
    ]
    label: Any = {"aria-label": "Comments"}
    return html.Div(
        [
            dcc.Store(id="open-thread", data=chosen),
            dcc.Store(id="marks"),
            dcc.Store(id="threads-shown"),
            _POLL.timer(),
            html.Aside(
                [html.Header(head), html.Div(id="threads")],
                id="discussion",
                hidden=chosen is None,
                **label,
            ),
        ]
    )


def register(app: Dash, client: Client) -> None:
    app.clientside_callback(
        "thread => !thread", Output("discussion", "hidden"), Input("open-thread", "data")
    )

    @app.callback(
        Output("threads", "children"),
        Output("marks", "data"),
        Output("thread-count", "children"),
        Output("unread-count", "children"),
        Output("threads-shown", "data"),
        Input("open-thread", "data"),
        _POLL.tick,
        Input("refresh", "data"),
        State("subject", "data"),
        State("threads-shown", "data"),
    )
    def show(chosen: str | None, _: int, __: object, subject: Json, shown: str | None) -> Any:
        threads = client.threads(subject["study"], limit=_MOST).items
        for index, thread in enumerate(threads):
            if thread.id == chosen and thread.unread:
                client.mark_read(thread)
                threads[index] = thread.model_copy(update={"unread": 0})
        state = digest([chosen, [thread.model_dump(mode="json") for thread in threads]])
        if state == shown:
            return no_update
        user = client.me()
        threads.sort(key=lambda thread: (thread.id != chosen, bool(thread.resolved_by)))
        items = [thread_item(thread, user, thread.id == chosen) for thread in threads]
        if chosen not in (None, "all", *(thread.id for thread in threads)):
            gone = "That thread is no longer here; its comments may have been removed."
            items.insert(0, notice(gone, "info"))
        none = "No comments yet. A comment remembers the view that its writer saw."
        unresolved = [thread for thread in threads if not thread.resolved_by]
        marks = [
            {
                "id": thread.id,
                "step": thread.place.step,
                "link": thread.link,
                "unread": bool(thread.unread),
                "text": f"{thread.comments[0].author.name} on {subject_of(thread)}",
            }
            for thread in sorted(unresolved, key=lambda thread: thread.comments[0].id)
            if thread.place.step is not None and thread.about != "study"
        ]
        unread = sum(thread.unread for thread in threads)
        return (
            items or html.P(none, className="hint"),
            marks,
            f"\N{NO-BREAK SPACE}({len(unresolved)})" if unresolved else None,
            f"{unread} unread" if unread else None,
            state,
        )
