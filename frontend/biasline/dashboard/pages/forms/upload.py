"""Upload, first part: choosing files or a model on the hub, and waiting while they are read."""

from contextlib import suppress
from importlib.resources import as_file, files
from typing import Any
from urllib.parse import parse_qsl, urlencode

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, no_update

from biasline.client import Client
from biasline.dashboard.components.benchmarks import results_button
from biasline.dashboard.components.elements import action, drop_zone, kind_tabs, notice, uploader
from biasline.dashboard.components.forms import form_fault
from biasline.dashboard.components.links import link
from biasline.dashboard.components.polling import STOPPED, Poll
from biasline.dashboard.pages.forms import upload_form, upload_reading
from biasline.domain.errors import BiaslineError, InputError, NotFoundError
from biasline.domain.importing.imports import InspectionRequest, PendingImport
from biasline.domain.importing.layouts import IGNORED
from biasline.domain.studies.bundles import SUFFIX
from biasline.figures.chart import Json

SAMPLE = files("biasline.cli") / "recorded" / "wikipedia-seed-0.safetensors"
_POLL = Poll("intake-poll", 0.7)
_FORMATS = (
    ("Hugging Face", "Causal and masked models, PEFT adapters such as LoRA, and Trainer folders."),
    ("Several recipes", "A folder with the base, and a folder for each recipe and seed."),
    ("nanoGPT", "Its ckpt.pt, as it is."),
    ("LSTM and GRU", "PyTorch's word_language_model, whole or as a state dict, with vocab.txt."),
    ("Word vectors", "word2vec, GloVe, fastText .vec, or .npy with a vocabulary."),
    ("Results", "lm-evaluation-harness's, or a CSV of steps and values. They need no weights."),
    ("A bundle", f"Someone's results, exported as a {SUFFIX} file."),
)
_SAMPLE_HINT = "Nothing at hand? This uploads a small LSTM that was trained on Wikipedia (3 MB)."
_OF_WORDS = ("padded", "first_row", "trust_vocab")
_LABELS = upload_reading.LABELS | {"hub": "A model on the hub", "bases": "Base model"}
KINDS = ("Language model", "Translations or a translator")


def layout(search: str) -> Any:
    """The URL names the intake, so that a reload loses nothing, and the study to add to."""
    place = {k: v for k, v in parse_qsl(search.removeprefix("?")) if k in ("intake", "study")}
    body = _waiting() if "intake" in place else _chooser()
    return html.Div(
        [
            dcc.Store(id="upload-place", data=place),
            html.Header(html.H1("Upload checkpoints"), className="page-head"),
            None if place else kind_tabs("/upload", KINDS, False),
            html.Div(id="upload-fault"),
            *body,
        ],
        className="narrow roomy",
        key=f"upload/{place.get('intake')}",
    )


def _chooser() -> list[Any]:
    skipping: Json = {"data-ignored": IGNORED.pattern}
    zone = drop_zone(
        "checkpoint-upload",
        "Drop checkpoints, a folder or an archive here, or click to choose files",
        "Nothing in a file is ever run, and optimiser state is not sent. If the connection drops, "
        "the upload carries on; after a reload, choose the same files again.",
        multiple=True,
        **skipping,
    )
    folder = uploader(
        "checkpoint-upload", "Choose a folder", True, **skipping | {"data-folder": "true"}
    )
    results = results_button("Import results instead…", None)
    hub = dmc.TextInput(
        id="hub-name",
        label="Or a public model on the Hugging Face hub",
        description="Add @step1000,step2000 or @step* for its revisions. Several models, with "
        "spaces between, become an arm each.",
        placeholder="EleutherAI/pythia-70m",
        flex=1,
    )
    sample = dmc.Button("Try a sample", id="upload-sample", variant="default")
    formats = [part for term, text in _FORMATS for part in (html.Dt(term), html.Dd(text))]
    fields = [
        zone,
        html.Div([folder, results], className="cluster"),
        dmc.Group([hub, dmc.Button("Fetch", id="hub-fetch", variant="default")], align="flex-end"),
        html.Div([sample, html.Span(_SAMPLE_HINT, className="hint")], className="cluster"),
        html.Dl(formats, className="facts"),
    ]
    return [dmc.Stack(fields, className="card")]


def _waiting() -> list[Any]:
    return [
        _POLL.timer(),
        dcc.Store(id="intake-discard"),
        html.Div(id="intake"),
    ]


def _reading(intake: PendingImport) -> Any:
    share = 100 * intake.done / intake.total if intake.total else 100
    count = f" ({intake.done + 1} of {intake.total})" if (intake.total or 0) > intake.done else ""
    return dmc.Stack(
        [
            html.P(f"{intake.stage}{count}…", role="status"),
            dmc.Progress(value=max(share, 4), animated=True, **{"aria-label": "Progress"}),
            html.Div(action("Cancel", "discard-intake")),
        ],
        className="card",
    )


def address(place: Json, intake: str | None) -> str:
    query = {"intake": intake, "study": place.get("study")}
    return f"/upload?{urlencode({key: value for key, value in query.items() if value})}".rstrip("?")


def register(app: Dash, client: Client) -> None:
    outputs = [
        Output("goto", "data", allow_duplicate=True),
        Output("upload-fault", "children", allow_duplicate=True),
    ]
    place = State("upload-place", "data")

    def read(where: Json, **fields: Any) -> tuple[Any, Any]:
        try:
            request = InspectionRequest.parse(fields | {"study": where.get("study")})
            return address(where, client.create_intake(request).id), None
        except BiaslineError as error:
            return no_update, form_fault(error, _LABELS)

    @app.callback(*outputs, Input("checkpoint-upload", "data"), place, prevent_initial_call=True)
    def take_files(uploads: list[Json] | None, where: Json) -> Any:
        if not uploads:
            return no_update
        if len(uploads) == 1 and uploads[0]["name"].endswith(SUFFIX):
            try:
                return f"/studies/{client.import_bundle(uploads[0]['id']).id}", None
            except BiaslineError as error:
                return no_update, notice(str(error), "error")
        return read(where, files=[{"upload": u["id"], "path": u["path"]} for u in uploads])

    @app.callback(
        *outputs,
        Input("hub-fetch", "n_clicks"),
        Input("hub-name", "n_submit"),
        State("hub-name", "value"),
        place,
        prevent_initial_call=True,
    )
    def take_name(clicks: int | None, submits: int | None, name: str | None, where: Json) -> Any:
        if not clicks and not submits:
            return no_update
        if not (name or "").strip():
            return no_update, notice("Type a model's name, like distilbert/distilgpt2.", "error")
        return read(where, hub=name)

    @app.callback(*outputs, Input("upload-sample", "n_clicks"), place, prevent_initial_call=True)
    def take_sample(clicks: int | None, where: Json) -> Any:
        if not clicks:
            return no_update
        try:
            with as_file(SAMPLE) as path:
                upload = client.upload(path).id
        except BiaslineError as error:
            return no_update, notice(str(error), "error")
        return read(where, files=[{"upload": upload, "path": SAMPLE.name}])

    asked, said = (
        State("missing-role", "data", allow_optional=True),
        State("reading-options", "data", allow_optional=True),
    )

    @app.callback(
        *outputs, Input("missing-upload", "data"), asked, said, place, prevent_initial_call=True
    )
    def take_missing(uploads: list[Json] | None, role: Json, options: Json, where: Json) -> Any:
        if not uploads:
            return no_update
        if role["need"] == "base":
            sent = [{"upload": u["id"], "path": u["path"]} for u in uploads]
            return read(where, base=where["intake"], bases={"": {"files": sent}}, **options)
        is_config = role["need"] == "config" and not uploads[1:]
        names = ["config.json"] if is_config else [u["name"] for u in uploads]
        given = [{"upload": u["id"], "path": name} for u, name in zip(uploads, names, strict=True)]
        # What was said of the earlier words does not hold for new ones.
        kept = {key: value for key, value in options.items() if is_config or key not in _OF_WORDS}
        return read(where, base=where["intake"], given=given, **kept)

    @app.callback(
        *outputs,
        Input({"type": "answer", "key": ALL}, "n_clicks"),
        asked,
        said,
        place,
        prevent_initial_call=True,
    )
    def take_answer(clicks: list[int | None], role: Json, options: Json, where: Json) -> Any:
        if not any(clicks):
            return no_update
        answer = role["answers"][ctx.triggered_id["key"]]
        return read(where, base=where["intake"], **options | answer)

    @app.callback(
        *outputs,
        Input("base-use", "n_clicks"),
        State("base-name", "value"),
        asked,
        said,
        place,
        prevent_initial_call=True,
    )
    def take_base(
        clicks: int | None, name: str | None, role: Json, options: Json, where: Json
    ) -> Any:
        if not clicks:
            return no_update
        if not (name := (name or "").strip()):
            return no_update, notice("Choose the base, or type its name on the hub.", "error")
        source = role["bases"].get(name, {"hub": name})
        return read(where, base=where["intake"], bases={"": source}, **options)

    @app.callback(
        *outputs,
        Input("rebase", "n_clicks"),
        State("import-base", "value"),
        said,
        place,
        prevent_initial_call=True,
    )
    def take_chosen_base(clicks: int | None, name: str, options: Json, where: Json) -> Any:
        if not clicks:
            return no_update
        return read(where, base=where["intake"], bases={"": {"checkpoint": name}}, **options)

    @app.callback(
        output=outputs,
        inputs={
            "clicks": Input("read-again", "n_clicks"),
            "fields": upload_reading.FIELDS,
            "options": said,
            "where": place,
        },
        prevent_initial_call=True,
    )
    def read_again(clicks: int | None, fields: Json, options: Json, where: Json) -> Any:
        if not clicks:
            return no_update
        try:
            typed = upload_reading.typed_options(fields)
        except InputError as error:
            return [no_update, notice(str(error), "error")]
        return list(read(where, base=where["intake"], **options | typed))

    @app.callback(*outputs, Input("intake-discard", "data"), place, prevent_initial_call=True)
    def discard(request: object, where: Json) -> Any:
        if not request:
            return no_update
        with suppress(NotFoundError):
            client.discard_intake(where["intake"])
        return address(where, None), None

    @app.callback(
        Output("intake", "children"),
        _POLL.interval(),
        _POLL.tick,
        place,
    )
    def follow(_: int, where: Json) -> tuple[Any, Any]:
        try:
            intake = client.intake(where["intake"])
        except NotFoundError:
            gone = "This upload has been imported or discarded, or is over a day old. "
            return notice([gone, link("Start again", href=address(where, None))]), STOPPED
        except InputError:  # the server is away; the page's banner says so
            return no_update, no_update
        if intake.status == "reading":
            return _reading(intake), no_update
        return upload_form.form(client, intake, where.get("study")), STOPPED
