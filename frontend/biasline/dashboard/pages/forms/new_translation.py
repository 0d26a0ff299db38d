"""The form that trains a translation baseline and its τ variants."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, Output, State, html

from biasline.client import Client
from biasline.dashboard.components.elements import kind_tabs, options, settings_table
from biasline.dashboard.components.seeds import chosen_seeds, seed_count, seed_list
from biasline.dashboard.components.translation_forms import (
    destination,
    destination_fields,
    form_end,
    refusal_notice,
    register_destination,
    register_start,
)
from biasline.dashboard.pages.forms.new_run import KINDS
from biasline.domain.presets import parse_changes
from biasline.domain.translation.languages import DIRECTIONS, arrow
from biasline.domain.translation.requests import TrainingRequest
from biasline.domain.translation.settings import (
    PLACEMENTS,
    Scoring,
    Temperature,
    TranslationPreset,
    TranslationSettings,
)
from biasline.figures.chart import Json

_FORM, _VARIANTS = "mt", 4
_NUMBERS = ("steps", "occupations", "skew", "men")


def _number(key: str, label: str, description: str, **more: Any) -> Any:
    return dmc.NumberInput(id=f"{_FORM}-{key}", label=label, description=description, **more)


def _variant(index: int) -> Any:
    """A row with no placement is no variant."""
    usual = Temperature()

    def field(key: str, label: str, **more: Any) -> Json:
        shown = (
            {"label": label} if index == 0 else {"aria-label": f"{label} of variant {index + 1}"}
        )
        identity = {"type": f"{_FORM}-variant", "key": key, "index": index}
        return {"id": identity, "value": getattr(usual, key), **shown, **more}

    inputs = {"states": "Layer's input", "weights": "Attention weights"}
    placed = {"value": [] if index else list(usual.placement), "placeholder": "None" * bool(index)}
    fields = [
        dmc.MultiSelect(**field("placement", "τ in attention of", **placed), data=list(PLACEMENTS)),
        dmc.NumberInput(**field("bound", "λ"), hideControls=True),
        dmc.Select(**field("pooling", "Pooling"), data=["average", "max"], allowDeselect=False),
        dmc.NumberInput(**field("pool_size", "Pool size"), allowDecimal=False, hideControls=True),
        dmc.Select(**field("input", "τ reads"), data=options(inputs), allowDeselect=False),
    ]
    return html.Div(fields, className="variant")


def _advanced(presets: list[TranslationPreset]) -> Any:
    known = TranslationSettings.model_fields | Scoring.model_fields
    fields = {n: f.description for n, f in known.items() if n not in ("temperature", "directions")}
    table = settings_table(fields, {p.name: dict(p.settings) | dict(p.scoring) for p in presets})
    label = "Changes to the preset, one a line"
    changes = dmc.Textarea(id=f"{_FORM}-changes", label=label, placeholder="beam=4", autosize=True)
    return html.Details(
        [
            html.Summary("Training and scoring settings"),
            seed_list(f"{_FORM}-listed"),
            changes,
            table,
        ]
    )


def layout(client: Client, search: str) -> Any:
    presets = client.translation_presets()
    radios = [dmc.Radio(label=p.name, value=p.name, description=p.description) for p in presets]
    whole: Json = {"allowDecimal": False, "thousandSeparator": ",", "hideControls": True}
    numbers = [
        seed_count(f"{_FORM}-seeds", "Two or more can show an effect."),
        _number("steps", "Steps", "Over all directions. Empty: the preset's.", **whole),
        _number("occupations", "Generated occupation sentences", "Empty: the preset's.", **whole),
        _number("skew", "Their stereotype skew", "0 is balanced, 1 always, −1 never.", step=0.1),
        _number("men", "Their share of men", "Above 0.5 teaches a male default.", step=0.05),
    ]
    fields = [
        *destination_fields(client, _FORM, search, trains=True),
        dmc.MultiSelect(
            id=f"{_FORM}-directions",
            label="Directions",
            data=options({"all": "All twelve"} | {key: arrow(key) for key in DIRECTIONS}),
            description="Empty: the preset's.",
            value=[],
        ),
        dmc.RadioGroup(
            dmc.Stack(radios, gap="xs", mt=6), id=f"{_FORM}-preset", label="Preset", value="small"
        ),
        dmc.SimpleGrid(numbers, cols=2),
        html.Div(
            [
                html.H3("Variants"),
                html.P("Each is trained beside a baseline, over the same seeds.", className="hint"),
            ]
        ),
        dmc.Stack([_variant(index) for index in range(_VARIANTS)], gap="xs"),
        dmc.TextInput(
            id=f"{_FORM}-label",
            label="Label",
            description="Needed only to tell these runs from a study's earlier ones.",
        ),
        _advanced(presets),
        *form_end(_FORM, "Start training"),
    ]
    head = html.Header(html.H1("New run"), className="page-head")
    body = [head, kind_tabs("/new", KINDS, True), dmc.Stack(fields, className="card")]
    return html.Div(body, className="narrow", key=f"new/translation{search}")


def _request(form: Json) -> TrainingRequest:
    changes = [line for line in (form["changes"] or "").splitlines() if line.strip()]
    changes += [f"{key}={form[key]}" for key in _NUMBERS if form[key] not in (None, "")]
    if form["directions"]:
        changes.append(f"directions={','.join(form['directions'])}")
    rows: dict[int, Json] = {}
    for identity, value in zip(form["variant_ids"], form["variants"], strict=True):
        rows.setdefault(identity["index"], {})[identity["key"]] = value
    fields = {
        "preset": form["preset"],
        "settings": parse_changes(changes),
        "seeds": chosen_seeds(form["seeds"], form["listed"]),
        "variants": [Temperature.parse(row) for row in rows.values() if row["placement"]],
        "label": form["label"] or None,
    }
    return TrainingRequest.parse(fields | destination(form))


def register(app: Dash, client: Client) -> None:
    keys = ("directions", "preset", "seeds", "listed", "label", "changes", *_NUMBERS)
    variants = {"type": f"{_FORM}-variant", "key": ALL, "index": ALL}
    fields = register_destination(app, _FORM) | {k: State(f"{_FORM}-{k}", "value") for k in keys}
    fields |= {"variants": State(variants, "value"), "variant_ids": State(variants, "id")}

    @app.callback(Output(f"{_FORM}-refusal", "children"), Input(f"{_FORM}-study", "value"))
    def explain(study: str) -> Any:
        return refusal_notice(client, study, "trained")

    def start(form: Json) -> str:
        return f"/studies/{client.train_translators(_request(form)).id}/translation"

    register_start(app, _FORM, fields, start)
