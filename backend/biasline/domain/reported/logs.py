"""Logged metrics: from a logger, from a Trainer's history, and from a table of steps and values."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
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

_BOOKKEEPING = re.compile(
    r"step|epoch|total_flos|train_loss|num_input_tokens_seen|num_tokens"
    r"|.*(_runtime|_per_second|_time|_num_tokens|_num_input_tokens_seen)"
)
"""A Trainer's `train_loss` is the mean over the whole run, and no value at its last step."""
_TRAINER_METRICS = 200

# Weights & Biases counts its own calls under `Step`, so a trainer's count goes first.
_CLOCKS = (r"(.*/)?global_step", r"_?(training_)?steps?|iter(ation)?s?|updates?", "epochs?")
_NAMES, _ARMS = ("metric", "name", "tag", "key", "measure"), ("arm", "run", "model")
_ASIDE = re.compile(r"|wall_time|_?timestamp|_?runtime|seed|unnamed:_0|.*_(min|max)")
_ENDS = ("_low", "_high", "_stderr")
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
            run.curves.setdefault(reported.logged(name), {})[each.step] = Value(value)
    return reported


def read_tables(files: Sequence[TextFile], plan: ResultsPlan) -> Reported:
    """Each has a column of steps, and one for each metric or a name and a value in each row."""
    reported, runs = Reported(LOGGED), dict[tuple[str | None, int | None], ReportedRun]()
    for file in files:
        given = (("sheet", plan.sheet), ("decimal_mark", plan.decimal_mark))
        answers = Answers(Answer.model_validate({"topic": t, "value": v}) for t, v in given if v)
        try:
            table = read_records(file, answers, _is_header, VALUE_LIMIT)
            _read_table(table, answers, reported, runs, plan.replace)
        except QuestionError as error:
            asked = error.question
            raise QuestionError(asked, f"Answer {asked.options} ({asked.flag}).") from None
    reported.runs = [*runs.values()]
    return reported


def _is_header(keys: Sequence[str]) -> bool:
    return len(keys) > 1 and _clock_column(keys) is not None


def _clock_column(keys: Iterable[str]) -> str | None:
    return next((key for names in _CLOCKS for key in keys if re.fullmatch(names, key)), None)


def _read_table(
    table: Records,
    answers: Answers,
    reported: Reported,
    runs: dict[tuple[str | None, int | None], ReportedRun],
    replace: bool,
) -> None:
    headings = table.headings
    if (clock := _clock_column(headings)) is None:
        has = listing([f"“{heading[:40]}”" for heading in headings.values() if heading], 8)
        raise InputError(
            f"{table.name} has no column “step”; its first row has {has}. A table of results needs "
            "that column, and one for each metric. Any other file is read as a checkpoint."
        )
    named = next((key for key in _NAMES if key in headings and "value" in headings), None)
    arm = next((key for key in _ARMS if key in headings), None)
    columns = _numbers(table, answers, reported.notes, {named, arm})
    if not (metrics := [key for key in columns if not _is_end(key, columns)]):
        raise InputError(f"{table.name} has steps, but no column of numbers beside them.")
    if len(metrics) * len(table.rows) > 10 * VALUE_LIMIT:
        raise LimitError(f"{table.name} is over the limit of {VALUE_LIMIT:,} values.")
    for place, row in enumerate(table.rows):
        if not (filled := [key for key in metrics if place in columns[key]]):
            continue
        step, seed = (
            _whole(row, clock),
            _whole(row, "seed", 2**31 - 1) if row.text("seed") else None,
        )
        own = row.text(arm)[:150].replace("\0", "") or None, seed
        run = runs.setdefault(own, ReportedRun(*own, clock="epoch" if "epoch" in clock else "step"))
        if (run.clock == "epoch") != ("epoch" in clock):
            raise InputError("Some tables count in steps and some in epochs; import them apart.")
        for key in filled:
            name = headings[key]
            if key == "value":  # as TensorBoard saves one curve
                name = row.text(named) if named else Path(table.name).stem
            quantity, value = reported.logged(name), _value(row, key, place, columns)
            curve = run.curves.setdefault(quantity, {})
            if curve.get(step, value) != value and not replace:
                raise InputError(
                    f"{row.where} gives {name[:60]} a second value at step {step:,}. If the rows "
                    "are of several runs, add a column “arm” or “seed”; if training was resumed, "
                    "let the later one replace it (--replace)."
                )
            curve[step] = value
            if value.low is not None and not (output := reported.outputs[quantity]).interval:
                interval = {"interval": "what the logged interval covers"}
                reported.outputs[quantity] = output.model_copy(update=interval)
    reported.notes += table.notes


Columns = dict[str, dict[int, float | None]]
"""By key, the numbers at the places that have one."""


def _numbers(table: Records, answers: Answers, notes: list[str], others: set[Any]) -> Columns:
    """Only in a file that commas do not separate can one be a decimal mark."""
    if table.separator in (",", "") and not answers.get("decimal_mark", table.name):
        marks = (row.text(key) for row in table.rows[:200] for key in table.headings if key)
        if not table.separator or not any(re.fullmatch(r"-?\d+,\d+", text) for text in marks):
            answers = Answers([Answer(topic="decimal_mark", value="point")])
    columns: Columns = defaultdict(dict)
    unused = []
    for key, heading in table.headings.items():
        is_band = key.endswith(("_min", "_max")) and not heading.endswith(("__MIN", "__MAX"))
        if key in others or _clock_column([key]) or (_ASIDE.fullmatch(key) and not is_band):
            continue
        if any(isinstance(row.values.get(key), list | dict) for row in table.rows):
            unused.append(f"“{heading[:40]}”")
            continue
        cells = {place: Cell(row.row, row.text(key)) for place, row in enumerate(table.rows)}
        lost = {place for place, cell in cells.items() if _NOT_FINITE.fullmatch(cell.text)}
        cells = {place: c for place, c in cells.items() if c.has_value and place not in lost}
        if cells and not is_numeric([*cells.values()]):
            unused.append(f"“{heading[:40]}”")
        elif cells or lost:
            numbers = read_numbers([*cells.values()], table.name, answers, heading)
            columns[key] = dict(zip(cells, numbers, strict=True)) | dict.fromkeys(lost)
    notes += (
        [f"These columns of {table.name} hold no numbers: {listing(unused, 6)}."] if unused else []
    )
    return dict(columns)


def _is_end(key: str, columns: Columns) -> bool:
    """Whether it is of another column's interval, as `loss_low` is, or `low` beside `value`."""
    bare = "value" in columns and f"_{key}" in _ENDS
    return bare or any(key.endswith(end) and key.removesuffix(end) in columns for end in _ENDS)


def _value(row: Record, key: str, place: int, columns: Columns) -> Value:
    value, stem = columns[key][place], "" if key == "value" else key
    low, high, error = (columns.get((stem + end).lstrip("_"), {}).get(place) for end in _ENDS)
    if value is not None and error is not None:
        low, high = value - 1.96 * error, value + 1.96 * error
    if value is None or finite(low) is None or finite(high) is None:
        return Value(value)
    if not (low or 0) <= value <= (high or 0):
        raise InputError(f"{row.where} has a value that lies outside its own interval.")
    return Value(value, low, high)


def _whole(row: Record, key: str, most: int = STEP_LIMIT) -> int:
    """`1,000`, `1.000` and `1 000` are a thousand, but `1.0` and an epoch `1.000` are one."""
    text = row.text(key)
    if "epoch" not in key and re.fullmatch(r"[1-9]\d{0,2}([,.'’_\s])\d{3}(\1\d{3})*", text):
        text = re.sub(r"\D", "", text)
    with suppress(ValueError):
        if (number := float(text.replace(",", "."))).is_integer() and 0 <= number <= most:
            return int(number)
    raise InputError(f"{row.where} has {text[:40]!r} under “{key}”, which needs a whole number.")
