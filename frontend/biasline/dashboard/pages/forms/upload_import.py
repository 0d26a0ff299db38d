"""Upload, last part: previewing the form's answers, and importing by them."""

from contextlib import suppress
from typing import Any

from dash import ALL, Dash, Input, Output, State, no_update

from biasline.client import Client
from biasline.dashboard.components.elements import notice
from biasline.dashboard.components.import_preview import placement_table
from biasline.dashboard.pages.forms import upload_reading
from biasline.dashboard.pages.forms.upload_form import NEW, NO_BASE, TEXTS, form, import_label
from biasline.domain.errors import BiaslineError, InputError
from biasline.domain.importing.imports import ImportPlan
from biasline.domain.importing.names import parse_steps
from biasline.figures.chart import Json


def _plan(where: Json, steps: Json, more: Json | None = None) -> ImportPlan:
    destination = where["destination"]
    typed = {key["key"]: value for key, value in zip(steps["ids"], steps["values"], strict=True)}
    lines = [line for line in (where["lines"] or "").splitlines() if line.strip()]
    return ImportPlan.parse(
        {
            **(
                {"axis": where["axis"]}
                if destination == NEW
                else {destination.partition("-")[0]: destination}
            ),
            "base": None if where["base"] == NO_BASE else where["base"],
            "by_folder": bool(where["by_folder"]),
            "steps": {k: v for k, v in typed.items() if v not in (None, "")} | parse_steps(lines),
            "seed": None if where["seed"] == "" else where["seed"],
            "tokens_per_step": where["tokens"] or None,
            **(more or {}),
        }
    )


def _upload_of(uploads: list[Json] | None, key: str) -> str | None:
    if uploads == []:
        label = TEXTS[key][0].lower()
        raise InputError(f"The {label} has not arrived; wait for it, or choose it again.")
    return uploads[0]["id"] if uploads else None


def register(app: Dash, client: Client) -> None:
    app.clientside_callback(
        f"value => value !== '{NEW}'",
        Output("study-name-box", "hidden"),
        Input("destination", "value"),
    )

    # A base's step is 0, so it is not asked for.
    app.clientside_callback(
        "(base, ids) => [ids.map(({key}) => key === base), ids.every(({key}) => key === base)]",
        Output({"type": "step", "key": ALL}, "disabled"),
        Output("step-questions", "hidden"),
        Input("import-base", "value"),
        State({"type": "step", "key": ALL}, "id"),
    )

    def fields(kind: type[Input | State]) -> Json:
        where = {
            "destination": kind("destination", "value"),
            "axis": kind("import-axis", "value"),
            "base": kind("import-base", "value"),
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
        return [placement_table(placement, asked), import_label(placement), not usable]

    @app.callback(
        output=[
            Output("goto", "data", allow_duplicate=True),
            Output("import-fault", "children"),
            Output("intake", "children", allow_duplicate=True),
        ],
        inputs={
            "clicks": Input("import", "n_clicks"),
            **fields(State),
            "name": State("study-name", "value"),
            "sweep": State("sweep", "checked"),
            "reading": upload_reading.FIELDS,
            "options": State("reading-options", "data"),
            "texts": {key: State(f"{key}-text", "data") for key in TEXTS},
        },
        running=[(Output("import", "loading"), True, False)],
        prevent_initial_call=True,
    )
    def start(clicks: int | None, where: Json, steps: Json, place: Json, **more: Any) -> Any:
        if not clicks:  # Dash calls this as the form appears, since `goto` lies outside it
            return no_update
        try:
            valid, templates, corpus = (_upload_of(more["texts"][key], key) for key in TEXTS)
            typed = upload_reading.typed_options(more["reading"])
            if any(typed[key] != more["options"][key] for key in ("first_row", "start_token")):
                raise InputError("You have changed how the files are read; press Read again first.")
            extras = {
                "encodings": typed["encodings"],
                "name": more["name"] or None,
                "sweep": bool(more["sweep"]),
                "valid": valid,
                "templates": templates and {"upload": templates},
                "corpus": corpus and {"train": corpus},
            }
            imported = client.import_checkpoints(place["intake"], _plan(where, steps, extras))
        except BiaslineError as error:
            with suppress(BiaslineError):  # the text for perplexity may have shown a wrong list
                intake = client.intake(place["intake"])
                if not any(each.model for each in intake.found):
                    return [no_update, no_update, form(client, intake, place.get("study"))]
            return [no_update, notice(str(error), "error"), no_update]
        return [f"/studies/{imported.study}", None, no_update]
