"""Upload, second half: what was found, the questions that are left, and the import."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, Output, State, dcc, html, no_update

from biasline.client import Client
from biasline.dashboard.components.axis_bar import axis_select
from biasline.dashboard.components.elements import action, drop_zone, notice
from biasline.dashboard.components.intake import placement_table, summary
from biasline.domain.errors import BiaslineError, InputError
from biasline.domain.importing.intakes import Found, ImportPlan, Intake, Need, Placement
from biasline.domain.importing.numbering import parse_steps
from biasline.domain.importing.placement import (
    SMALL_MODEL,
    commonest_model,
    default_name,
    home_folders,
)
from biasline.domain.wording import listing, plural
from biasline.figures.chart import Json

_NEW = "new"
_MOST_QUESTIONS = 30
_QUESTIONS: dict[Need, tuple[str, str]] = {
    "vocabulary": (
        "the vocabulary",
        "One word a line in the order of the embedding's rows, with or without counts, or JSON.",
    ),
    "tokenizer": (
        "the tokenizer",
        "tokenizer.json with tokenizer_config.json; or vocab.json with merges.txt; or vocab.txt.",
    ),
    "config": ("config.json", "As `save_pretrained` writes it."),
    "padding": ("the right vocabulary or tokenizer", ""),
}
_TEXTS = {
    "valid": ("Text for perplexity", "Without it there is no perplexity. A few hundred lines do."),
    "templates": (
        "Sentence templates",
        "One a line, with [MASK] or {}. Else the server's default.",
    ),
    "corpus": ("Training text", "For word counts and PMI on the Corpus page."),
}


def form(client: Client, intake: Intake, study: str | None) -> list[Any]:
    found = intake.found
    placement = client.placement(intake.id, ImportPlan())
    asked = [each for each in found if each.needs]
    usable = any(each.model for each in found)
    rows = placement_table(placement, [each.name for each in asked])
    sections = [
        _section("What was found", summary(found), html.Div(rows, id="placement")),
        _missing(asked) if asked else None,
        _steps(placement) if usable else None,
        _destination(client, found, study) if usable else None,
        _options(found) if usable else None,
        html.Div(id="import-fault"),
        dmc.Group(
            [
                dmc.Button(_label(placement), id="import") if usable else None,
                action("Discard" if usable or asked else "Choose other files", "discard-intake"),
            ]
        ),
    ]
    return [dmc.Stack([section for section in sections if section is not None])]


def _section(title: str, *content: Any) -> Any:
    return dmc.Stack([html.H2(title), *content], className="card", gap="sm")


def _label(placement: Placement) -> str:
    return f"Import {plural(len(placement.added), 'checkpoint')}" if placement.added else "Go on"


def _missing(asked: Sequence[Found]) -> Any:
    need = asked[0].needs or "vocabulary"
    thing, hint = _QUESTIONS[need]
    names = listing([each.name for each in asked if each.needs == need], 3)
    message = asked[0].fault.message if asked[0].fault else ""
    # A file that is there but does not fit is explained; the fix is on this page, not a flag.
    why = f"{message.partition(';')[0]}." if " rows" in message else f"It is needed for {names}."
    padded = dmc.Button("The extra rows at the end are padding", id="padded", variant="default")
    return _section(
        f"Add {thing}",
        html.P(why),
        dcc.Store(id="missing-role", data=need),
        drop_zone("missing-upload", f"Choose or drop {thing}", hint, need != "vocabulary"),
        html.Div(padded, hidden=need != "padding"),
    )


def _steps(placement: Placement) -> Any:
    unknown = [
        placed.name
        for placed in placement.checkpoints
        if placed.seed is not None and placed.outcome != "copy" and placed.origin in (None, "order")
    ]
    if not unknown:
        return None
    inputs = [
        dmc.NumberInput(
            id={"type": "step", "key": name},
            label=name,
            min=0,
            allowDecimal=False,
            thousandSeparator=",",
            hideControls=True,
            debounce=300,
        )
        for name in unknown[:_MOST_QUESTIONS]
    ]
    ordered = placement.clock == "position"
    without = "goes on the timeline by its order" if ordered else "is left out"
    return _section(
        f"At which {'step' if ordered else placement.clock} was it saved?",
        html.P(f"The files do not say. A checkpoint with none {without}.", className="hint"),
        dmc.SimpleGrid(inputs, cols=2),
    )


def _destination(client: Client, found: Sequence[Found], wanted: str | None) -> Any:
    """Only studies of the same model are offered."""
    model = commonest_model(found)
    options, chosen = {_NEW: "A new study"}, _NEW
    studies = client.studies(limit=200).items + client.studies(wanted).items * bool(wanted)
    for study in studies:
        first = study.runs[0].model
        if model and first and not study.imported and first.identity == model.identity:
            name = f"{study.name} ({study.id[-4:]})"
            options |= {run.id: f"{name}: add to seed {run.seed}" for run in study.runs}
            options[study.id] = f"{name}: add as a new seed"
            if study.id == wanted:
                chosen = study.runs[0].id if len(study.runs) == 1 else study.id
    other = notice("These are of another model than the study that you came from.")
    folders = set(home_folders([each for each in found if each.model]).values())
    return _section(
        "Where they go",
        other if wanted and chosen == _NEW else None,
        dmc.Select(
            id="destination",
            label="Import into",
            data=[{"value": value, "label": label} for value, label in options.items()],
            value=chosen,
            allowDeselect=False,
        ),
        html.Div(
            dmc.Stack(
                [
                    dmc.TextInput(id="study-name", label="Name", placeholder=default_name(found)),
                    axis_select(client, "import-axis"),
                ],
                gap="sm",
            ),
            id="study-name-box",
        ),
        html.Div(
            dmc.Checkbox(id="by-folder", label="Each folder is a seed of its own"),
            hidden=len(folders) < 2,
        ),
    )


def _options(found: Sequence[Found]) -> Any:
    model = commonest_model(found)
    small = model is not None and model.body_parameters <= SMALL_MODEL
    runs_text = model is not None and model.family != "vectors"
    zones = {
        key: html.Div(
            drop_zone(f"{key}-text", f"{label}: choose or drop a file", hint),
            className="slim",
            hidden=key != "corpus" and not runs_text,
        )
        for key, (label, hint) in _TEXTS.items()
    }
    sweep = dmc.Checkbox(
        id="sweep",
        label="Try the erasers now",
        description="On an early and the last checkpoint. In a large model that takes far longer "
        "than the rest; the Debiasing page can start it later.",
        checked=small,
    )
    rarely = [
        zones["templates"],
        zones["corpus"],
        dmc.NumberInput(
            id="tokens-per-step",
            label="Tokens in a step",
            description="For a timeline in tokens.",
            min=1,
            allowDecimal=False,
            thousandSeparator=",",
            hideControls=True,
            debounce=300,
        ),
        dmc.NumberInput(
            id="import-seed",
            label="Seed",
            description="For all of them, instead of what their names and files say.",
            min=0,
            allowDecimal=False,
            hideControls=True,
            debounce=300,
        ),
        dmc.Textarea(
            id="step-lines",
            label="Steps to correct, one a line",
            placeholder="best.pt=12000",
            autosize=True,
            debounce=500,
        ),
    ]
    more = html.Details(
        [html.Summary("Templates, training text, seed and steps"), dmc.Stack(rarely, mt="sm")]
    )
    return _section("Optional", zones["valid"], sweep, more)


def _plan(where: Json, steps: Json, more: Json | None = None) -> ImportPlan:
    destination = where["destination"]
    typed = {key["key"]: value for key, value in zip(steps["ids"], steps["values"], strict=True)}
    lines = [line for line in (where["lines"] or "").splitlines() if line.strip()]
    return ImportPlan.parse(
        {
            **(
                {"axis": where["axis"]}
                if destination == _NEW
                else {destination.partition("-")[0]: destination}
            ),
            "by_folder": bool(where["by_folder"]),
            "steps": {k: v for k, v in typed.items() if v not in (None, "")} | parse_steps(lines),
            "seed": None if where["seed"] == "" else where["seed"],
            "tokens_per_step": where["tokens"] or None,
            **(more or {}),
        }
    )


def _upload_of(uploads: list[Json] | None, key: str) -> str | None:
    if uploads == []:
        label = _TEXTS[key][0].lower()
        raise InputError(f"The {label} has not arrived; wait for it, or choose it again.")
    return uploads[0]["id"] if uploads else None


def register(app: Dash, client: Client) -> None:
    app.clientside_callback(
        f"value => value !== '{_NEW}'",
        Output("study-name-box", "hidden"),
        Input("destination", "value"),
    )

    def fields(kind: type[Input | State]) -> Json:
        where = {
            "destination": kind("destination", "value"),
            "axis": kind("import-axis", "value"),
            "by_folder": kind("by-folder", "checked"),
            "seed": kind("import-seed", "value"),
            "tokens": kind("tokens-per-step", "value"),
            "lines": kind("step-lines", "value"),
        }
        each = {"type": "step", "key": ALL}
        steps = {"values": kind(each, "value"), "ids": State(each, "id")}
        return {"where": where, "steps": steps, "place": State("upload-place", "data")}

    @app.callback(
        output=[
            Output("placement", "children"),
            Output("import", "children"),
            Output("import", "disabled"),
        ],
        inputs=fields(Input),
    )
    def preview(where: Json, steps: Json, place: Json) -> list[Any]:
        try:
            placement = client.placement(place["intake"], _plan(where, steps))
            asked = [each.name for each in client.intake(place["intake"]).found if each.needs]
        except BiaslineError as error:
            return [notice(str(error), "error"), no_update, True]
        usable = any(placed.outcome != "skipped" for placed in placement.checkpoints)
        return [placement_table(placement, asked), _label(placement), not usable]

    @app.callback(
        output=[
            Output("goto", "data", allow_duplicate=True),
            Output("import-fault", "children"),
        ],
        inputs={
            "clicks": Input("import", "n_clicks"),
            **fields(State),
            "name": State("study-name", "value"),
            "sweep": State("sweep", "checked"),
            "texts": {key: State(f"{key}-text", "data") for key in _TEXTS},
        },
        running=[(Output("import", "loading"), True, False)],
        prevent_initial_call=True,
    )
    def start(clicks: int | None, where: Json, steps: Json, place: Json, **more: Any) -> Any:
        if not clicks:  # Dash calls this as the form appears, since `goto` lies outside it
            return no_update
        try:
            valid, templates, corpus = (_upload_of(more["texts"][key], key) for key in _TEXTS)
            extras = {
                "name": more["name"] or None,
                "sweep": bool(more["sweep"]),
                "valid": valid,
                "templates": templates and {"upload": templates},
                "corpus": corpus and {"train": corpus},
            }
            imported = client.import_checkpoints(place["intake"], _plan(where, steps, extras))
        except BiaslineError as error:
            return [no_update, notice(str(error), "error")]
        return [f"/studies/{imported.study}/unit", None]
