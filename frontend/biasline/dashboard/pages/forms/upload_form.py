"""Upload, second part: what was found, and the questions that are left."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import dcc, html

from biasline.client import Client
from biasline.dashboard.components.axis_choice import axis_choice
from biasline.dashboard.components.elements import action, drop_zone, notice
from biasline.dashboard.components.import_preview import placement_table, summary
from biasline.dashboard.pages.forms import upload_reading
from biasline.domain.formatting import listing, plural
from biasline.domain.importing.arms import arm_names, recipes_of
from biasline.domain.importing.imports import (
    ARM_LIMIT,
    ImportPlan,
    InspectedCheckpoint,
    PendingImport,
    Placement,
)
from biasline.domain.importing.placement import SMALL_MODEL, commonest_model, default_name
from biasline.domain.importing.seeds import home_folders
from biasline.figures.chart import Json

NEW = "new"
NO_BASE = "/"  # no checkpoint has this name
ONE_ARM, BY_FOLDER, BY_ARM = "one", "seeds", "arms"
AS_ARM = "arm:"
"""Before a study's id as a destination: a new arm of it. Before a run's: a new seed of its arm."""
_MOST_QUESTIONS = 30
TEXTS = {
    "valid": (
        "Text for perplexity",
        "A few hundred lines are enough. Leave it out if the study already has one.",
    ),
    "templates": (
        "Sentence templates",
        "One a line, with [MASK] or {}. Else the server's default.",
    ),
    "corpus": ("Training text", "For word counts and PMI on the Corpus page."),
}


def form(client: Client, intake: PendingImport, study: str | None) -> list[Any]:
    found = intake.found
    base = _likely_base(found)
    placement = client.placement(intake.id, ImportPlan(base=base))
    tuned = [each for each in found if each.model and each.name != base and not each.is_base]
    asked = [each for each in found if each.needs]
    usable = any(each.model for each in found)
    rows = placement_table(placement, [each.name for each in asked])
    fields = upload_reading.option_fields(intake.options, asked[0].needs if asked else None)
    sections = [
        _section(
            "What was found",
            summary(found),
            html.Div(rows, id="placement"),
        ),
        _question(asked, fields, _base_sources(client, found, study)) if asked else None,
        _base(found, base) if usable else None,
        _grouping(tuned, placement) if usable else None,
        html.Div(_steps(placement), id="step-questions") if usable else None,
        _destination(client, tuned or found, study, bool(placement.clocks)) if usable else None,
        _options(found, None if asked else fields) if usable else None,
        dmc.Group(
            [
                html.Div(id="import-fault"),
                dmc.Button(import_label(placement), id="import") if usable else None,
                action("Discard" if usable or asked else "Choose other files", "discard-intake"),
            ],
            className="form-actions",
        ),
    ]
    return [dmc.Stack([section for section in sections if section is not None])]


def _section(title: str, *content: Any) -> Any:
    return dmc.Stack([html.H2(title), *content], className="card", gap="sm")


def import_label(placement: Placement) -> str:
    return f"Import {plural(len(placement.added), 'checkpoint')}" if placement.added else "Go on"


def _question(asked: Sequence[InspectedCheckpoint], fields: Any, bases: Json) -> Any:
    title, content = upload_reading.question(asked, bases)
    return _section(title, *content, fields)


def _base_sources(client: Client, found: Sequence[InspectedCheckpoint], study: str | None) -> Json:
    runs = [run for each in (client.studies(study).items if study else ()) for run in each.runs]
    stored = {f"{run.base} (in the study)": {"run": run.id} for run in runs if run.base}
    whole = (each for each in found if each.model and not (each.is_adapter or each.is_base))
    return stored | {each.name: {"checkpoint": each.name} for each in whole}


def _grouping(tuned: Sequence[InspectedCheckpoint], placement: Placement) -> Any:
    """Asked only where there are folders that could be told apart."""
    bases = {each.base for each in tuned}
    tuned = [each for each in tuned if each.name not in bases]
    arms = [*arm_names(recipes_of(tuned, are_several=True)).values()][:ARM_LIMIT]
    folders = set(home_folders(tuned).values())
    choices = {
        ONE_ARM: "One recipe, with the seeds that its files name",
        BY_FOLDER: "One recipe, and each folder is a seed of its own",
        BY_ARM: "Several recipes or models, each an arm",
    }
    offered = [ONE_ARM, *[BY_FOLDER] * (len(folders) > 1), *[BY_ARM] * (len(arms) > 1)]
    names = [
        dmc.TextInput(id={"type": "arm", "key": arm}, label=f"Name for {arm}", placeholder=arm)
        for arm in arms
    ]
    radios = dmc.Stack([dmc.Radio(label=choices[key], value=key) for key in offered], gap="xs")
    section = _section(
        "What are the folders?",
        dmc.RadioGroup(radios, id="grouping", value=BY_ARM if placement.clocks else ONE_ARM),
        html.Div(dmc.SimpleGrid(names, cols=2), id="arm-names"),
    )
    return html.Div(section, hidden=len(offered) < 2)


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


def _destination(
    client: Client, found: Sequence[InspectedCheckpoint], wanted: str | None, has_arms: bool
) -> Any:
    """Runs and arms are offered only where they are of the same model."""
    model = commonest_model(found)
    options, chosen = {NEW: "A new study"}, NEW
    studies = client.studies(limit=200).items + client.studies(wanted).items * bool(wanted)
    for study in (each for each in studies if each.arm.model and not each.imported):
        name = f"{study.name} ({study.id[-4:]})"
        alike = [
            run
            for run in study.runs
            if model and run.model and run.model.identity == model.identity and not has_arms
        ]
        options |= {run.id: f"{name}: add to {run.label}" for run in alike}
        seeds = {run.arm: AS_ARM + run.id for run in reversed(alike)}
        for arm, value in reversed(seeds.items()):
            options[value] = f"{name}: add as a new seed" + f" of {arm}" * study.names_arm
        options[AS_ARM + study.id] = f"{name}: add as {'arms' if has_arms else 'a new arm'}"
        if study.id == wanted:
            chosen = AS_ARM + study.id
            if alike and not study.names_arm and not any(each.is_adapter for each in found):
                chosen = seeds[alike[0].arm] if len(alike) > 1 else alike[0].id
    return _section(
        "Where they go",
        dmc.Select(
            id="destination",
            label="Import into",
            data=[{"value": value, "label": label} for value, label in options.items()],
            value=chosen,
            allowDeselect=False,
        ),
        html.Div(
            dmc.TextInput(
                id="arm-name",
                label="Arm",
                description="A name for this model and recipe, which Compare shows.",
            ),
            id="arm-name-box",
        ),
        dcc.Store(id="arm-default", data=default_name(found)),
        html.Div(
            dmc.Stack(
                [
                    dmc.TextInput(id="study-name", label="Name", placeholder=default_name(found)),
                    axis_choice(client, "import-axis"),
                ],
                gap="sm",
            ),
            id="study-name-box",
        ),
    )


def _likely_base(found: Sequence[InspectedCheckpoint]) -> str | None:
    """For the fine-tunes that do not say: a folder that is called so, or that of the adapters."""
    of_adapters = {each.base for each in found if each.base}
    whole = [each for each in found if each.model and not each.base]
    named = {f.name for f in whole if f.name.rpartition("/")[2] == "base"} or of_adapters
    bases = {each.name: each.model for each in found if each.name in named}
    others = [f.model for f in whole if f.model and f.name not in named | of_adapters]
    if len(bases) != 1 or (base := next(iter(bases.values()))) is None:
        return None
    if not (others or of_adapters - named):
        return None
    return next(iter(bases)) if all(each.identity == base.identity for each in others) else None


def _base(found: Sequence[InspectedCheckpoint], likely: str | None) -> Any:
    """An adapter has its own, so with nothing but adapters there is no question."""
    bases = {each.base for each in found}
    names = [each.name for each in found if each.model and not each.is_adapter]
    unknown = [f for f in found if f.model and not f.base and f.name not in bases]
    is_alone = len(names) == 1
    choices = {NO_BASE: "No" if is_alone else "None of them"}
    choices |= {name: f"Yes, {name} is that run's base" if is_alone else name for name in names}
    section = _section(
        "Is it a fine-tune's base?" if is_alone else "Were they fine-tuned from one of these?",
        dmc.Select(
            id="import-base",
            label="Base model",
            description="The base becomes step 0, and the Overview says what changed since. To "
            "add one later, upload it or fetch it from the hub under Manage → Add checkpoints.",
            data=[{"value": value, "label": label} for value, label in choices.items()],
            value=likely or NO_BASE,
            allowDeselect=False,
            searchable=not is_alone,
        ),
    )
    return html.Div(section, hidden=not unknown)


def base_conflict(adapters: Sequence[InspectedCheckpoint], chosen: str) -> Any:
    """The two bases would give different numbers, so the user says which it is."""
    names = listing([each.name for each in adapters], 3)
    bases = listing([*dict.fromkeys(each.base for each in adapters)], 3)
    text = (
        f"The base of {names} is named as {bases}, but {chosen} has other weights. Choose {bases} "
        f"below, or read the adapters on {chosen}. If they have a base of their own, upload them "
        "apart from the rest."
    )
    button = dmc.Button(f"Read the adapters on {chosen}", id="rebase", mt="xs")
    return notice([html.P(text), button])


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
        label="Try the erasers now" if small else "Follow every measure through the erasers",
        description="On an early and the last checkpoint. The Debiasing page can start it later."
        if small
        else "That takes far longer than the rest. Without it they are still judged by the last "
        "checkpoint's predictions, unless the model is very large.",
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
    unchecked = dcc.Store(id="no-sweep", data=False if small else None)
    return _section("Optional", zones["valid"], sweep, unchecked, more, reading)
