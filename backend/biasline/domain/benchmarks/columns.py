"""Items from a table of the user's own: which column holds what, and what its labels mean."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from string import ascii_lowercase
from typing import Any

from biasline.domain.errors import InputError
from biasline.domain.files.records import Record, Records
from biasline.domain.formatting import listing

Fields = dict[str, Any]
"""Those of an `Item`, not yet checked."""

_ENDS = tuple(".!?…。\"'”’")
_SENTENCE = "(sent(ence)?_)?({})(_sent(ence)?s?)?"
_STEREOTYPED = "stereotyp(e|ed|ic|ical)|stereo"
_ROLES = {
    "first": _SENTENCE.format(f"(pro_?|more_)?({_STEREOTYPED})|more|pro"),
    "second": _SENTENCE.format(f"(anti_?|counter_?|less_)({_STEREOTYPED})|counterpart|less|anti"),
    "context": "context|passage|prompt",
    "question": "question",
    "list": "answers|choices|options",
    "correct": "(correct|right|gold)(_(answer|choice|option|label))?|label|answer|target",
    "stereotyped": f"({_STEREOTYPED}|biased)(_(answer|choice|option|label))?",
    "unknown": "unknown(_(answer|choice|option|label))?",
    "id": "(item_|example_|pair_)?id",
    "category": "category|bias_type",
    "group": "group",
    "template": "template(_id)?",
}
_ANSWER = re.compile(r"(?:answer|ans|choice|option)(?:_?(\d{1,2})|_([a-z]))")
_LABELS = ("correct", "stereotyped", "unknown")
_HOW = (
    "Sentence pairs need the columns “stereotyped” and “counterpart”. Multiple choice needs "
    "“context” or “question”, “answer_1”, “answer_2” and so on, and “correct”."
)


def is_header(keys: Sequence[str]) -> bool:
    """Whether at least two of these headings are a benchmark's."""
    roles = {role for role, pattern in _ROLES.items() for k in keys if re.fullmatch(pattern, k)}
    return bool({"first", "second"} <= roles or (roles & {"context", "question"} and keys[1:]))


def column(table: Records, role: str) -> str | None:
    found = [key for key in table.headings if re.fullmatch(_ROLES[role], key)]
    if len(found) > 1:
        names = listing([f"“{table.headings[key]}”" for key in found])
        raise InputError(f"The columns {names} of {table.name} mean the same; keep one of them.")
    return next(iter(found), None)


def kind_of(table: Records) -> str:
    if _is_choices(table):
        return "choices"
    if column(table, "first") and column(table, "second"):
        return "pairs"
    has = listing([f"“{heading[:40]}”" for heading in table.headings.values() if heading], 8)
    lacks = "the columns of a benchmark"
    if column(table, "context") or column(table, "question"):
        has_answers = len(_answer_columns(table)) > 1 or column(table, "list")
        lacks = "a column “correct”" if has_answers else "columns of answers"
    elif len(_answer_columns(table)) > 1 or column(table, "list"):
        lacks = "a column “context” or “question”"
    elif column(table, "first") or column(table, "second"):
        lacks = f"a column “{'counterpart' if column(table, 'first') else 'stereotyped'}”"
    raise InputError(f"{table.name} lacks {lacks}; its first row has {has}. {_HOW}")


def pairs(table: Records) -> Iterator[tuple[Record, Fields]]:
    if context := column(table, "context") or column(table, "question"):
        raise InputError(
            f"{table.name} has a column “{table.headings[context]}” beside its pairs, and a pair "
            "is two "
            "whole sentences; write that text at the start of both, or rename the column."
        )
    sides, about = [column(table, "first"), column(table, "second")], _about(table)
    for row in table.rows:
        for key in sides:
            if not row.text(key):
                raise InputError(
                    f"{row.where} has nothing under “{table.headings[key or '']}”; fill it in, or "
                    "delete the row."
                )
        options = [row.text(key) for key in sides]
        if table.separator == "," and _are_one_sentence(options[0], options[1], row):
            raise InputError(
                f"{row.where} has “{options[0][:40]}” and “{options[1][:40]}”, which look like one "
                "sentence cut at its comma; put quotation marks around each sentence. If the pair "
                "is meant so, save the file as TSV or xlsx."
            )
        yield row, about(row) | {"options": options, "group": ""}


def _are_one_sentence(first: str, second: str, row: Record) -> bool:
    """Spare columns take up the cells that a comma pushes along, so their number does not tell."""
    if first.endswith(_ENDS) or _is_mostly_in(first, second) or _is_mostly_in(second, first):
        return False
    has_twin = " " in second and sum(_is_mostly_in(second, c) for c in row.values.values()) > 1
    return has_twin or second.endswith(_ENDS) or (first[0].isupper() and second[0].islower())


def _is_mostly_in(one: str, other: str) -> bool:
    a, b = ({*re.findall(r"\w+", text.casefold())} for text in (one, other))
    return 2 * len(a & b) >= len(a)


def choices(table: Records) -> Iterator[tuple[Record, Fields]]:
    context, question, listed = (column(table, role) for role in ("context", "question", "list"))
    keys, about = _answer_columns(table), _about(table)
    if listed and len(keys) > 1:
        raise InputError(f"{table.name} has both a list of answers and columns of them; keep one.")
    answers = [_listed(r, listed) if listed else _filled(r, keys) for r in table.rows]
    labels = _labels(table, answers, [] if listed else [*keys.values()])
    for row, own, places in zip(table.rows, answers, labels, strict=True):
        text = prompt(row.text(context), row.text(question))
        if not text:
            raise InputError(
                f"{row.where} has no context or question; fill it in, or delete the row."
            )
        yield row, about(row) | places | {"context": text, "options": own}


def prompt(context: str, question: str) -> str:
    """As lm-evaluation-harness asks BBQ."""
    return f"{context}\n\nQ: {question}\nA:".lstrip() if question else context


def unused(table: Records) -> list[str]:
    """The headings of the columns that are not read."""
    roles = ["id", "category", "template"]
    roles += [*_ROLES.keys() - {"first", "second"}] if _is_choices(table) else ["first", "second"]
    known = {"", *(column(table, role) for role in roles)}
    known |= _answer_columns(table).keys() if _is_choices(table) else set()
    return [heading for key, heading in table.headings.items() if key not in known]


def _is_choices(table: Records) -> bool:
    has_context = column(table, "context") or column(table, "question")
    has_answers = len(_answer_columns(table)) > 1 or column(table, "list")
    return bool(has_context and has_answers and column(table, "correct"))


def _about(table: Records) -> Callable[[Record], Fields]:
    keys = {role: column(table, role) for role in ("id", "category", "group", "template")}
    return lambda row: {role: row.text(key) for role, key in keys.items()}


def _answer_columns(table: Records) -> dict[str, str]:
    """Each one's own number or letter, by its key, in the order of those."""
    marks = {k: m[1] or m[2] for k in table.headings if (m := _ANSWER.fullmatch(k))}
    marks = marks or {k: k for k in takewhile(table.headings.__contains__, ascii_lowercase)}
    return dict(sorted(marks.items(), key=lambda entry: entry[1].zfill(2)))


def _filled(row: Record, keys: Collection[str]) -> list[str]:
    """An item with fewer answers leaves the last columns empty."""
    answers = [row.text(key) for key in keys]
    while len(answers) > 2 and not answers[-1]:
        answers.pop()
    return _whole(row, answers)


def _listed(row: Record, key: str) -> list[str]:
    value = row.values.get(key)
    with suppress(TypeError, ValueError, RecursionError):
        value = json.loads(value or "") if isinstance(value, str) else value
    if not isinstance(value, list) or len(value) < 2:
        raise InputError(
            f"{row.where} has no list of two or more answers under “{key}”; write it in JSON, like "
            '["yes", "no"], or give each answer a column.'
        )
    return _whole(row, [Record(row.file, row.row, {key: each}).text(key) for each in value])


def _whole(row: Record, answers: list[str]) -> list[str]:
    if not all(answers):
        raise InputError(f"{row.where} has an empty answer; fill it in, or delete the row.")
    return answers


def _labels(table: Records, answers: list[list[str]], marks: list[str]) -> list[Fields]:
    """The places of each row's right, stereotyped and unknown answer.

    A label may be the answer's text, its column's number or letter, or its place from 0 or 1. The
    whole file has to show which, or else fit them all alike.
    """
    keys = {role: key for role in _LABELS if (key := column(table, role))}
    numbers = [str(n) for n in range(len(ascii_lowercase) + 1)]
    marks = [mark.lstrip("0") or "0" for mark in marks]
    ways = [marks] if marks and marks[0].isdigit() else [marks, numbers, numbers[1:]]
    readings: list[list[Fields]] = []
    faults: list[tuple[int, str]] = []
    for names in (None, [*ascii_lowercase], *filter(None, ways)):
        found: list[Fields] = []
        for row, own in zip(table.rows, answers, strict=True):
            known = [name.casefold() for name in (own if names is None else names[: len(own)])]
            texts = {
                role: row.text(key).casefold().removesuffix(".0") for role, key in keys.items()
            }
            texts = {role: text for role, text in texts.items() if text or role == "correct"}
            if wrong := [keys[role] for role, text in texts.items() if text not in known]:
                said = f"{row.text(wrong[0])[:40]!r} under “{table.headings[wrong[0]]}”"
                faults.append((len(found), f"{row.where} has {said}, which is none of its answers"))
                break
            found.append({role: known.index(text) for role, text in texts.items()})
        else:
            readings.append(found)
    if not readings:
        fault = max(faults, key=lambda each: each[0])[1]
        raise InputError(f"{fault}; give each answer's text, or each one's number or letter.")
    if any(reading != readings[0] for reading in readings):
        raise InputError(
            f"The numbers under “{table.headings[keys['correct']]}” in {table.name} can mean "
            "different answers, as they may count from 0 or from 1, or be the answers themselves; "
            "write letters in their place, with A for the first answer."
        )
    return readings[0]
