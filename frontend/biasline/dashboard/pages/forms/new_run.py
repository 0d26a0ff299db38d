"""The New run form."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, html, no_update

from biasline.client import Client
from biasline.dashboard.components.axis_choice import axis_choice
from biasline.dashboard.components.elements import (
    drop_zone,
    kind_tabs,
    options,
    settings_table,
)
from biasline.dashboard.components.encodings import encoding_field, typed_encodings
from biasline.dashboard.components.forms import form_fault
from biasline.dashboard.components.links import link
from biasline.dashboard.components.seeds import chosen_seeds, seed_count, seed_list
from biasline.domain.axes.templates import BUILTIN, STS_B, STS_B_LICENCE
from biasline.domain.corpora import Dataset, assign_parts
from biasline.domain.errors import BiaslineError, CorpusError, InputError
from biasline.domain.presets import Preset, TrainingSettings, parse_changes
from biasline.domain.studies.requests import StudyRequest
from biasline.figures.chart import Json

KINDS = ("Language model", "Translation")
_UPLOAD, _DEFAULT = "upload", "default"
_TEMPLATES = {
    _DEFAULT: "The axis's own; else STS-B if the server has it; else the built-in ones",
    BUILTIN: "Built in",
    STS_B: f"STS-B, as in the paper ({STS_B_LICENCE})",
    _UPLOAD: "My own file…",
}
_CHANGED = {
    "tiny": "The preset below is now “tiny”, which is enough for generated text.",
    "small": "The preset below is now “small”, as “tiny” is too short for real text.",
}
_TOO_SHORT = "The preset stays “tiny”, as you chose. On real text its curves will stay flat."
_LABELS = {"name": "Name", "seeds": "Particular seeds", "encodings": "Encoding", "axis": "Axis"}


def _dataset_label(dataset: Dataset) -> str:
    return dataset.description + ("" if dataset.at_hand else f" (downloads; {dataset.licence})")


def _drop_zone(key: str, label: str, hint: str, multiple: bool) -> Any:
    return html.Div(drop_zone(key, label, hint, multiple), id=f"{key}-box", hidden=True)


def _advanced(presets: list[Preset]) -> Any:
    fields = {name: field.description for name, field in TrainingSettings.model_fields.items()}
    changes = dmc.Textarea(
        id="changes",
        label="Changes to the preset, one a line",
        placeholder="dropout=0.1",
        autosize=True,
        minRows=2,
    )
    table = settings_table(fields, {preset.name: dict(preset.settings) for preset in presets})
    return html.Details([html.Summary("Training settings"), seed_list("seed-list"), changes, table])


def layout(client: Client) -> Any:
    presets = client.presets()
    corpora = {_UPLOAD: "My own text…"} | {d.name: _dataset_label(d) for d in client.datasets()}
    radios = [dmc.Radio(label=p.name, value=p.name, description=p.description) for p in presets]
    fields = [
        dmc.Select(
            id="corpus",
            label="Corpus",
            data=options(corpora),
            value="generated",
            allowDeselect=False,
        ),
        html.Div(id="preset-note", role="status", className="notice info", hidden=True),
        _drop_zone(
            "corpus-upload",
            "Choose or drop a text file",
            "Text or JSON Lines, plain or .gz, .xz or .bz2. Give one file, or train.txt with "
            "valid.txt and test.txt.",
            multiple=True,
        ),
        axis_choice(client, "axis"),
        dmc.Checkbox(
            id="focus",
            label="Keep only the sentences with the axis's words or targets",
            description="A small model learns the axis sooner, but the corpus's statistics change.",
        ),
        dmc.RadioGroup(
            html.Div(dmc.Stack(radios, gap="xs", mt=6), id="presets"),
            id="preset",
            label="Preset",
            value="tiny",
        ),
        dmc.SimpleGrid(
            [
                seed_count("seeds", "Two or more give bands."),
                dmc.NumberInput(
                    id="max-tokens",
                    label="Tokens to train on",
                    description="Empty: the preset's.",
                    min=1,
                    allowDecimal=False,
                    thousandSeparator=",",
                    hideControls=True,
                ),
            ],
            cols=2,
        ),
        dmc.Select(
            id="templates",
            label="Sentence templates",
            data=options(_TEMPLATES),
            value=_DEFAULT,
            allowDeselect=False,
        ),
        _drop_zone(
            "templates-upload",
            "Choose or drop a template file",
            "One sentence a line, with [MASK] or {} where the word goes.",
            multiple=False,
        ),
        html.Div(encoding_field("encoding"), id="encoding-box", hidden=True),
        dmc.TextInput(id="name", label="Name", placeholder="By default the corpus and the preset"),
        _advanced(presets),
        html.Div(id="form-fault"),
        dmc.Group(
            [
                dmc.Button("Start training", id="start"),
                link("Cancel", href="/", className="button"),
            ]
        ),
    ]
    head = html.Header(html.H1("New run"), className="page-head")
    tabs = kind_tabs("/new", KINDS, False)
    return html.Div(
        [head, tabs, dmc.Stack(fields, className="card")], className="narrow", key="new"
    )


def _request(form: Json) -> StudyRequest:
    corpus, templates = form["corpus"], form["templates"]
    if corpus == _UPLOAD:
        uploads = {upload["name"]: upload["id"] for upload in form["corpus_files"] or ()}
        if not uploads:
            raise InputError("Choose a text file, and wait until it has been sent.")
        parts = assign_parts(list(uploads), "the chosen files") if len(uploads) > 1 else {}
        if unused := uploads.keys() - parts.values() if parts else None:
            raise InputError(
                f"{min(unused)} is not named as a train, valid or test file; leave it out."
            )
        corpus = {part: uploads[name] for part, name in parts.items()} or {
            "train": min(uploads.values())
        }
    if templates == _UPLOAD:
        if not form["template_files"]:
            raise InputError("Choose a template file, and wait until it has been sent.")
        templates = {"upload": form["template_files"][0]["id"]}
    changes = [line for line in (form["changes"] or "").splitlines() if line.strip()]
    changes += [] if form["tokens"] in (None, "") else [f"max_tokens={form['tokens']}"]
    return StudyRequest.parse(
        {
            "corpus": corpus,
            "name": form["name"] or None,
            "preset": form["preset"],
            "settings": parse_changes(changes),
            "seeds": chosen_seeds(form["seeds"], form["seed_list"]),
            "templates": None if templates == _DEFAULT else templates,
            "axis": form["axis"],
            "focus": bool(form["focus"]),
            "encodings": typed_encodings(form["encoding"]),
        }
    )


def register(app: Dash, client: Client) -> None:
    for key in ("corpus", "templates"):
        shown = Output(f"{key}-upload-box", "hidden")
        app.clientside_callback(f"value => value !== '{_UPLOAD}'", shown, Input(key, "value"))

    app.clientside_callback(
        f"(...values) => !values.includes('{_UPLOAD}')",
        Output("encoding-box", "hidden"),
        Input("corpus", "value"),
        Input("templates", "value"),
    )
    app.clientside_callback(  # the fault was about the file before
        "uploads => uploads ? null : dash_clientside.no_update",
        Output("form-fault", "children", allow_duplicate=True),
        Input("corpus-upload", "data"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output("preset", "value"),
        Output("preset-note", "children"),
        Output("preset-note", "hidden"),
        Input("corpus", "value"),
        Input("presets", "n_clicks"),
        Input("preset", "value"),
        prevent_initial_call=True,
    )
    def fit_preset(corpus: str, chosen: int | None, preset: str) -> tuple[Any, str, bool]:
        """On real text the tiny preset's curves stay flat. One that was clicked is kept."""
        fitting = "tiny" if corpus.startswith("generated") else "small"
        if chosen or preset == fitting:
            return no_update, _TOO_SHORT, (preset, fitting) != ("tiny", "small")
        return fitting, _CHANGED[fitting], False

    fields = {
        key: State(key, "value")
        for key in ("corpus", "preset", "seeds", "templates", "name", "changes", "axis", "encoding")
    }
    fields |= {
        "seed_list": State("seed-list", "value"),
        "tokens": State("max-tokens", "value"),
        "focus": State("focus", "checked"),
        "corpus_files": State("corpus-upload", "data"),
        "template_files": State("templates-upload", "data"),
    }

    @app.callback(
        output=[
            Output("goto", "data", allow_duplicate=True),
            Output("form-fault", "children"),
            Output("corpus-upload", "data"),
            Output("corpus-upload-status", "children"),
        ],
        inputs={"clicks": Input("start", "n_clicks"), "form": fields},
        running=[(Output("start", "loading"), True, False)],
        prevent_initial_call=True,
    )
    def start(clicks: int | None, form: Json) -> Any:
        if not clicks:  # Dash calls this as the form appears, since `goto` lies outside it
            return no_update
        try:
            study = client.create_study(_request(form))
        except BiaslineError as error:
            # The server drops a refused corpus; after any other fault the upload is still good.
            uploads = None if isinstance(error, CorpusError) else no_update
            tokens = {} if form["tokens"] in (None, "") else {"max_tokens": "Tokens to train on"}
            return [no_update, form_fault(error, _LABELS | tokens), uploads, uploads]
        return [f"/studies/{study.id}/unit", None, no_update, no_update]
