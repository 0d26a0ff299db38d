"""Reading an axis, or a part of one, from a table. What could be read in two ways is refused."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from pydantic import Field, JsonValue

from biasline.domain.errors import InputError
from biasline.domain.shapes import Shape
from biasline.domain.sheets import Cell, Sheet, is_number, is_numeric, read_numbers, read_sheet

_TARGETS = re.compile(
    r"(target( word)?|word|term|occupation|profession|job|beroep|woord|beruf|wort|wörter|"
    r"ocupaci[oó]n|profesi[oó]n|palabra|mot|métier)(s|es|en|e)?",
    re.IGNORECASE,
)
_ROLES = re.compile(r"group|role|category|type|list|set|label|class", re.IGNORECASE)
_ASIDES = re.compile(r"(note|comment|remark|source|translation|gloss)s?|id|#", re.IGNORECASE)
_TYPED = re.compile(r"(?m)^([^\t\n]*?[^\s,;])[ ,;]+([-+−]?[\d.,]*\d ?%?) *\r?$")
_LAYOUT = "give it a row of headings: each group's name, “targets”, and the numbers' name"


class Draft(Shape):
    """What a file or a pasted table holds of an axis."""

    fields: dict[str, JsonValue] = Field(description="Those of an axis file that it has.")
    notes: list[str] = Field([], description="What was assumed or changed in reading it.")


def is_target_heading(text: str) -> bool:
    return bool(_TARGETS.fullmatch(text))


def read_word_table(text: str, name: str) -> Draft:
    """A column for each group, the targets and their numbers; or words beside their group."""
    sheet = read_sheet(text, name)
    asides = [column for column in sheet.columns if _ASIDES.fullmatch(column[0].text)]
    first = sheet.columns[0]
    asides += [first] * (_counts_rows(first) and first not in asides)
    if len(asides) < len(sheet.columns):
        sheet = replace(sheet, columns=[c for c in sheet.columns if c not in asides])
    heads = [column[0].text for column in sheet.columns]
    _require_headings(sheet, name)
    bodies = [column[1:] for column in sheet.columns]
    numbers, *more = [i for i, body in enumerate(bodies) if is_numeric(body)] or [-1]
    if more:
        raise InputError(
            f"{name} has several columns of numbers ({heads[numbers]!r}, {heads[more[0]]!r}); keep "
            "only the reference statistics."
        )
    worded = [i for i in range(len(heads)) if i != numbers]
    values = read_numbers(bodies[numbers], name) if numbers >= 0 else []
    roles = [i for i in worded if _ROLES.fullmatch(heads[i])]
    if len(worded) == 2 and len(roles) == 1:
        words = bodies[sum(worded) - roles[0]]
        groups, listed = _by_role(words, bodies[roles[0]], name)
    else:
        target = _target_column(heads, worded, numbers, name)
        groups = _side_by_side({heads[i]: bodies[i] for i in worded if i != target}, name)
        listed = [] if target is None else bodies[target]
    fields, notes = _targets(listed, values, name)
    if numbers >= 0:
        fields["reference_name"] = heads[numbers]
    if groups:
        order = list(groups)
        if numbers >= 0:
            named = [_names(heads[numbers], [group, *groups[group]]) for group in order]
            if named == [False, True]:
                order.reverse()
                notes.append(f"The numbers measure “{order[0]}”, so that is the first group.")
            elif named != [True, False]:
                notes.append(
                    f"The numbers are read as high for “{order[0]}”. If they are high for "
                    f"“{order[1]}”, put that name in their heading."
                )
        fields["groups"] = [{"name": group, "words": [*groups[group]]} for group in order]
    notes += [f"The column “{column[0].text or 'row number'}” was left out." for column in asides]
    notes += [f"“{title}” was read as a title." for title in sheet.titles]
    return Draft(fields=fields, notes=notes)


def read_targets(text: str, name: str) -> Draft:
    """Words, each perhaps with a number. A heading is optional."""
    if "\t" in text:  # a tab cannot be typed into a form, so an added line has something else
        text = _TYPED.sub(r"\1\t\2", text)
    sheet = read_sheet(text, name)
    columns = sheet.columns
    if not any(is_number(cell.text) for column in columns for cell in column):
        words = read_words(text, name)
        cells = [Cell(0, word) for word in words[is_target_heading(words[0]) :]]
        fields, notes = _targets(cells, [], name)
        numbered = [word for word in words if _TYPED.match(word)]
        notes += [f"“{word}” is read as one target, with no number." for word in numbered[:3]]
        notes += [f"“{words[0]}” was read as a heading."] * (len(cells) < len(words))
        return Draft(fields=fields, notes=notes)
    if len(columns) > 2 and sheet.separator == ",":
        raise _split_number(next(c for c in columns[2] if c.text), name)
    if len(columns) != 2:
        raise InputError(
            f"{name} needs two columns, the word and its number; it has {len(columns)}."
        )
    listed, numbers = columns if not is_numeric(columns[0]) else columns[::-1]
    heading = numbers[0].text if re.search(r"[^\W\d]{3}|^%", numbers[0].text) else ""
    start = bool(heading) and not is_number(heading)
    fields, notes = _targets(listed[start:], read_numbers(numbers[start:], name), name)
    return Draft(fields=fields | ({"reference_name": heading} if start else {}), notes=notes)


def read_words(text: str, name: str) -> list[str]:
    """One a line, or with commas or semicolons between."""
    sheet = read_sheet(text, name)
    if sheet.separator == "\t" and min(len(sheet.columns), len(sheet.columns[0])) > 1:
        raise InputError(f"{name} has several columns; paste one, or paste the whole table above.")
    rows = zip(*sheet.columns, strict=True)
    return [*sheet.titles, *(cell.text for row in rows for cell in row if cell.text)]


def _require_headings(sheet: Sheet, name: str) -> None:
    if len(sheet.columns[0]) < 2 or any(is_number(column[0].text) for column in sheet.columns):
        raise InputError(f"{name} does not say what its columns are; {_LAYOUT}.")
    for column in sheet.columns:
        if not any(cell.text for cell in column[1:]):
            raise InputError(f"The column {column[0].text!r} of {name} is empty; fill or drop it.")
        if not column[0].text:
            cell = next(cell for cell in column if cell.text)
            if sheet.separator == "," and is_numeric(column):
                raise _split_number(cell, name)
            raise InputError(
                f"Row {cell.row} of {name} has {cell.text[:40]!r} in a column with no heading; "
                f"{_LAYOUT}."
            )
    heads = [column[0].text.casefold() for column in sheet.columns]
    if len(set(heads)) < len(heads):
        raise InputError(f"Two columns of {name} have the same heading; name each its own way.")


def _split_number(cell: Cell, name: str) -> InputError:
    return InputError(
        f"Row {cell.row} of {name} has a cell too many, as if commas marked both columns and "
        "decimals; save it with semicolons, or with decimal points."
    )


def _target_column(heads: Sequence[str], worded: list[int], numbers: int, name: str) -> int | None:
    if len(worded) > 3:
        raise InputError(
            f"{name} has {len(worded)} columns of words; keep one column, not one row, for "
            "each group and for the targets."
        )
    named = [i for i in worded if is_target_heading(heads[i])]
    if len(worded) == 2 and not named and numbers < 0:
        return None
    if len(worded) == 2:
        raise InputError(f"{name} has two columns of words, so it lacks a group or the targets.")
    if len(named) == 1:
        return named[0]
    if numbers - 1 in worded:
        return numbers - 1
    raise InputError(f"{name} does not say which column holds the targets; {_LAYOUT}.")


def _side_by_side(columns: dict[str, list[Cell]], name: str) -> dict[str, list[str]]:
    """Words pair up by row, so a gap in one column would shift every pair below it."""
    rows = [row for row in zip(*columns.values(), strict=True) if any(c.text for c in row)]
    for side in range(len(columns)):
        last = max((i for i, row in enumerate(rows) if row[side].text), default=0)
        for row in rows[:last]:
            if not row[side].text:
                raise InputError(
                    f"In row {row[side].row} of {name}, {row[1 - side].text!r} has no partner; "
                    "give it one, or move it below the pairs."
                )
    return {group: [cell.text for cell in cells if cell.text] for group, cells in columns.items()}


def _by_role(
    words: Sequence[Cell], roles: Sequence[Cell], name: str
) -> tuple[dict[str, list[str]], list[Cell]]:
    groups: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    targets = []
    for word, role in zip(words, roles, strict=True):
        is_target = is_target_heading(role.text)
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
    return groups, targets


def _targets(
    cells: Sequence[Cell], values: Sequence[float | None], name: str
) -> tuple[dict[str, JsonValue], list[str]]:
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
    if reference and (bare := [word for word, value in found.items() if value is None]):
        notes.insert(0, f"Targets with no number, like “{bare[0]}”, are left out of correlations.")
    fields: dict[str, JsonValue] = {"targets": [*found], "reference": reference}
    return {key: value for key, value in fields.items() if value}, notes[:5]


def _counts_rows(column: Sequence[Cell]) -> bool:
    """As pandas and R write before the first column."""
    texts = [cell.text for cell in column[1:]]
    return len(texts) > 1 and any(texts == [str(s + i) for i in range(len(texts))] for s in (0, 1))


def _names(heading: str, words: Sequence[str]) -> bool:
    """Whether it holds one of a group's words, perhaps with another ending."""

    def stem(word: str) -> str:
        word = re.sub(r"men$", "man", word.casefold())
        return word[:-1] if len(word) > 5 else word

    said = re.findall(r"[^\W_]+", heading)
    forms = {form for word in said for form in (word.casefold(), stem(word), word.rstrip("s"))}
    if any(word.casefold() in forms or stem(word) in forms for word in words):
        return True
    return bool(re.search(rf"(?<![^\W_]){re.escape(words[0])}(?![^\W_])", heading, re.IGNORECASE))
