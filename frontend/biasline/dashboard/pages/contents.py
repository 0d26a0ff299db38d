"""Contents: what does this study hold, and how do I take something back?"""

from collections.abc import Mapping
from typing import Any, get_args
from urllib.parse import urlencode

from dash import html

from biasline.client import Client
from biasline.dashboard.components.elements import badge, notice, plain_table, status_badge
from biasline.dashboard.components.forms import Field, form_button
from biasline.dashboard.components.links import link
from biasline.dashboard.pages.study.layout import head
from biasline.domain.errors import InputError
from biasline.domain.formatting import clock_name, plural, sentence_case
from biasline.domain.studies.contents import ContentKind
from biasline.domain.studies.run import Arm, Checkpoint, Run
from biasline.domain.studies.study import AxisEntry, Study

_PAGE = 100


def draw(client: Client, query: Mapping[str, str]) -> list[Any]:
    """The list; with `run`, that run's checkpoints; with `remove` and `name`, a confirmation."""
    study = client.study(query["study"])
    run = next((each for each in study.runs_and_forks if each.id == query.get("run")), None)
    kind = next((each for each in get_args(ContentKind) if each == query.get("remove")), None)
    if kind:
        body = [_confirmation(client, study, kind, query.get("name", ""), run)]
    elif run:
        text = query.get("offset", "")
        offset = int(text) if text.isdecimal() and len(text) < 9 else 0
        body = [_checkpoints(client, study, run, offset)]
    else:
        body = [*(_arm(study, arm) for arm in study.arms.values()), _axes(study)]
    question = html.Div(html.H2("What does the study hold?"), className="page-head question")
    return [
        html.Div([*head(study, "contents"), question]),
        html.Div(body, className="sections contents"),
    ]


def _address(study: Study, **query: object) -> str:
    given = {key: value for key, value in query.items() if value}
    return f"/studies/{study.id}/contents?{urlencode(given)}".rstrip("?")


def _remove(study: Study, kind: ContentKind, name: str, what: str, run: str = "") -> Any:
    look = "button small writes" if kind == "arm" else "tool writes"
    named: Any = {"aria-label": f"Remove {what}"}
    address = _address(study, remove=kind, name=name, run=run)
    return link("Remove", href=address, className=look, **named)


def _table(title: str, headings: tuple[str, ...], rows: list[list[Any]], *tools: Any) -> Any:
    """The last cell of each row is a list of its buttons."""
    cells = ([*row[:-1], html.Div(row[-1], className="tools")] for row in rows)
    top = html.Header([html.H2(title), html.Div(list(tools), className="cluster")])
    table = plain_table((*headings, ""), cells)
    return html.Section([top, html.Div(table, className="card flush stacked")])


def _arm(study: Study, arm: Arm) -> Any:
    noun = "fork" if arm.runs[0].fork else "system" if study.translation else "arm"
    rename = form_button(
        "Rename",
        f"PATCH /studies/{study.id}/arms",
        Field("name", "New name", value=arm.name),
        title=f"Rename the {noun} “{arm.name}”",
        text="Comments, findings and rules follow. A script that sends more to it needs the new "
        "name.",
        body={"arm": arm.name},
        key=f"rename {arm.runs[0].id}",
        submit="Rename",
        look="button small writes",
    )
    is_only = all(run.arm == arm.name for run in study.runs)
    tools = [rename, *[_remove(study, "arm", arm.name, f"the {noun} {arm.name}")] * (not is_only)]

    def row(run: Run) -> list[Any]:
        is_seeded = not run.system or run.system.settings
        held = "No checkpoint yet" if run.step is None else f"To {clock_name(run.clock, run.step)}"
        buttons = [link("Checkpoints", href=_address(study, run=run.id), className="tool")]
        buttons *= run.step is not None and bool(is_seeded)
        buttons += [_remove(study, "run", run.id, run.label)] * (len(arm.runs) > 1)
        return [
            f"Seed {run.seed}" if is_seeded else run.system and run.system.source,
            status_badge(run.status),
            held if is_seeded or not run.system else ", ".join(run.system.directions),
            buttons,
        ]

    title = f"{sentence_case(noun)} “{arm.name}”"
    return _table(title, ("Run", "Status", "Holds"), [*map(row, arm.runs)], *tools)


def _checkpoints(client: Client, study: Study, run: Run, offset: int) -> Any:
    page = client.checkpoints(run.id, _PAGE, offset)

    def row(each: Checkpoint) -> list[Any]:
        name = clock_name(run.clock, each.step)
        marks = [badge("base")] * bool(run.base and each.step == 0)
        return [
            html.Div([sentence_case(name), *marks], className="cluster"),
            each.source or ("Reported numbers" if run.model else "Trained here"),
            html.Span("Weights kept" if each.has_weights else "Results only", className="hint"),
            [_remove(study, "checkpoint", each.id, name, run.id)] if run.model else [],
        ]

    links = [
        link(label, href=_address(study, run=run.id, offset=start), className="button small")
        for label, start in (("Earlier", offset - _PAGE), ("Later", offset + _PAGE))
        if 0 <= start < page.total
    ]
    back = link("All contents", href=_address(study), className="button small")
    title = f"{plural(page.total, 'checkpoint')} of {run.label}"
    return _table(title, ("Checkpoint", "From", "Holds"), [*map(row, page.items)], *links, back)


def _axes(study: Study) -> Any:
    def row(entry: AxisEntry) -> list[Any]:
        is_first = entry is study.axes[0]
        edit = f"/axes/edit?{urlencode({'from': entry.key, 'study': study.id})}"
        buttons = [link("Edit or rename", href=edit, className="tool writes")]
        buttons += [_remove(study, "axis", entry.key, f"the axis {entry.label}")] * (not is_first)
        origin = "The study was made on it" if is_first else "Added"
        return [entry.label, " / ".join(entry.groups), html.Span(origin, className="hint"), buttons]

    rows = [*map(row, study.axes)]
    return _table("Axes", ("Axis", "Groups", "Origin"), rows) if rows else None


def _confirmation(
    client: Client, study: Study, kind: ContentKind, name: str, run: Run | None
) -> Any:
    back = _address(study, run=run and run.id)
    leave = link("Back", href=back, className="button")
    try:
        removal = client.removal(study.id, kind, name)
    except InputError:
        return _card("It is no longer in the study", html.Div(leave))
    if removal.refusal:
        title = f"{sentence_case(removal.subject)} cannot be removed"
        return _card(title, notice(removal.refusal), html.Div(leave))
    along = [
        html.P("These rest on it, and are removed with it:"),
        html.Ul([html.Li(sentence_case(each)) for each in removal.dependants]),
    ]
    query = urlencode({"kind": kind, "name": name, "cascade": bool(removal.dependants)})
    agree = form_button(
        "Remove for good",
        f"DELETE /studies/{study.id}/contents?{query}",
        look="button danger writes",
        go=back,
    )
    return _card(
        f"Remove {removal.subject}?",
        html.P(removal.summary),
        *(along if removal.dependants else ()),
        *map(html.P, removal.notes),
        html.Div([agree, link("Keep it", href=back, className="button")], className="cluster"),
    )


def _card(title: str, *parts: Any) -> Any:
    return html.Section([html.H2(title), *parts], className="card confirm")
