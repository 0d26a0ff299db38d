"""The form that scores an uploaded file of translations, or a translator from the hub."""

from typing import Any
from urllib.parse import urlencode

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, html

from biasline.client import Client
from biasline.dashboard.components.elements import drop_zone, kind_tabs, options
from biasline.dashboard.components.links import link
from biasline.dashboard.components.translation_forms import (
    destination,
    destination_fields,
    english_path,
    form_end,
    refusal_notice,
    register_destination,
    register_start,
    upload_ids,
)
from biasline.dashboard.pages.forms.upload import KINDS
from biasline.domain.studies.study import Study
from biasline.domain.translation.languages import GENDERED, LANGUAGES
from biasline.domain.translation.requests import SystemRequest
from biasline.figures.chart import Json

_FORM, _BY_NAME = "system", "name"
_KINDS = {"file": "A file of translations", "model": "A model on the Hugging Face hub"}


def layout(client: Client, search: str) -> Any:
    hint = (
        "Your system's translation of each sentence of the challenge set, in order: one a line, or "
        "as “source ||| target”."
    )
    languages = options({_BY_NAME: "As the file's name says"} | {k: LANGUAGES[k] for k in GENDERED})
    file = [
        html.Div(id=f"{_FORM}-english"),
        drop_zone(f"{_FORM}-upload", "Choose or drop a file of translations", hint),
        dmc.Select(
            id=f"{_FORM}-language",
            label="Language",
            data=languages,
            description="A name like out.en-de.txt says German.",
            value=_BY_NAME,
            allowDeselect=False,
        ),
    ]
    model = [
        dmc.TextInput(
            id=f"{_FORM}-model",
            label="Public T5 or Marian model",
            description="google-t5/t5-small translates English into French and German.",
            value="google-t5/t5-small",
        ),
        dmc.Checkbox(
            id=f"{_FORM}-sweep",
            label="Sweep a fixed τ over its encoder's attention",
            description="This takes about as long again as scoring it.",
            checked=True,
        ),
    ]
    fields = [
        dmc.SegmentedControl(id=f"{_FORM}-kind", data=options(_KINDS), value="file"),
        html.Div(dmc.Stack(file), id=f"{_FORM}-file-box"),
        html.Div(dmc.Stack(model), id=f"{_FORM}-model-box", hidden=True),
        dmc.TextInput(
            id=f"{_FORM}-label",
            label="The system's name",
            description="Files in several languages with one name are one system.",
            placeholder="By default the file's or the model's",
        ),
        *destination_fields(client, _FORM, search, trains=False),
        *form_end(_FORM, "Score"),
    ]
    head = html.Header(html.H1("Score a translation system"), className="page-head")
    body = [head, kind_tabs("/upload", KINDS, True), dmc.Stack(fields, className="card")]
    return html.Div(body, className="narrow roomy", key=f"upload/translation{search}")


def _request(form: Json) -> SystemRequest:
    fields = {"model": form["model"] or None, "sweep": bool(form["sweep"])}
    if form["kind"] == "file":
        upload = upload_ids(form["files"], "a file of translations")[0]
        language = None if form["language"] == _BY_NAME else form["language"]
        fields = {"upload": upload, "language": language}
    return SystemRequest.parse(fields | {"label": form["label"] or None} | destination(form))


def _scored(study: Study) -> set[tuple[str, str]]:
    """Each system with each of its languages. A model that is yet to be fetched has none."""
    systems = {name: arm.system for name, arm in study.arms.items() if arm.system}
    return {(name, key) for name, own in systems.items() for key in own.gendered or [""]}


def register(app: Dash, client: Client) -> None:
    for kind in _KINDS:
        shown = Output(f"{_FORM}-{kind}-box", "hidden"), Input(f"{_FORM}-kind", "value")
        app.clientside_callback(f"value => value !== '{kind}'", *shown)

    @app.callback(
        Output(f"{_FORM}-refusal", "children"),
        Output(f"{_FORM}-english", "children"),
        Input(f"{_FORM}-study", "value"),
        Input(f"{_FORM}-challenge", "value"),
        Input(f"{_FORM}-kind", "value"),
    )
    def explain(study: str, challenge: str, kind: str) -> tuple[Any, Any]:
        refusal = refusal_notice(client, study, "file" if kind == "file" else "pretrained")
        path = None if refusal else english_path(study, challenge)
        return refusal, path and link("Download the English to translate", href=path)

    fields = {
        key: State(f"{_FORM}-{key}", "value") for key in ("kind", "language", "model", "label")
    }
    fields |= {
        "files": State(f"{_FORM}-upload", "data"),
        "sweep": State(f"{_FORM}-sweep", "checked"),
    }
    fields |= register_destination(app, _FORM)

    def start(form: Json) -> str:
        request = _request(form)
        before = _scored(client.study(request.study)) if request.study else set()
        study = client.score_system(request)
        arm, language = next(iter(_scored(study) - before), (request.label, None))
        view = {"variant": arm, "lang": language}
        query = urlencode({key: value for key, value in view.items() if value})
        return f"/studies/{study.id}/translation?{query}"

    register_start(app, _FORM, fields, start)
