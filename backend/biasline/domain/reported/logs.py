"""Logged metrics: from a logger, from a Trainer's history, and from a table of steps and values."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError, LimitError
from biasline.domain.files.cells import Cell, is_numeric, read_numbers
from biasline.domain.files.questions import Answer, Answers, QuestionError
from biasline.domain.files.records import Record, Records, read_records
from biasline.domain.formatting import listing
from biasline.domain.importing.imports import STEP_LIMIT
from biasline.domain.reported.requests import LoggedStep, ResultsPlan
from biasline.domain.reported.values import (
    LOGGED,
    VALUE_LIMIT,
    Reported,
    ReportedRun,
    Value,
    finite,
)
from biasline.domain.studies.run import Clock

_BOOKKEEPING = re.compile(
    r"step|epoch|total_flos|train_loss|num_input_tokens_seen|num_tokens"
    r"|.*(_runtime|_per_second|_time|_num_tokens|_num_input_tokens_seen)"
)
"""A Trainer's `train_loss` is the mean over the whole run, and no value at its last step."""
_TRAINER_METRICS = 200

# Weights & Biases counts its own calls under `Step`, so a trainer's count goes first.
_CLOCKS = (
    *(r"(.*[/_])?global_step", "_?(training_)?steps?"),
    *("iter(ation)?s?|updates?", r"(.*/)?epochs?"),
)
_NAMES, _ARMS = ("metric", "name", "tag", "key", "measure"), ("arm", "run", "model")
_ASIDE = re.compile(r"|wall_time|_?timestamp|_?runtime|seed|unnamed:_0")
_ENDS = ("low", "high", "stderr")
_SHOWS_MARK = re.compile(
    r"-?(\d+([.,])(\d\d?|\d{4,})|(0|\d{4,})([.,])\d+)(e[-+]?\d+)?%?", re.IGNORECASE
)
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)


def trainer_metrics(entry: Mapping[str, Any]) -> dict[str, float | None]:
    """Of one entry in a Hugging Face Trainer's log: its losses and scores."""
    return {
        name: finite(float(value))
        for name, value in entry.items()
        if isinstance(value, int | float) and not isinstance(value, bool)
        if re.match(r"[^\W_]", name) and len(name) <= 100 and not _BOOKKEEPING.fullmatch(name)
    }


def trainer_history(history: object) -> list[LoggedStep]:
    """From the `log_history` of trainer_state.json. What is not sound in it is passed over."""
    steps, names = [], set[str]()
    for entry in history if isinstance(history, list) else ():
        with suppress(InputError, AttributeError, OverflowError):
            metrics = trainer_metrics(entry)
            if metrics and len(names | metrics.keys()) <= _TRAINER_METRICS:
                steps.append(LoggedStep.parse({"step": entry.get("step"), "metrics": metrics}))
                names |= metrics.keys()
    return steps


def logged(steps: Iterable[LoggedStep]) -> Reported:
    """Of two values at one step the later counts, as after training is resumed."""
    reported = Reported(LOGGED, [run := ReportedRun()])
    for each in steps:
        for name, value in each.metrics.items():
            run.curves.setdefault(reported.logged(name), {})[each.step] = Value(finite(value))
    return reported


def read_tables(files: Sequence[TextFile], plan: ResultsPlan) -> Reported:
    """Each has a column of steps, and one for each metric or a name and a value in each row."""
    reported, runs = Reported(LOGGED), dict[tuple[str | None, int | None], ReportedRun]()
    for file in files:
        given = (("sheet", plan.sheet), ("decimal_mark", plan.decimal_mark))
        answers = Answers(Answer.model_validate({"topic": t, "value": v}) for t, v in given if v)
        try:
            table = read_records(file, answers, is_header, VALUE_LIMIT)
            _read_table(table, answers, reported, runs, plan.replace)
        except QuestionError as error:
            asked = error.question
            raise QuestionError(asked, f"Answer {asked.options} ({asked.flag}).") from None
    reported.runs = [*runs.values()]
    return reported


def is_header(keys: Sequence[str]) -> bool:
    return len(keys) > 1 and bool(_clock_columns(keys))


def _clock_columns(keys: Collection[str]) -> list[str]:
    """Those of the kind that goes first."""
    kinds = ([key for key in keys if re.fullmatch(names, key)] for names in _CLOCKS)
    return next(filter(None, kinds), [])


def _read_table(
    table: Records,
    answers: Answers,
    reported: Reported,
    runs: dict[tuple[str | None, int | None], ReportedRun],
    replace: bool,
) -> None:
    headings, answers = table.headings, _with_decimal_mark(table, answers)
    if not (clocks := _clock_columns(headings)):
        has = listing([f"“{heading[:40]}”" for heading in headings.values() if heading], 8)
        raise InputError(
            f"{table.name} has no column “step”; its first row has {has}. A table of results needs "
            "that column, and one for each metric."
        )
    if len(headings) * len(table.rows) > 10 * VALUE_LIMIT:
        raise LimitError(f"{table.name} is over the limit of {10 * VALUE_LIMIT:,} cells.")
    named = next((key for key in _NAMES if key in headings and "value" in headings), None)
    arm = next((key for key in _ARMS if key in headings), None)
    columns = _numbers(table, answers, reported.notes, {named, arm})
    ends = {key: _ends_of(key, columns) for key in columns}
    if not (metrics := [k for k in columns if not any(k in own.values() for own in ends.values())]):
        raise InputError(f"{table.name} has steps, but no column of numbers beside them.")
    steps, seeds = _whole_numbers(table, clocks, answers), _whole_numbers(table, ["seed"], answers)
    clock: Clock = "epoch" if "epoch" in clocks[0] else "step"
    for place, row in enumerate(table.rows):
        if not (filled := [key for key in metrics if place in columns[key]]):
            continue
        if (step := steps.get(place)) is None:
            raise InputError(
                f"{row.where} has values, but no {clock}; fill it in, or delete the row."
            )
        own = row.text(arm)[:150] or None, seeds.get(place)
        if (run := runs.setdefault(own, ReportedRun(*own, clock=clock))).clock != clock:
            raise InputError("Some tables count in steps and some in epochs; import them apart.")
        for key in filled:
            name = headings[key]
            if key == "value":  # as TensorBoard saves one curve
                name = row.text(named) if named else Path(table.name).stem
            reach = {end: columns[each].get(place) for end, each in ends[key].items()}
            quantity, value = reported.logged(name), _value(row, columns[key][place], **reach)
            curve = run.curves.setdefault(quantity, {})
            if curve.get(step, value) != value and not replace:
                raise InputError(
                    f"{row.where} gives {name[:60]} a second value at step {step:,}. If the rows "
                    "are of several runs, add a column “arm” or “seed”; if training was resumed, "
                    "let the later one replace it (--replace)."
                )
            curve[step] = value
            if value.low is not None and not (output := reported.outputs[quantity]).interval:
                interval = {"interval": "its own samples, as logged"}
                reported.outputs[quantity] = output.model_copy(update=interval)
    reported.notes += table.notes


def _with_decimal_mark(table: Records, answers: Answers) -> Answers:
    """One for the whole table: any number may show it. Between commas it is else the point."""
    if answers.get("decimal_mark", table.name):
        return answers
    cells = (value for row in table.rows for value in row.values.values() if table.separator)
    shown = next(filter(None, (_SHOWS_MARK.fullmatch(cell.strip()) for cell in cells)), None)
    if shown is None and table.separator not in (",", ""):
        return answers
    is_comma = shown is not None and "," in shown[0]
    return Answers([Answer(topic="decimal_mark", value="comma" if is_comma else "point")])


Columns = dict[str, dict[int, float | None]]
"""By key, the numbers at the places that have one."""


def _numbers(table: Records, answers: Answers, notes: list[str], others: set[Any]) -> Columns:
    columns: Columns = {}
    unused = []
    for key, heading in table.headings.items():
        is_band = heading.endswith(("__MIN", "__MAX"))  # of Weights & Biases
        if key in others or is_band or _clock_columns([key]) or _ASIDE.fullmatch(key):
            continue
        if any(isinstance(row.values.get(key), list | dict) for row in table.rows):
            unused.append(f"“{heading[:40]}”")
            continue
        cells = _cells(table, key)
        lost = {place for place, cell in cells.items() if _NOT_FINITE.fullmatch(cell.text)}
        cells = {place: c for place, c in cells.items() if c.has_value and place not in lost}
        if cells and not is_numeric([*cells.values()]):
            unused.append(f"“{heading[:40]}”")
        elif cells or lost:
            numbers = read_numbers([*cells.values()], table.name, answers, heading)
            columns[key] = dict(zip(cells, map(finite, numbers), strict=True)) | dict.fromkeys(lost)
    if unused:
        notes.append(f"These columns of {table.name} hold no numbers: {listing(unused, 6)}.")
    return columns


def _cells(table: Records, key: str) -> dict[int, Cell]:
    return {place: Cell(row.row, row.text(key)) for place, row in enumerate(table.rows)}


def _whole_numbers(table: Records, keys: Sequence[str], answers: Answers) -> dict[int, int]:
    """By place. Several columns have to agree where they are filled."""
    found: dict[int, int] = {}
    for key in keys:
        cells, most = _cells(table, key), 2**31 - 1 if key == "seed" else STEP_LIMIT
        for place, number in enumerate(read_numbers([*cells.values()], table.name, answers)):
            if number is None:
                continue
            where, heading = table.rows[place].where, table.headings[key][:60]
            if not (number.is_integer() and 0 <= number <= most):
                raise InputError(
                    f"{where} has {cells[place].text[:40]!r} under “{heading}”, which needs a "
                    "whole number."
                )
            if found.setdefault(place, int(number)) != number:
                raise InputError(
                    f"{where} has another step under “{heading}” than beside it; give each run a "
                    "table of its own."
                )
    return found


def _ends_of(key: str, columns: Columns) -> dict[str, str]:
    """The columns with its interval: `loss_low` and `loss_high`, or `stderr` beside `value`."""
    names = {end: [f"{key}_{end}", *[end] * (key == "value")] for end in _ENDS}
    found = {end: name for end, own in names.items() for name in own if name in columns}
    return (
        found if {"low", "high"} <= found.keys() else {e: found[e] for e in found if e == "stderr"}
    )


def _value(
    row: Record,
    value: float | None,
    low: float | None = None,
    high: float | None = None,
    stderr: float | None = None,
) -> Value:
    if value is not None and stderr is not None and None in (low, high):
        low, high = value - 1.96 * stderr, value + 1.96 * stderr
    if value is None or low is None or high is None:
        return Value(value)
    if not low <= value <= high:
        raise InputError(f"{row.where} has a value that lies outside its own interval.")
    return Value(value, low, high)
