"""Defining an axis, or a new version of one; seeing its coverage; applying it to a study."""

from typing import Any
from urllib.parse import parse_qsl

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, ctx, dcc, html, no_update

from biasline.client import Client
from biasline.dashboard.components.axis_fields import axis_fields, field_id
from biasline.dashboard.components.coverage import coverage_view
from biasline.dashboard.components.elements import drop_zone, message_page, notice, options
from biasline.domain.axis import Axis
from biasline.domain.axis_files import read_draft
from biasline.domain.axis_texts import FIELDS, axis_of, texts_of
from biasline.domain.errors import BiaslineError, InputError
from biasline.domain.wording import plural
from biasline.figures.chart import Json

_EXAMPLE = "old\tyoung\ttargets\t% old\nold\tyoung\tchess\t71,5\nelderly\tteenage\tskating\t12"
_MEMBERS = "Your role is viewer, so you can read the lists but not try or save them."


def layout(client: Client, search: str) -> Any:
    query = dict(parse_qsl(search.removeprefix("?")))
    try:
        study = client.study(query["study"]) if query.get("study") else None
        base = _base(client, query.get("from"), study.id if study else None)
    except InputError as error:
        return message_page("Not available", str(error))
    fields = base.as_file() if base else {}
    texts = texts_of(fields)
    studies = [*([study] if study else []), *client.studies(limit=200).items]
    usable = {s.id: f"{s.name} ({s.id[-4:]})" for s in studies if not (s.translation or s.imported)}
    table = dmc.Textarea(
        id="axis-table",
        label="Paste columns from a spreadsheet",
        description="With a row of headings: the two groups' names, then “targets”, then perhaps a "
        "column of reference numbers. They fill the fields below.",
        placeholder=_EXAMPLE,
        autosize=True,
        minRows=3,
        maxRows=8,
        debounce=400,
    )
    file = drop_zone("axis-upload", "Or choose a file", "Excel (.xlsx), CSV, text, JSON or YAML.")
    sources = [table, html.Div(file, className="slim"), html.Div(id="axis-read")]
    trial = [
        dmc.Select(
            id="axis-study",
            label="Try it on the model of",
            placeholder="Choose a study" if usable else "No study here has weights yet",
            data=options(usable),
            value=study.id if study and study.id in usable else None,
            searchable=True,
        ),
        html.Div(id="axis-preview"),
        html.Div(id="axis-fault"),
        dmc.Group(
            [
                dmc.Button("Save and apply to the study", id="axis-apply"),
                dmc.Button("Only save", id="axis-save", variant="default"),
            ]
        ),
    ]
    advice = "Changes are saved as a new version; what was measured on this one stays."
    may_write = client.me().may("member")
    form = dmc.Stack(
        [
            dcc.Store(id="axis-base", data=fields),
            dcc.Store(id="axis-texts", data=[texts.get(key, "") for key in FIELDS]),
            html.Header(
                [
                    html.H1(f"The axis {base.label}" if base else "New axis"),
                    html.P(advice if may_write else _MEMBERS, className="hint") if base else None,
                ]
            ),
            html.Div(dmc.Stack(sources, className="card", gap="sm"), hidden=not may_write),
            dmc.Stack(axis_fields(texts), className="card"),
            html.Div(dmc.Stack(trial, className="card"), hidden=not may_write),
        ]
    )
    return html.Div(form, className="narrow roomy axis-form", key=f"axis{search}")


def _base(client: Client, key: str | None, study: str | None) -> Axis | None:
    """A study from a bundle may have an axis that this server does not list."""
    if key and study and any(entry.key == key for entry in client.study(study).axes):
        return client.on_axis(key).study(study).axis
    return client.axis(key) if key else None


def _describe(axis: Axis) -> str:
    a, b = axis.groups
    sizes = f"{len(a.words):,} words of “{a.name}” and {len(b.words):,} of “{b.name}”, unpaired"
    if axis.paired:
        sizes = f"{plural(len(a.words), 'pair')} like {a.words[0]}/{b.words[0]}"
    text = f"{sizes}; {plural(len(axis.targets), 'target')}"
    if values := {word: axis.reference[word] for word in axis.targets if word in axis.reference}:
        low, high = (pick(values, key=values.__getitem__) for pick in (min, max))
        text += (
            f", {len(values):,} with a number: from {values[low]:g} for “{low}” (most “{b.name}”) "
            f"to {values[high]:g} for “{high}” (most “{a.name}”)"
        )
    return f"{text}."


def register(app: Dash, client: Client) -> None:
    values = {key: State(field_id(key), "value") for key in FIELDS}
    app.clientside_callback(
        "(...texts) => Biasline.settle('axis-texts', texts)",
        *(Input(field_id(key), "value") for key in FIELDS),
    )

    @app.callback(
        output=[
            Output("axis-read", "children"),
            Output("axis-base", "data"),
            [Output(field_id(key), "value") for key in FIELDS],
        ],
        inputs={
            "pasted": Input("axis-table", "value"),
            "uploads": Input("axis-upload", "data"),
            "name": State(field_id("name"), "value"),
        },
        prevent_initial_call=True,
    )
    def read(pasted: str | None, uploads: list[Json] | None, name: str | None) -> list[Any]:
        unchanged = [no_update, [no_update] * len(FIELDS)]
        try:
            if ctx.triggered_id == "axis-upload" and uploads:
                draft, stem = client.read_axis_file(uploads[0]["id"]), uploads[0]["name"]
            elif ctx.triggered_id == "axis-table" and pasted and pasted.strip():
                draft, stem = read_draft(pasted, "The pasted table"), ""
            else:
                return [None, *unchanged]
        except BiaslineError as error:
            return [notice(str(error), "error"), *unchanged]
        texts = texts_of(draft.fields)
        if name and texts.get("name") == stem.partition(".")[0]:
            del texts["name"]
        said = notice(
            [html.P(text) for text in ("Read into the fields below.", *draft.notes)], "info"
        )
        base = draft.fields if "plurals" in draft.fields else no_update
        return [said, base, [texts.get(key, no_update) for key in FIELDS]]

    @app.callback(
        Output("axis-preview", "children"),
        Output("axis-apply", "disabled"),
        Input("axis-texts", "data"),
        Input("axis-study", "value"),
        State("axis-base", "data"),
    )
    def preview(typed: list[str | None] | None, study: str | None, base: Json) -> tuple[Any, bool]:
        if not typed or not any(typed):
            return None, True
        texts = dict(zip(FIELDS, typed, strict=True))
        try:
            axis, notes = axis_of(texts | {"name": texts["name"] or "new"}, base)
        except InputError as error:
            return notice(str(error)), not study
        shown: list[Any] = [html.P(text) for text in (_describe(axis), *notes)]
        try:
            shown += [coverage_view(client.coverage(study, axis), in_full=True)] if study else []
        except BiaslineError as error:
            shown.append(notice(str(error)))
        return dmc.Stack(shown, gap="xs"), not study

    @app.callback(
        output=[Output("goto", "data", allow_duplicate=True), Output("axis-fault", "children")],
        inputs={
            "clicks": [Input("axis-apply", "n_clicks"), Input("axis-save", "n_clicks")],
            "texts": values,
            "study": State("axis-study", "value"),
            "base": State("axis-base", "data"),
        },
        running=[(Output("axis-apply", "loading"), True, False)],
        prevent_initial_call=True,
    )
    def save(clicks: list[int | None], texts: Json, study: str | None, base: Json) -> Any:
        if not any(clicks):  # Dash calls this as the form appears, since `goto` lies outside it
            return no_update
        try:
            axis, _ = axis_of(texts, base)
            if ctx.triggered_id == "axis-save" or not study:
                client.add_axis(axis)
                return ["/axes", None]
            return [f"/studies/{study}?axis={client.apply_axis(study, axis).axis.key}", None]
        except BiaslineError as error:
            return [no_update, notice(str(error), "error")]
