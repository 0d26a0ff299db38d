"""Upload: what a checkpoint still lacks, and the options by which its files are read."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import State, dcc, html

from biasline.dashboard.components.elements import drop_zone
from biasline.dashboard.components.encodings import encoding_field, typed_encodings
from biasline.domain.formatting import listing
from biasline.domain.importing.imports import InspectedCheckpoint, Need
from biasline.domain.importing.options import ReadingOptions
from biasline.figures.chart import Json

_FILES: dict[Need, tuple[str, str]] = {
    "vocabulary": (
        "the vocabulary",
        "One word a line in the order of the embedding's rows, with or without counts, or JSON.",
    ),
    "tokenizer": (
        "the tokenizer",
        "tokenizer.json with tokenizer_config.json; or vocab.json with merges.txt; or vocab.txt.",
    ),
    "config": ("config.json", "As `save_pretrained` writes it."),
    "base": ("the base model", "Its folder, or an archive of it."),
    "padding": ("the right vocabulary or tokenizer", ""),
}
_TITLES: dict[Need, str] = {
    "weights": "Choose the weights",
    "encoding": "Name the encoding",
    "start_token": "Correct the start token",
}
LABELS = {
    "encodings": "Encoding",
    "first_row": "Row of the word list's first word",
    "start_token": "Start token",
}
FIELDS = {
    "encoding": State("encoding", "value"),
    "first_row": State("first-row", "value"),
    "start_token": State("start-token", "value"),
    "bfloat16": State("bfloat16", "checked"),
    "no_start_token": State("no-start-token", "checked"),
}


def question(asked: Sequence[InspectedCheckpoint], bases: Json) -> tuple[str, list[Any]]:
    """The title and content of the card for the first thing that is lacking.

    `bases` are the sources that an adapter's may be chosen from, by their labels.
    """
    first = asked[0]
    need, message = first.needs or "vocabulary", first.fault.message if first.fault else ""
    thing, hint = _FILES.get(need, ("", ""))
    names = listing([each.name for each in asked if each.needs == need], 3)
    # What is there but does not fit is explained; the fix is on this page, not a flag.
    is_there = " row" in message or first.answers or not thing or need == "base"
    why = f"{message.partition(';')[0]}." if is_there else f"It is needed for {names}."
    buttons = [
        dmc.Button(label, id={"type": "answer", "key": label}, variant="default")
        for label in first.answers
    ]
    answers = {
        label: said.model_dump(exclude_defaults=True) for label, said in first.answers.items()
    }
    zone = drop_zone("missing-upload", f"Choose or drop {thing}", hint, need != "vocabulary")
    return _TITLES.get(need, f"Add {thing}"), [
        html.P(why),
        dcc.Store(id="missing-role", data={"need": need, "answers": answers, "bases": bases}),
        _base_choice(bases) if need == "base" else None,
        zone if thing else None,
        dmc.Group(buttons) if buttons else None,
    ]


def _base_choice(bases: Json) -> Any:
    name = dmc.Autocomplete(
        id="base-name",
        label="Base model",
        description="One of those offered, or a public model on the Hugging Face hub.",
        data=[*bases],
        flex=1,
    )
    return dmc.Group([name, dmc.Button("Use it", id="base-use")], align="flex-end")


def option_fields(options: ReadingOptions, need: Need | None) -> Any:
    """Open where one of them is what is asked for."""
    encoding = encoding_field("encoding")
    named = (f"{file}={label}".removeprefix("=") for file, label in options.encodings.items())
    encoding.value = ", ".join(named)
    fields = [
        encoding,
        dmc.NumberInput(
            id="first-row",
            label=LABELS["first_row"],
            description="Counted from 0. Only if the embedding has more rows than words.",
            value="" if options.first_row is None else options.first_row,
            min=0,
            allowDecimal=False,
            hideControls=True,
        ),
        dmc.TextInput(
            id="start-token",
            label=LABELS["start_token"],
            description="What a causal model reads before each sentence; by default its own.",
            value=options.start_token or "",
        ),
        dmc.Checkbox(
            id="no-start-token", label="No start token", checked=options.start_token == ""
        ),
        dmc.Checkbox(
            id="bfloat16",
            label="Measure in bfloat16",
            description="It halves a Transformer's memory, and makes its numbers less exact.",
            checked=options.dtype == "bfloat16",
        ),
        html.Div(dmc.Button("Read again", id="read-again", variant="default")),
        dcc.Store(id="reading-options", data=options.model_dump()),
    ]
    return html.Details(
        [html.Summary("How the files are read"), dmc.Stack(fields, mt="sm")],
        open=need in ("encoding", "start_token"),
    )


def typed_options(fields: Json) -> Json:
    """From the values of `FIELDS`."""
    return {
        "encodings": typed_encodings(fields["encoding"]),
        "dtype": "bfloat16" if fields["bfloat16"] else None,
        "first_row": None if fields["first_row"] == "" else fields["first_row"],
        "start_token": "" if fields["no_start_token"] else fields["start_token"] or None,
    }
