"""Reading an axis, or a part of one, from a table. What could be read in two ways is asked."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise, permutations, zip_longest
from typing import Any

from pydantic import Field, JsonValue

from biasline.domain.axes.words import folded
from biasline.domain.errors import InputError
from biasline.domain.files.cells import Cell
from biasline.domain.files.documents import is_document, read_document, unfenced
from biasline.domain.files.questions import Answers, Question
from biasline.domain.files.sheets import (
    Sheet,
    is_target_heading,
    read_sheet,
    says_targets,
    sheet_of,
)
from biasline.domain.files.tables import Column, Table, left_out, read_table, sound_cells
from biasline.domain.schema import Schema

_ROLES = re.compile(r"group|role|category|type|list|set|label|class", re.IGNORECASE)
_MOST_WORD_COLUMNS = 6
_ALL = "all"


class Draft(Schema):
    """What files or a pasted table hold of an axis."""

    fields: dict[str, JsonValue] = Field(description="Those of an axis file that it has.")
    notes: list[str] = Field([], description="What was left out or changed in reading it.")
    questions: list[Question] = Field([], description="Those that came up, with their answers.")


def read_word_table(sheet: Sheet, name: str, answers: Answers, numbered: bool = True) -> Draft:
    """A column for each group, the targets and their numbers; or words beside their group."""
    has_roles = any(_ROLES.fullmatch(column[0].text) for column in sheet.columns)
    first = sheet.columns[0]
    if (
        not has_roles
        and not says_targets(first[0].text)
        and any(says_targets(c.text) for c in first)
    ):
        raise InputError(f"{name} has its lists in rows; give each group and the targets a column.")
    table = read_table(_split_pairs(sheet), name, answers)
    numbers, values = table.choose_numbers(answers) if numbered else (None, [])
    roles = [column for column in table.worded if _ROLES.fullmatch(column.heading)]
    notes = []
    if len(table.worded) == 2 and len(roles) == 1:
        [words] = (column for column in table.worded if column not in roles)
        groups, listed = _by_role(sound_cells(words, name), roles[0].cells, name)
    else:
        target = _target_column(table, numbers, answers)
        sides = _group_columns(table, target, answers)
        notes = [left_out(c) for c in table.worded if c is not target and c not in sides]
        groups = _side_by_side(sides, table)
        listed = sound_cells(target, name) if target else []
    draft = _targets(listed, values, table, numbers)
    fields: dict[str, Any] = {"groups": [{"name": n, "words": w} for n, w in groups]}
    return Draft(fields=(fields if groups else {}) | draft.fields, notes=draft.notes + notes)


def read_word_list(
    text: str, name: str, answers: Answers, numbered: bool = True, known: Collection[str] = ()
) -> Draft:
    """Targets, perhaps with numbers. Of several columns, theirs has the `known` words."""
    table, cells, notes = _read_list(text, name, answers, known)
    numbers, values = table.choose_numbers(answers) if numbered else (None, [])
    draft = _targets(cells, values, table, numbers)
    return Draft(fields=draft.fields, notes=draft.notes + notes)


def read_group(text: str, name: str, answers: Answers) -> tuple[list[str], list[str]]:
    """A group's words, with notes. One may be listed twice, as “her” pairs with “him” and “his”."""
    table, cells, notes = _read_list(text, name, answers)
    return [cell.text for cell in cells if cell.text], table.notes + notes


def _read_list(
    text: str, name: str, answers: Answers, known: Collection[str] = ()
) -> tuple[Table, list[Cell], list[str]]:
    sheet, notes = _list_sheet(text, name)
    table = read_table(sheet, name, answers)
    wanted = set(map(folded, known))
    matching = [c for c in table.worded if not wanted.isdisjoint(map(folded, c.words))]
    plain = table.worded if len(table.worded) == 1 else _headed_targets(table) or matching
    if len(plain) != 1 or (len(table.worded) > 1 and answers.get("target_column", name)):
        chosen = _ask_targets(table, answers, [_ALL] * (not table.numeric))
        plain = [chosen] if chosen else table.worded
    rows = zip(*(sound_cells(column, name) for column in plain), strict=True)
    notes += [left_out(column) for column in table.worded if column not in plain]
    if table.headed and len(sheet.columns) == 1:
        notes.append(f"“{plain[0].heading}” was read as a heading.")
    cells = [cell for row in rows for cell in row]
    if len(cells) == 1 and cells[0].text.count(" ") > 2:
        raise InputError(f"{name} has all its words on one line; put commas between them.")
    return table, cells, notes


def _list_sheet(text: str, name: str) -> tuple[Sheet, list[str]]:
    if is_document(text, name):
        return sheet_of(read_document(text, name), name), []
    text = unfenced(text)
    tags = re.findall(r"(?m)^ *(#\w+) *$", text)
    notes = [f"“{tag}” was read as a comment; to keep it, put it in quotes." for tag in tags[:3]]
    text = re.sub(r'(?m)^ *#(?![,;\t]).*| #[^"\n\t]*$', "", text)
    lines = [line for line in text.split("\n") if line.strip()]
    divided = [
        line for line in lines if re.search(r"[,;\t|，、،]|[ \xa0][-+−]?[\d.,]*\d ?%? *$", line)
    ]
    has_heading = bool(lines) and any(map(is_target_heading, re.split("[,;\t]", lines[0])))
    if 2 * len(divided) < len(lines) and not (has_heading and lines[0] in divided[:1]):
        return read_sheet(re.sub(r"(?m)[,;]$", "", text), name, "\t"), notes
    sheet = read_sheet(text, name)
    if len(sheet.columns[0]) == 1 and not sheet.titles and not re.search(r"\d", lines[-1]):
        sheet = replace(sheet, columns=[[column[0] for column in sheet.columns]])  # all on one line
    return sheet, notes


def _split_pairs(sheet: Sheet) -> Sheet:
    """Pairs with only a space between their words."""
    first, *others = sheet.columns
    if others or any(cell.text.count(" ") != 1 for cell in first):
        return sheet
    columns = [[Cell(cell.row, cell.text.split()[side]) for cell in first] for side in (0, 1)]
    return replace(sheet, columns=columns)


def _headed_targets(table: Table) -> list[Column]:
    outright = [column for column in table.worded if says_targets(column.heading)]
    return outright or [column for column in table.worded if is_target_heading(column.heading)]


def _ask_targets(table: Table, answers: Answers, more: Sequence[str] = ()) -> Column | None:
    named = {column.heading: column for column in table.worded}
    text = f"Which column of {table.name} holds the targets?{table.show(table.worded)}"
    return named.get(answers.choose("target_column", table.name, text, [*named, *more]))


def _target_column(table: Table, numbers: Column | None, answers: Answers) -> Column | None:
    name, worded, headed = table.name, table.worded, _headed_targets(table)
    if len(worded) > _MOST_WORD_COLUMNS:
        raise InputError(
            f"{name} has {len(worded)} columns of words; keep one column, not one row, for "
            "each group and for the targets."
        )
    if len(worded) == 1 and (headed or table.numeric):
        return worded[0]
    if len(worded) == 1:
        raise InputError(
            f"{name} is a single list of words, and an axis needs two groups. Give the other "
            "group's file with it (--second-group), or give this one as the targets (--targets)."
        )
    if len(worded) == 2 and (headed or numbers):
        raise InputError(f"{name} has two columns of words, so it lacks a group or the targets.")
    if len(worded) == 2:
        return None
    if not answers.get("target_column", name):
        rows = [i for i, cell in enumerate(numbers.cells if numbers else ()) if cell.has_value]
        beside_numbers = [c for c in worded if rows and all(c.cells[i].text for i in rows)]
        no_group = [c for c in worded if not c.holds_heading] if table.headed else []
        for plain in (headed, beside_numbers, no_group):
            if len(plain) == 1:
                return plain[0]
    return _ask_targets(table, answers)


def _group_columns(table: Table, target: Column | None, answers: Answers) -> Sequence[Column]:
    sides = [column for column in table.worded if column is not target]
    if len(sides) <= 2:
        return sides
    named = {f"{a.heading},{b.heading}": (a, b) for a, b in permutations(sides, 2)}
    text = f"Which two columns of {table.name} hold the groups?{table.show(sides)}"
    return named[answers.choose("groups", table.name, text, [*named])]


def _side_by_side(columns: Sequence[Column], table: Table) -> list[tuple[str, list[str]]]:
    """Words pair up by row, so a gap in one column would shift every pair below it."""
    cells = [sound_cells(column, table.name) for column in columns]
    rows = [row for row in zip(*cells, strict=True) if any(cell.text for cell in row)]
    for side in range(len(columns)):
        last = max((i for i, row in enumerate(rows) if row[side].text), default=0)
        for row in rows[:last]:
            if not row[side].text:
                raise InputError(
                    f"In row {row[side].row} of {table.name}, {row[1 - side].text!r} has no "
                    "partner; give it one, or move it below the pairs."
                )
    for above, row in pairwise(rows):
        alone = [cell.text for cell in row if cell.text]
        if len(alone) == 1 and " " in alone[0] and row[0].row > above[0].row + 1:
            raise InputError(
                f"Row {row[0].row} of {table.name} has {alone[0][:40]!r} apart from the pairs; "
                "put # before it if it is a note, or else move it up to them."
            )
    return [(c.heading if table.headed else c.words[0], c.words) for c in columns]


def _by_role(
    words: Sequence[Cell], roles: Sequence[Cell], name: str
) -> tuple[list[tuple[str, list[str]]], list[Cell]]:
    groups: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    targets = []
    is_label = says_targets if any(says_targets(r.text) for r in roles) else is_target_heading
    for word, role in zip(words, roles, strict=True):
        is_target = is_label(role.text)
        targets.append(word if is_target else Cell(word.row, ""))
        if word.text and not is_target:
            if not role.text:
                raise InputError(f"Row {role.row} of {name} gives {word.text!r} no group.")
            group = spellings.setdefault(role.text.casefold(), role.text)
            groups.setdefault(group, []).append(word.text)
    if len(groups) != 2:
        raise InputError(
            f"{name} has {len(groups)} groups ({', '.join(list(groups)[:5])}); an axis has two, "
            "and its other words are labelled “target”."
        )
    return list(groups.items()), targets


def _targets(
    cells: Sequence[Cell], values: Sequence[float | None], table: Table, numbers: Column | None
) -> Draft:
    heading = numbers.heading if numbers and table.headed else ""
    draft = collect_targets(cells, values, table.name, heading)
    return Draft(fields=draft.fields, notes=draft.notes + table.notes)


def collect_targets(
    cells: Sequence[Cell], values: Sequence[float | None], name: str, heading: str = ""
) -> Draft:
    """`values` stand beside the cells, under `heading`."""
    found: dict[str, float | None] = {}
    notes = []
    for cell, value in zip_longest(cells, values):
        if not cell.text and value is not None:
            raise InputError(f"Row {cell.row} of {name} has a number but no target.")
        if cell.text in found:
            if found[cell.text] != value:
                raise InputError(f"{name} gives {cell.text!r} two different numbers; keep one.")
            notes.append(f"“{cell.text}” is listed twice, and counts once.")
        elif cell.text:
            found[cell.text] = value
    reference: JsonValue = {word: value for word, value in found.items() if value is not None}
    fields: dict[str, JsonValue] = {"targets": [*found], "reference": reference}
    fields["reference_name"] = heading
    return Draft(fields={k: v for k, v in fields.items() if v}, notes=notes[:5])
