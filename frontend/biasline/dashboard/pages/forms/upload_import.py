"""Upload, last part: previewing the form's answers, and importing by them."""

from contextlib import suppress
from typing import Any

from dash import ALL, Dash, Input, Output, State, no_update

from biasline.client import Client
from biasline.dashboard.components.elements import notice
from biasline.dashboard.components.forms import form_fault
from biasline.dashboard.components.import_preview import placement_table
from biasline.dashboard.pages.forms import upload_reading
from biasline.dashboard.pages.forms.upload_form import (
    AS_ARM,
    BY_ARM,
    BY_FOLDER,
    NEW,
    NO_BASE,
    TEXTS,
    base_conflict,
    form,
    import_label,
)
from biasline.domain.errors import BiaslineError, InputError
from biasline.domain.formatting import listing
from biasline.domain.importing.bases import read_on_another
from biasline.domain.importing.imports import ImportPlan
from biasline.domain.importing.names import parse_steps
from biasline.figures.chart import Json

_LABELS = upload_reading.LABELS | {
    "name": "Name",
    "arm": "Arm",
    "arm_names": "Name for an arm",
    "seed": "Seed",
    "steps": "A checkpoint's step",
    "tokens_per_step": "Tokens in a step",
}


def _destination(client: Client, where: Json) -> Json:
    destination, has_arms = where["destination"], where["grouping"] == BY_ARM
    key, arm = destination.removeprefix(AS_ARM), (where["arm"] or "").strip() or None
    if destination == NEW:
        return {"axis": where["axis"], "arm": None if has_arms else arm}
    if key == destination:
        return {"run": key}
    if key.startswith("run-"):
        return {"study": (run := client.run(key)).study, "arm": run.arm}
    name = None if has_arms else arm or where["default_arm"]
    if name in client.study(key).arms:
        raise InputError(f"The study has an arm “{name}” already; give the new one another name.")
    return {"study": key, "arm": name}


def _plan(client: Client, where: Json, steps: Json, more: Json | None = None) -> ImportPlan:
    typed = {key["key"]: value for key, value in zip(steps["ids"], steps["values"], strict=True)}
    lines = [line for line in (where["lines"] or "").splitlines() if line.strip()]
    names = zip(where["arm_ids"], where["arm_names"], strict=True)
    return ImportPlan.parse(
        {
            **_destination(client, where),
            "by_arm": where["grouping"] == BY_ARM,
            "arm_names": {key["key"]: name for key, name in names if (name or "").strip()},
            "base": None if where["base"] == NO_BASE else where["base"],
            "by_folder": where["grouping"] == BY_FOLDER,
            "steps": {k: v for k, v in typed.items() if v not in (None, "")} | parse_steps(lines),
            "seed": None if where["seed"] == "" else where["seed"],
            "tokens_per_step": where["tokens"] or None,
            **(more or {}),
        }
    )


def _upload_of(uploads: list[Json] | None, key: str) -> str | None:
    if uploads == []:
        label = TEXTS[key][0].lower()
        raise InputError(f"The {label} has not arrived; wait for it, or remove it.")
    return uploads[0]["id"] if uploads else None


def register(app: Dash, client: Client) -> None:
    app.clientside_callback(
        f"value => value !== '{NEW}'",
        Output("study-name-box", "hidden"),
        Input("destination", "value"),
    )

    app.clientside_callback(
        f"(to, grouping) => [grouping !== '{BY_ARM}', grouping === '{BY_ARM}' || "
        f"!(to === '{NEW}' || to.startsWith('{AS_ARM}study'))]",
        Output("arm-names", "hidden"),
        Output("arm-name-box", "hidden"),
        Input("destination", "value"),
        Input("grouping", "value"),
    )

    # A base's step is 0, so it is not asked for.
    app.clientside_callback(
        "(base, ids) => [ids.map(({key}) => key === base), ids.every(({key}) => key === base)]",
        Output({"type": "step", "key": ALL}, "disabled"),
        Output("step-questions", "hidden"),
        Input("import-base", "value"),
        State({"type": "step", "key": ALL}, "id"),
    )

    app.clientside_callback(  # the fault may have been about the file before
        "() => null",
        Output("import-fault", "children", allow_duplicate=True),
        *(Input(f"{key}-text", "data") for key in TEXTS),
        prevent_initial_call=True,
    )

    def fields(kind: type[Input | State]) -> Json:
        where = {
            "destination": kind("destination", "value"),
            "axis": kind("import-axis", "value"),
            "base": kind("import-base", "value"),
            "grouping": kind("grouping", "value"),
            "arm": kind("arm-name", "value"),
            "default_arm": State("arm-default", "data"),
            "arm_names": kind({"type": "arm", "key": ALL}, "value"),
            "arm_ids": State({"type": "arm", "key": ALL}, "id"),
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
            placement = client.placement(place["intake"], plan := _plan(client, where, steps))
            held = client.study(plan.study).arms if plan.study and placement.clocks else {}
            found = client.intake(place["intake"]).found
        except BiaslineError as error:
            return [form_fault(error, _LABELS), no_update, True]
        if plan.base and (adapters := read_on_another(found, plan.base)):
            return [base_conflict(adapters, plan.base), no_update, True]
        asked = [each.name for each in found if each.needs]
        usable = any(placed.outcome != "skipped" for placed in placement.checkpoints)
        names = listing([f"“{arm}”" for arm in placement.clocks if arm in held] or [""])
        joining = (
            f"The study has {names} already, so these join as more seeds. If they are other "
            "recipes, name them otherwise below."
        )
        table = [notice(joining) if names else None, *placement_table(placement, asked)]
        return [table, import_label(placement), not usable]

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
            "no_sweep": State("no-sweep", "data"),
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
            if any(
                typed[key] != more["options"][key] for key in ("first_row", "start_token", "dtype")
            ):
                raise InputError("You have changed how the files are read; press Read again first.")
            extras = {
                "encodings": typed["encodings"],
                "name": more["name"] or None,
                "sweep": True if more["sweep"] else more["no_sweep"],
                "valid": valid,
                "templates": templates and {"upload": templates},
                "corpus": corpus and {"train": corpus},
            }
            imported = client.import_checkpoints(
                place["intake"], _plan(client, where, steps, extras)
            )
        except BiaslineError as error:
            with suppress(BiaslineError):  # the text for perplexity may have shown a wrong list
                intake = client.intake(place["intake"])
                if not any(each.model for each in intake.found):
                    return [no_update, no_update, form(client, intake, place.get("study"))]
            return [no_update, form_fault(error, _LABELS), no_update]
        page = "/compare" * client.study(imported.study).names_arm
        return [f"/studies/{imported.study}{page}", None, no_update]
