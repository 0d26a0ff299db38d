"""Upload, second part: what was found, and the questions that are left."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import html

from biasline.client import Client
from biasline.dashboard.components.axis_bar import axis_select
from biasline.dashboard.components.elements import action, drop_zone, notice
from biasline.dashboard.components.import_preview import placement_table, summary
from biasline.dashboard.pages.forms import upload_reading
from biasline.domain.formatting import plural
from biasline.domain.importing.imports import (
    ImportPlan,
    InspectedCheckpoint,
    PendingImport,
    Placement,
)
from biasline.domain.importing.placement import SMALL_MODEL, commonest_model, default_name
from biasline.domain.importing.seeds import home_folders

NEW = "new"
NO_BASE = "/"  # no checkpoint has this name
_MOST_QUESTIONS = 30
TEXTS = {
    "valid": ("Text for perplexity", "Without it there is no perplexity. A few hundred lines do."),
    "templates": (
        "Sentence templates",
        "One a line, with [MASK] or {}. Else the server's default.",
    ),
    "corpus": ("Training text", "For word counts and PMI on the Corpus page."),
}


def form(client: Client, intake: PendingImport, study: str | None) -> list[Any]:
    found = intake.found
    placement = client.placement(intake.id, ImportPlan())
    asked = [each for each in found if each.needs]
    usable = any(each.model for each in found)
    rows = placement_table(placement, [each.name for each in asked])
    folders = set(home_folders([each for each in found if each.model]).values())
    apart = html.Div(
        dmc.Checkbox(id="by-folder", label="Each folder is a seed of its own"),
        hidden=len(folders) <= max(1, len({placed.seed for placed in placement.added})),
    )
    fields = upload_reading.option_fields(intake.options, asked[0].needs if asked else None)
    sections = [
        _section(
            "What was found",
            summary(found),
            html.Div(rows, id="placement"),
            apart if usable else None,
        ),
        _question(asked, fields) if asked else None,
        _base(found) if usable else None,
        html.Div(_steps(placement), id="step-questions") if usable else None,
        _destination(client, found, study) if usable else None,
        _options(found, None if asked else fields) if usable else None,
        html.Div(id="import-fault"),
        dmc.Group(
            [
                dmc.Button(import_label(placement), id="import") if usable else None,
                action("Discard" if usable or asked else "Choose other files", "discard-intake"),
            ]
        ),
    ]
    return [dmc.Stack([section for section in sections if section is not None])]


def _section(title: str, *content: Any) -> Any:
    return dmc.Stack([html.H2(title), *content], className="card", gap="sm")


def import_label(placement: Placement) -> str:
    return f"Import {plural(len(placement.added), 'checkpoint')}" if placement.added else "Go on"


def _question(asked: Sequence[InspectedCheckpoint], fields: Any) -> Any:
    title, content = upload_reading.question(asked)
    return _section(title, *content, fields)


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


def _destination(client: Client, found: Sequence[InspectedCheckpoint], wanted: str | None) -> Any:
    """Only studies of the same model are offered."""
    model = commonest_model(found)
    options, chosen = {NEW: "A new study"}, NEW
    studies = client.studies(limit=200).items + client.studies(wanted).items * bool(wanted)
    for study in studies:
        name = f"{study.name} ({study.id[-4:]})"
        alike = [
            run
            for run in study.runs
            if model and run.model and run.model.identity == model.identity
        ]
        if study.imported or not alike:
            continue
        options |= {run.id: f"{name}: add to {run.label}" for run in alike}
        if takes_seed := alike[0].arm == study.arm.name:
            options[study.id] = (
                f"{name}: add as a new seed" + f" of {study.arm.name}" * study.names_arm
            )
        if study.id == wanted:
            chosen = study.id if takes_seed and len(alike) > 1 else alike[0].id
    other = notice("These are of another model than the study that you came from.")
    return _section(
        "Where they go",
        other if wanted and chosen == NEW else None,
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
    )


def _base(found: Sequence[InspectedCheckpoint]) -> Any:
    names = [each.name for each in found if each.model]
    is_alone = len(names) == 1
    choices = {NO_BASE: "No" if is_alone else "None of them"}
    choices |= {name: f"Yes, {name} is that run's base" if is_alone else name for name in names}
    return _section(
        "Is it a fine-tune's base?" if is_alone else "Were they fine-tuned from one of these?",
        dmc.Select(
            id="import-base",
            label="Base model",
            description="The base becomes step 0, and the Overview says what changed since. To "
            "add one later, upload it or fetch it from the hub under Manage → Add checkpoints.",
            data=[{"value": value, "label": label} for value, label in choices.items()],
            value=NO_BASE,
            allowDeselect=False,
            searchable=not is_alone,
        ),
    )


def _options(found: Sequence[InspectedCheckpoint], reading: Any) -> Any:
    model = commonest_model(found)
    small = model is not None and model.body_parameters <= SMALL_MODEL
    runs_text = model is not None and model.family != "vectors"
    zones = {
        key: html.Div(
            drop_zone(f"{key}-text", f"{label}: choose or drop a file", hint),
            className="slim",
            hidden=key != "corpus" and not runs_text,
        )
        for key, (label, hint) in TEXTS.items()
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
    return _section("Optional", zones["valid"], sweep, more, reading)
