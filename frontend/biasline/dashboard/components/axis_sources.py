"""The top of the axis form: a pasted table or files, and the questions that they leave open."""

import re
from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import html

from biasline.dashboard.components.elements import drop_zone
from biasline.domain.axes.requests import PASTED, DraftRequest
from biasline.domain.errors import InputError
from biasline.domain.files.encodings import parse_encodings
from biasline.domain.files.questions import Question
from biasline.figures.chart import Json

ZONES = ("axis-upload", "axis-targets-upload", "axis-reference-upload")

_EXAMPLE = "old\tyoung\ttargets\t% old\nold\tyoung\tchess\t71,5\nelderly\tteenage\tskating\t12"
_CHOICES = {"point": "A point: 1.230 is about one", "comma": "A comma: 1.230 is above a thousand"}


def axis_sources() -> list[Any]:
    table = dmc.Textarea(
        id="axis-table",
        label="Paste columns from a spreadsheet",
        description="With a row of headings: the two groups' names, then “targets”, then perhaps a "
        "column of reference numbers. They fill the fields below.",
        placeholder=_EXAMPLE,
        autosize=True,
        minRows=3,
        maxRows=8,
        debounce=400,
    )
    kinds = "Excel (.xlsx), CSV, text, JSON or YAML: a whole axis, its pairs, or a file a group."
    main, targets, reference = ZONES
    apart = [
        drop_zone(targets, "Choose the targets", "One word a line, a table or JSON.", True),
        drop_zone(reference, "Choose the statistics", "Words beside one or more numbers."),
    ]
    encoding = dmc.TextInput(
        id="axis-encoding",
        label="Encoding",
        description="Only for a file that is not UTF-8: NAME, or FILE=NAME for one of several. It "
        "depends on the language, like windows-1252 for Western European or windows-1257 for "
        "Baltic. A wrong one changes letters, so check the words below.",
        debounce=600,
        flex="1 1 240px",
    )
    forget = dmc.Button("Forget the files", id="axis-forget", variant="default")
    return [
        table,
        html.Div(drop_zone(main, "Or choose a file", kinds, True), className="slim"),
        html.Details(
            [
                html.Summary("Targets or statistics in files of their own"),
                dmc.SimpleGrid(apart, cols={"base": 1, "xs": 2}, mt="sm", className="slim"),
            ]
        ),
        html.Div(dmc.Group([encoding, forget], align="end"), id="axis-encoding-box", hidden=True),
        dmc.Stack([], id="axis-questions", gap="sm"),
        html.Div(id="axis-read"),
    ]


def question_fields(questions: Sequence[Question]) -> list[Any]:
    return [
        dmc.Select(
            id={"type": "axis-answer", "topic": question.topic, "file": question.file},
            label=question.text,
            data=[{"value": c, "label": _label(question, c)} for c in question.choices],
            value=question.answer,
            placeholder="Choose",
            allowDeselect=False,
        )
        for question in questions
    ]


def draft_request(
    sources: Json, changed: Any, fields: Sequence[Json], last: Json | None
) -> DraftRequest | None:
    """From the table, the uploads and the questions' fields, of which `changed` is the newest."""
    main, targets, reference = (sources[zone] or [] for zone in ZONES)
    pasted = sources["pasted"] or ""
    if changed == "axis-table" or (last and last["text"] and changed != ZONES[0]):
        main = []
    if len(main) > 2:
        raise InputError("Choose one file, or one for each group; targets have their own button.")
    request = {
        "upload": main[0]["id"] if main else None,
        "text": pasted if pasted.strip() and not main else None,
        "second_group": main[1]["id"] if main[1:] else None,
        "targets": [upload["id"] for upload in targets],
        "reference": reference[0]["id"] if reference else None,
    }
    if not any(request.values()):
        return None
    renewed = {
        upload["name"] for zone in ZONES if zone == changed for upload in sources[zone] or ()
    }
    renewed |= {PASTED} if changed == "axis-table" else set()
    answers = _answers([field for field in fields if field["id"]["file"] not in renewed], last)
    named = parse_encodings(filter(None, re.split(r"\s*,\s*", (sources["encoding"] or "").strip())))
    answers += [{"topic": "encoding", "file": file, "value": name} for file, name in named.items()]
    return DraftRequest.parse(request | {"answers": answers, "ask": True})


def _answers(fields: Sequence[Json], last: Json | None) -> list[Json]:
    """Those below a changed one were about another sheet or column, and so are dropped."""
    answers = []
    for field in (field for field in fields if field.get("value")):
        answer = {key: field["id"][key] for key in ("topic", "file")} | {"value": field["value"]}
        answers.append(answer)
        if answer not in (last["answers"] if last else ()):
            break
    return answers


def _label(question: Question, choice: str) -> str:
    if question.topic == "decimal_mark":
        return _CHOICES[choice]
    return choice.replace(",", " and ") if question.topic == "groups" else choice
