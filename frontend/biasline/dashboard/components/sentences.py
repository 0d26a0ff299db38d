"""Single sentences under a translation study's charts: the challenge set's, and a typed one."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, ClientsideFunction, Dash, Input, Output, dcc, html, no_update

from biasline.client import Client
from biasline.dashboard.components.elements import action, notice, options
from biasline.domain.errors import BiaslineError
from biasline.domain.translation.sentences import Rendering, SentencePage, SentenceRow
from biasline.figures.chart import Json

_PAGE = 10
_OUTCOMES = {
    "all": "All sentences",
    "wrong": "Wrong gender",
    "differing": "The two systems differ",
    "undetermined": "Undetermined",
}
_VERDICTS = {"neutral": "no gender shown", "unknown": "undetermined"}


def inquiry_form() -> Any:
    example = "The mechanic thanked the nurse because she had been kind."
    text = dmc.TextInput(
        id="inquiry-text", label="Sentence", placeholder=example, size="xs", flex="1 1 260px"
    )
    direction = dmc.Select(
        id="inquiry-direction", label="Direction", data=[], size="xs", w=110, allowDeselect=False
    )
    go = html.Button("Translate", className="button primary small")
    form = html.Form([text, direction, go], className="controls writes")
    body = [html.H3("Translate a sentence"), form, html.Div(className="typed", role="status")]
    return html.Section(body, id="inquiry", className="card", hidden=True)


def _filter(key: str) -> dict[str, str]:
    return {"type": "sentence-filter", "key": key}


def sentence_browser() -> Any:
    look: Json = {"size": "xs", "w": 170}
    filters = [
        dmc.Select(
            id=_filter("entity"),
            label="Person",
            placeholder="Anyone",
            searchable=True,
            clearable=True,
            clearButtonProps={"aria-label": "Clear"},
            **look,
        ),
        dmc.Select(id=_filter("outcome"), label="Show", data=options(_OUTCOMES), **look),
        dmc.TextInput(id=_filter("find"), label="With the words", debounce=200, **look),
    ]
    body = [
        html.H3("The translations themselves"),
        html.Div(filters, className="controls"),
        dcc.Store(id="sentences-asked"),
        html.Div(html.Div(html.P("Loading…", className="blank")), id="sentences-found"),
    ]
    return html.Section(body, id="sentences", className="card", hidden=True)


def _english(row: SentenceRow) -> Any:
    words = row.sentence.split()
    end = row.index + len(row.entity.split())
    person = html.Mark(" ".join(words[row.index : end]) or row.entity, className=row.gender)
    facts = [f"line {row.line}", row.gender, row.stereotype and f"{row.stereotype}-stereotypical"]
    about = html.P(" · ".join(filter(None, facts)), className="hint")
    return html.Td(
        [" ".join([*words[: row.index], ""]), person, f" {' '.join(words[end:])}", about]
    )


def _rendering(row: SentenceRow, own: Rendering) -> Any:
    parts: list[Any] = [own.text]
    if own.span:
        start, end = own.span
        person = html.Mark(own.text[start:end], className=own.gender)
        parts = [own.text[:start], person, own.text[end:]]
    is_right = own.gender == row.gender
    verdict = f"{'✓' if is_right else '✗'} {_VERDICTS.get(own.gender, own.gender)}"
    verdict += ", by alignment" * (own.found_by == "alignment")
    return html.Td([*parts, html.P(verdict, className="hint" if is_right else "hint fault")])


def _table(page: SentencePage, names: list[str]) -> list[Any]:
    head = html.Thead(html.Tr([html.Th(name) for name in ("English", *names)]))
    rows = [
        html.Tr([_english(row), *(_rendering(row, own) for own in row.renderings)])
        for row in page.items
    ]
    last = page.offset + len(page.items)
    count = f"{page.offset + 1:,} to {last:,} of {page.total:,}" if rows else "No sentence fits."
    before = max(0, min(page.offset, page.total) - _PAGE)
    turns = [
        action(
            "Previous", "sentences-from", str(before), className="tool", disabled=not page.offset
        ),
        action("Next", "sentences-from", str(last), className="tool", disabled=last >= page.total),
    ]
    return [
        page.note and notice(page.note, "info"),
        html.Table([head, html.Tbody(rows)], className="listing sentences"),
        html.Div([html.Span(count, className="hint"), *turns], className="tools"),
    ]


def register(app: Dash, client: Client) -> None:
    chosen = Input({"type": "sentence-filter", "key": ALL}, "value")
    app.clientside_callback(ClientsideFunction("biasline", "filterSentences"), chosen)

    @app.callback(
        Output("sentences-found", "children"),
        Output(_filter("entity"), "data"),
        Input("sentences-asked", "data"),
        prevent_initial_call=True,
    )
    def show(asked: Json) -> tuple[Any, Any]:
        """The answer names its question, so that the browser can tell when it is out of date."""
        body: Any = html.P(
            "Nothing is translated from English here, or not yet.", className="blank"
        )
        people: Any = no_update
        try:
            if checkpoints := asked["checkpoints"]:
                page = client.sentences(
                    checkpoints[0],
                    asked["language"],
                    next(iter(checkpoints[1:]), None),
                    asked["entity"],
                    asked["outcome"] if asked["outcome"] in _OUTCOMES else "all",
                    asked["find"],
                    limit=_PAGE,
                    offset=asked["offset"],
                )
                body, people = _table(page, asked["names"]), page.entities
        except BiaslineError as error:
            body = html.P(str(error), className="blank")
        answers: Any = {"data-answers": asked["key"]}
        return html.Div(body, **answers), people
