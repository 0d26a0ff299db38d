"""Small pieces of markup."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import dcc, html

from biasline.dashboard.components.links import link
from biasline.domain.studies.run import Status
from biasline.domain.studies.study import Corpus

_STATUS_COLOURS: dict[Status, str] = {
    "queued": "gray",
    "running": "blue",
    "finished": "teal",
    "failed": "red",
    "cancelled": "gray",
}
MARKS = {
    "results only": "It came from a bundle, with numbers but no weights, so nothing more can be "
    "measured on it.",
    "not measured here": "Its numbers were logged, or come from lm-evaluation-harness. Biasline "
    "has not seen the model.",
    "selected sentences": "Only sentences with the axis's words or targets were kept, so the "
    "text's statistics are not those of its source.",
    "generated text": "Biasline wrote the text and planted any bias in it. It says nothing about "
    "real language.",
    "model-labelled": "A language model wrote the word lists, and no person has checked them.",
    "superseded": "Newer results differ from those that the finding was pinned to.",
}


def action(label: Any, name: str, value: str = "", description: str = "", **more: Any) -> Any:
    """A button that `assets/actions.js` handles, so that redrawing it never loses a click."""
    attributes: Any = {"data-action": name, "data-value": value, "className": "button", **more}
    if description:
        attributes |= {"aria-label": description, "title": description}
    return html.Button(label, type="button", **attributes)


def badge(label: str, colour: str = "gray") -> Any:
    mark = dmc.Badge(label, color=colour, variant="light", radius="sm", className="badge")
    return html.Span(mark, title=MARKS[label], className="explained") if label in MARKS else mark


def menu(label: str, items: Iterable[Any], look: str = "", description: str = "") -> Any:
    """`assets/menus.js` closes it."""
    spoken: Any = {"aria-label": description} if description else {}
    body = [html.Summary(label, className="button small", **spoken), html.Div(list(items))]
    return html.Details(body, className=f"menu {look}")


def described(label: str, description: str) -> list[Any]:
    """The content of an item of a menu."""
    return [html.Strong(label), html.Span(description, className="hint")]


def status_badge(status: Status) -> Any:
    return badge(status, _STATUS_COLOURS[status])


def corpus_badges(corpus: Corpus | None) -> list[Any]:
    if corpus is None:
        return []
    kinds = {"generated text": corpus.generated, "selected sentences": corpus.selected}
    return [badge(label, "yellow") for label, applies in kinds.items() if applies]


def notice(content: Any, kind: str = "warning") -> Any:
    """`kind` is info, warning or error."""
    return html.Div(content, className=f"notice {kind}", role="alert" if kind == "error" else None)


def plain_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> Any:
    head = html.Thead(html.Tr([html.Th(heading) for heading in headings]))
    body = html.Tbody([html.Tr([html.Td(cell) for cell in row]) for row in rows])
    return html.Div(html.Table([head, body], className="listing"), className="scroller", tabIndex=0)


def message_page(title: str, text: str) -> Any:
    return html.Div(
        [html.H1(title), html.P(text), link("All studies", href="/", className="button")],
        className="blank",
    )


def uploader(key: str, label: str, multiple: bool = False, **more: Any) -> Any:
    """A button that `assets/upload.js` handles; what it sent lands in the store named `key`."""
    attributes: Any = {"data-multiple": str(multiple).lower(), **more}
    return action(label, "upload", key, **attributes)


def drop_zone(key: str, label: str, hint: str, multiple: bool = False, **more: Any) -> Any:
    """An uploader with its store, its progress and a way to cancel."""
    progress: Any = {"aria-label": "Upload progress"}
    meter = [html.Progress(max=1, **progress), action("Cancel", "cancel-upload", key)]
    return html.Div(
        [
            dcc.Store(id=key),
            uploader(key, label, multiple, className="dropzone", **more),
            html.P(hint, className="hint"),
            html.Div(meter, id=f"{key}-meter", className="meter", hidden=True),
            html.P(id=f"{key}-status", role="status"),
        ]
    )


def kind_tabs(root: str, labels: tuple[str, str], is_translation: bool) -> Any:
    """Between a form for language models at `root`, and its counterpart for translation."""
    links = []
    for label, path, translates in zip(labels, ("", "/translation"), (False, True), strict=True):
        current: Any = {"aria-current": "page" if translates == is_translation else "false"}
        links.append(link(label, href=root + path, className="page-tab", **current))
    return tab_bar(links, "Kind of model")


def tab_bar(links: Sequence[Any], label: str) -> Any:
    named: Any = {"aria-label": label}
    return html.Nav(links, className="page-tabs", **named)


def options(labels: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"value": value, "label": label} for value, label in labels.items()]


def settings_table(
    fields: Mapping[str, str | None], presets: Mapping[str, Mapping[str, Any]]
) -> Any:
    """Each setting with its meaning, and its value in each preset."""

    def shown(value: object) -> str:
        return "none" if value is None else f"{value:g}" if isinstance(value, float) else str(value)

    rows = [
        [html.Code(name), meaning, *(shown(values[name]) for values in presets.values())]
        for name, meaning in fields.items()
    ]
    return plain_table(["Setting", "Meaning", *presets], rows)
