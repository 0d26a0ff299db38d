"""Defining an axis, or a new version of one; seeing its coverage; applying it to a study."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, no_update
from dash.exceptions import PreventUpdate

from biasline.client import Client
from biasline.dashboard.components.axis_choice import choose_axis
from biasline.dashboard.components.axis_fields import FOLDED, LABELS, axis_fields, field_id
from biasline.dashboard.components.axis_sources import (
    ZONES,
    axis_sources,
    draft_request,
    question_fields,
)
from biasline.dashboard.components.coverage import coverage_view
from biasline.dashboard.components.elements import message_page, notice, options
from biasline.dashboard.components.forms import form_fault
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.form import (
    FIELDS,
    Texts,
    axis_of,
    filled_from,
    listed_targets,
    outdated,
    texts_of,
)
from biasline.domain.axes.requests import PASTED
from biasline.domain.errors import BiaslineError, InputError
from biasline.domain.field_errors import labelled
from biasline.domain.formatting import listing, plural, sentence_case, without_flags
from biasline.figures.chart import Json

_ANSWERS = {"type": "axis-answer", "topic": ALL, "file": ALL}
_UNREAD = "First answer the question or mend the fault at the top."
_MEMBERS = "Your role is viewer, so you can read the lists but not try or save them."


def layout(client: Client, search: str, in_dialog: bool = False) -> Any:
    query = dict(parse_qsl(search.removeprefix("?")))
    try:
        study = client.study(query["study"]) if query.get("study") else None
        base = _base(client, query.get("from"), study.id if study else None)
    except InputError as error:
        return message_page("Not available", str(error))
    texts = texts_of(base.as_file() if base else {})
    studies = [*([study] if study else []), *client.studies(limit=200).items]
    usable = {s.id: f"{s.name} ({s.id[-4:]})" for s in studies if not (s.translation or s.imported)}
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
        html.P(_UNREAD, id="axis-unread", className="hint", hidden=True),
        html.Div(id="axis-fault"),
        dmc.Group(
            [
                html.Div(
                    dmc.Button("Save and apply to the study", id="axis-apply", disabled=not study),
                    hidden=in_dialog,
                ),
                dmc.Button("Save and use it", id="axis-save")
                if in_dialog
                else dmc.Button("Only save", id="axis-save", variant="default"),
            ]
        ),
    ]
    advice = "Changes are saved as a new version; what was measured on this one stays."
    may_write = client.me().may("member")
    form = dmc.Stack(
        [
            dcc.Store(id="axis-base", data=texts),
            dcc.Store(id="axis-request"),
            dcc.Store(id="axis-texts", data=[texts.get(key, "") for key in FIELDS]),
            html.Header(
                [
                    html.H1(f"The axis {base.label}" if base else "New axis"),
                    html.P(advice if may_write else _MEMBERS, className="hint") if base else None,
                ],
                hidden=in_dialog,
            ),
            html.Div(dmc.Stack(axis_sources(), className="card", gap="sm"), hidden=not may_write),
            dmc.Stack([*axis_fields(texts), html.Div(id="axis-cleared")], className="card"),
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


def _folded(keys: Iterable[str]) -> str:
    return listing(list(dict.fromkeys(FOLDED[key] for key in keys if key in FOLDED)))


def _is_unread(said: Json | None) -> bool:
    """While a file or a table is unread, as with an open question, the fields hold older lists."""
    return said is not None and "info" not in said["props"]["className"]


def _cleared(before: Texts, after: Texts) -> Any:
    names = _folded(key for key in FOLDED if before.get(key) and after.get(key) == "")
    return notice(f"Cleared with the lists they belonged to: {names}.", "info") if names else None


def register(app: Dash, client: Client) -> None:
    values = {key: State(field_id(key), "value") for key in FIELDS}
    fields = {key: Output(field_id(key), "value", allow_duplicate=True) for key in FIELDS}
    app.clientside_callback(
        "(...texts) => Biasline.settle('axis-texts', texts)",
        *(Input(field_id(key), "value") for key in FIELDS),
    )

    @app.callback(
        Output("axis-dialog", "opened"),
        Output("axis-dialog-form", "children"),
        Input("define-axis", "n_clicks"),
        prevent_initial_call=True,
    )
    def open_dialog(clicks: int) -> tuple[bool, Any]:
        return True, layout(client, "", in_dialog=True) if clicks == 1 else no_update

    @app.callback(
        Output("axis-apply", "disabled"),
        Output("axis-save", "disabled"),
        Output("axis-preview", "hidden"),
        Output("axis-unread", "hidden"),
        Input("axis-read", "children"),
        Input("axis-study", "value"),
    )
    def allow_saving(said: Json | None, study: str | None) -> tuple[bool, ...]:
        unread = _is_unread(said)
        return unread or not study, unread, unread, not unread

    @app.callback(
        *(Output(zone, "data") for zone in ZONES),
        *(Output(f"{zone}-status", "children") for zone in ZONES),
        Output("axis-table", "value"),
        Input("axis-forget", "n_clicks"),
        prevent_initial_call=True,
    )
    def forget(_: int) -> list[Any]:
        return [*[None] * (2 * len(ZONES)), ""]

    def written(texts: Texts) -> dict[str, Any]:
        """An empty choice is None."""
        return {key: texts.get(key, no_update) for key in FIELDS} | (
            {"high_for": None} if texts.get("high_for") == "" else {}
        )

    @app.callback(
        output={
            "said": Output("axis-read", "children"),
            "questions": Output("axis-questions", "children"),
            "no_files": Output("axis-encoding-box", "hidden"),
            "request": Output("axis-request", "data"),
            "base": Output("axis-base", "data", allow_duplicate=True),
            "cleared": Output("axis-cleared", "children", allow_duplicate=True),
            "fields": fields,
        },
        inputs={
            "sources": {
                "pasted": Input("axis-table", "value"),
                "encoding": Input("axis-encoding", "value"),
                **{zone: Input(zone, "data") for zone in ZONES},
            },
            "answers": Input(_ANSWERS, "value"),
            "texts": values,
            "base": State("axis-base", "data"),
            "last": State("axis-request", "data"),
        },
        prevent_initial_call=True,
    )
    def read(sources: Json, answers: Any, texts: Json, base: Json, last: Json | None) -> Json:
        result: Json = dict.fromkeys(("said", "questions", "request", "base", "cleared"), no_update)
        result |= {"fields": written({}), "no_files": not any(sources[zone] for zone in ZONES)}
        if ctx.triggered_id in ZONES and sources[ctx.triggered_id] == []:  # it is still being sent
            return result
        try:
            if (
                request := draft_request(
                    sources, ctx.triggered_id, ctx.args_grouping["answers"], last
                )
            ) is None:
                return result | {"said": None, "questions": [], "request": None}
            result["request"] = request.model_dump(mode="json")
            if result["request"] == last:  # Dash calls this again as the questions appear
                return result
            known = {"target_words": tuple(listed_targets(texts))}
            draft = client.read_axis_files(request.model_copy(update=known))
        except BiaslineError as error:
            text = re.sub(f"^{PASTED}", sentence_case(PASTED), without_flags(str(error)))
            is_new = ctx.triggered_id in (*ZONES, "axis-table")
            return result | {
                "said": notice(text, "error"),
                "questions": [] if is_new else no_update,
            }
        result["questions"] = question_fields(draft.questions)
        if not draft.fields:
            return result | {"said": notice("Answer the question to fill the fields below.")}
        filled, base = filled_from(draft.fields, texts, base)
        said = notice([html.P(t) for t in ("Read into the fields below.", *draft.notes)], "info")
        shown = {"said": said, "cleared": _cleared(texts, filled)}
        changes = {key: text for key, text in filled.items() if text != (texts[key] or "")}
        return result | shown | {"base": base, "fields": written(changes)}

    @app.callback(
        output={
            "base": Output("axis-base", "data", allow_duplicate=True),
            "cleared": Output("axis-cleared", "children", allow_duplicate=True),
            "fields": fields,
        },
        inputs={
            "_": Input("axis-texts", "data"),
            "texts": values,
            "base": State("axis-base", "data"),
        },
        prevent_initial_call=True,
    )
    def clear(_: Any, texts: Json, base: Json) -> Any:
        """Lists that are replaced by typing take what belonged to them along too."""
        if not (gone := {key: text for key, text in outdated(texts, base).items() if not text}):
            raise PreventUpdate
        return {"base": base | gone, "cleared": _cleared(texts, gone), "fields": written(gone)}

    @app.callback(
        Output("axis-preview", "children"),
        Input("axis-texts", "data"),
        Input("axis-study", "value"),
    )
    def preview(typed: list[str | None] | None, study: str | None) -> Any:
        if not typed or not any(typed):
            return None
        texts = dict(zip(FIELDS, typed, strict=True))
        try:
            axis, notes = axis_of(texts | {"name": texts["name"] or "new"})
        except InputError as error:
            return notice(labelled(error, LABELS))
        own = _folded(key for key in FOLDED if texts[key])
        also = [f"It also has its own {own}, under “Sentences, tests and source”."] * bool(own)
        shown: list[Any] = [html.P(text) for text in (_describe(axis), *also, *notes)]
        try:
            shown += [coverage_view(client.coverage(study, axis), in_full=True)] if study else []
        except BiaslineError as error:
            shown.append(notice(str(error)))
        return dmc.Stack(shown, gap="xs")

    @app.callback(
        output=[Output("goto", "data", allow_duplicate=True), Output("axis-fault", "children")],
        inputs={
            "clicks": [Input("axis-apply", "n_clicks"), Input("axis-save", "n_clicks")],
            "texts": values,
            "study": State("axis-study", "value"),
            "base": State("axis-base", "data"),
            "said": State("axis-read", "children"),
            "choice": State("axis-choice", "data", allow_optional=True),
        },
        running=[(Output("axis-apply", "loading"), True, False)],
        prevent_initial_call=True,
    )
    def save(
        clicks: list[int | None],
        texts: Json,
        study: str | None,
        base: Json,
        said: Json | None,
        choice: str | None,
    ) -> Any:
        if not any(clicks):  # Dash calls this as the form appears, since `goto` lies outside it
            return no_update
        try:
            if _is_unread(said):
                raise InputError(_UNREAD)
            axis, _ = axis_of(texts | outdated(texts, base))
            if choice:
                choose_axis(client, choice, client.add_axis(axis).key)
                return [no_update, None]
            if ctx.triggered_id == "axis-save" or not study:
                client.add_axis(axis)
                return ["/axes", None]
            client.require_words(study, axis)
            return [f"/studies/{study}?axis={client.apply_axis(study, axis).axis.key}", None]
        except BiaslineError as error:
            return [no_update, form_fault(error, LABELS)]
