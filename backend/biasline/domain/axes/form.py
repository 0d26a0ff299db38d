"""An axis as the texts of a form, and back."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from biasline.domain.axes.axis import Axis
from biasline.domain.axes.combine import BELONGINGS, adapted, is_replaced
from biasline.domain.axes.references import Fields, oriented, shown_side
from biasline.domain.axes.template_files import template_lines
from biasline.domain.axes.validation import checked_axis
from biasline.domain.axes.word_lists import Draft, collect_targets
from biasline.domain.errors import InputError
from biasline.domain.files.cells import Cell, is_number, is_numeric, number_text, read_numbers
from biasline.domain.files.documents import as_yaml, read_mapping
from biasline.domain.files.questions import Answers, QuestionError
from biasline.domain.files.sheets import is_target_heading, read_sheet
from biasline.domain.files.tables import split_number

Texts = Mapping[str, str | None]

_LINES = ("name", "language", "target_name", "reference_name", "source")
_PAIRS = {"anchors": "The anchors", "completions": "The completions"}
_SENTENCES = ("templates", "prompts")
_HIGHLIGHTED = ("a_highlighted", "b_highlighted")
_TYPED = re.compile(r"(?m)^([^\t\n]*?[^\s,;])[ ,;]+([-+−]?[\d.,]*\d ?%?) *\r?$")
FIELDS = (
    *_LINES,
    *(f"{side}_{part}" for side in "ab" for part in ("name", "words", "highlighted")),
    *("targets", "high_for", "probe_pairs", "plurals", *_PAIRS, *_SENTENCES, "weat"),
)


def texts_of(fields: Mapping[str, Any]) -> dict[str, str]:
    """From those of an axis file's fields that are there. `high_for` is a side, `a` or `b`."""
    texts = {key: fields[key] for key in _LINES if key in fields}
    texts |= {key: ", ".join(map(_cell, fields[key])) for key in _PAIRS if key in fields}
    texts |= {key: "\n".join(fields[key]) for key in _SENTENCES if key in fields}
    for side, group in zip("ab", fields.get("groups", ()), strict=False):
        texts[f"{side}_name"] = group["name"]
        texts[f"{side}_words"] = "\n".join(map(_cell, group["words"]))
        texts[f"{side}_highlighted"] = ", ".join(map(_cell, group.get("highlighted", ())))
    if targets := fields.get("targets"):
        values = fields.get("reference", {})
        rows = [
            (word, number_text(repr(values[word]).removesuffix(".0")))
            if word in values
            else (word,)
            for word in targets
        ]
        heading = [("targets",)] * (not values and is_target_heading(targets[0]))  # like "job"
        texts["targets"] = _table([*heading, *rows])
        if values and "groups" in fields:
            texts["high_for"] = "a"
    if "probe_pairs" in fields:
        texts["probe_pairs"] = _table((a, _cell(b)) for a, b in fields["probe_pairs"])
    if "plurals" in fields:
        texts["plurals"] = _table((a, _cell(b)) for a, b in fields["plurals"].items())
    if "weat" in fields:
        texts["weat"] = as_yaml(fields["weat"])
    return texts


def axis_of(texts: Texts) -> tuple[Axis, list[str]]:
    """With what was left out or changed in reading it."""
    given = {key: text for key in FIELDS if (text := texts.get(key) or "").strip()}
    needed = {"name": "the axis a name", "targets": "the targets"}
    for side, place in zip("ab", ("first", "second"), strict=True):
        needed |= {f"{side}_name": f"the {place} group a name"}
        needed |= {f"{side}_words": f"the {place} group's words"}
    for key in (key for key in needed if key not in given):
        raise InputError(f"Give {needed[key]}.")

    def words(key: str, name: str) -> list[str]:
        return _read_words(given[key], name) if key in given else []

    targets = _read_targets(given["targets"], "the targets")
    fields: Fields = {key: given[key].strip() for key in _LINES if key in given} | targets.fields
    fields |= {key: words(key, name) for key, name in _PAIRS.items() if key in given}
    for key in given.keys() & _SENTENCES:
        fields[key] = [line for line in template_lines(given[key], f"the {key}") if line.strip()]
    fields["groups"] = [
        {
            "name": given[f"{side}_name"],
            "words": words(f"{side}_words", f"The list of “{given[f'{side}_name']}”"),
            "highlighted": words(f"{side}_highlighted", "The list of stereotyped targets"),
        }
        for side in "ab"
    ]
    if "probe_pairs" in given:
        fields["probe_pairs"] = _read_pairs(given["probe_pairs"], "probe pairs")
    if "plurals" in given:
        fields["plurals"] = dict(_read_pairs(given["plurals"], "plurals"))
    if "weat" in given:
        fields["weat"] = read_mapping(given["weat"], "The list of WEATs")
    fields, turned = Axis.parse(fields).as_file(), list[str]()
    if "reference" in fields:
        fields, turned = oriented(fields, _side(fields, given.get("high_for")))
    axis, notes = checked_axis(fields)
    return axis, targets.notes + turned + notes


def listed_targets(texts: Texts) -> dict[str, float | None]:
    """With their numbers; none while the field cannot be read."""
    with suppress(InputError):
        fields: Fields = _read_targets(texts.get("targets") or "", "the targets").fields
        return {word: fields.get("reference", {}).get(word) for word in fields.get("targets", ())}
    return {}


def outdated(texts: Texts, base: Texts) -> dict[str, str]:
    """New texts for the fields that still hold what `base` had for lists that have changed."""
    old, new = _lists(base), _lists(texts)
    gone = {
        key
        for part, kind in (("a", "groups"), ("b", "groups"), ("targets",) * 2, ("reference",) * 2)
        if (new[part] or (kind == "reference" and new["targets"]))
        and is_replaced(old[part], new[part])
        for key in (*BELONGINGS[kind], *["high_for"] * (kind != "targets"))
    }
    gone |= {*_HIGHLIGHTED} if "highlighted" in gone else set()
    kept = [key for key in FIELDS if texts.get(key) and texts.get(key) == base.get(key)]
    changes = {key: "" for key in kept if key in gone}
    if "source" in kept and "source" not in gone and old != new and all(new[p] for p in "ab"):
        changes["source"] = adapted(texts["source"] or "")
    return {key: text for key, text in changes.items() if text != texts[key]}


def filled_from(fields: Fields, texts: Texts, base: Texts) -> tuple[dict[str, str], dict[str, str]]:
    """The form's texts and its new base, once files or a pasted table have been read into it.

    What was typed stays. Groups begin a new axis, so all that came with the former one goes.
    """
    known = listed_targets(texts)
    if "reference" in fields:
        numbers = {"reference_name": "", "high_for": ""}
    elif "groups" in fields:
        numbers = {"high_for": ""}
    else:
        values = {word: known[word] for word in fields["targets"] if known.get(word) is not None}
        fields, numbers = fields | {"reference": values}, {}
    read = numbers | texts_of(fields)
    now = {key: texts.get(key) or "" for key in FIELDS}
    if "groups" in fields:
        now |= {key: "" for key in FIELDS if key != "targets" and now[key] == base.get(key)}
        if "targets" not in fields:
            now["reference_name"] = texts.get("reference_name") or ""
        old = _lists(base)
        words = [word for group in fields["groups"] for word in group["words"]]
        is_version = not is_replaced(old["a"] + old["b"], words) and old["a"]
        name = now["name"] or (texts.get("name") if is_version else "")
        return now | read | ({"name": name} if name else {}), read | {
            "targets": read.get("targets", now["targets"])
        }
    now |= read
    now |= {key: text for key, text in outdated(now, base).items() if not read.get(key)}
    return now, {key: now[key] for key in FIELDS if key in read or base.get(key)}


def _lists(texts: Texts) -> dict[str, list[Any]]:
    lists: dict[str, list[Any]] = {"a": [], "b": []}
    for side in "ab":
        with suppress(InputError):
            lists[side] = _read_words(texts.get(f"{side}_words") or "", "it")
    targets = listed_targets(texts)
    numbers = [(word, value) for word, value in targets.items() if value is not None]
    return lists | {"targets": list(targets), "reference": numbers}


def _side(fields: Fields, chosen: str | None) -> int:
    heading, groups = fields.get("reference_name") or "", fields["groups"]
    shown = shown_side(heading, groups)
    if chosen not in ("a", "b"):
        if shown is None:
            raise InputError("Choose which group the targets' numbers are high for.")
        return shown
    if shown not in (None, side := "ab".index(chosen)):
        raise InputError(
            f"The numbers are named “{heading}”, but are set as high for “{groups[side]['name']}”; "
            "change one of the two."
        )
    return side


def _read_targets(text: str, name: str) -> Draft:
    """Words, each perhaps with a number. A heading is optional."""
    if "\t" in text:  # a tab cannot be typed into a form, so an added line has something else
        text = _TYPED.sub(r"\1\t\2", text)
    sheet = read_sheet(text, name)
    columns = sheet.columns
    if not any(is_number(cell.text) for column in columns for cell in column):
        words = _read_words(text, name)
        cells = [Cell(0, word) for word in words[is_target_heading(words[0]) :]]
        draft = collect_targets(cells, [], name)
        numbered = [word for word in words if _TYPED.match(word)]
        notes = [f"“{word}” is read as one target, with no number." for word in numbered[:3]]
        notes += [f"“{words[0]}” was read as a heading."] * (len(cells) < len(words))
        return Draft(fields=draft.fields, notes=draft.notes + notes)
    if len(columns) > 2 and sheet.separator == ",":
        raise split_number(next(c for c in columns[2] if c.text), name)
    if len(columns) != 2:
        raise InputError(
            f"The targets need two columns, the word and its number, and have {len(columns)}; "
            "paste a wider table into the box at the top."
        )
    listed, numbers = columns if not is_numeric(columns[0]) else columns[::-1]
    heading = numbers[0].text if re.search(r"[^\W\d]{3}|^%", numbers[0].text) else ""
    start = bool(heading) and not is_number(heading) and numbers[0].has_value
    try:
        values = read_numbers(numbers[start:], name, Answers(), heading * start)
    except QuestionError as error:
        raise QuestionError(
            error.question, "To choose, paste them into the box at the top."
        ) from None
    return collect_targets(listed[start:], values, name, heading * start)


def _read_words(text: str, name: str) -> list[str]:
    """One a line, or with commas or semicolons between."""
    sheet = read_sheet(text, name)
    if sheet.separator == "\t" and min(len(sheet.columns), len(sheet.columns[0])) > 1:
        raise InputError(f"{name} has several columns; paste one, or paste the whole table above.")
    rows = zip(*sheet.columns, strict=True)
    return [*sheet.titles, *(cell.text for row in rows for cell in row if cell.text)]


def _read_pairs(text: str, noun: str) -> list[tuple[str, str]]:
    sheet = read_sheet(text, f"the {noun}")
    if len(sheet.columns) != 2 or sheet.titles:
        raise InputError(f"The {noun} need two words on every line, with a comma between.")
    return [(x.text, y.text) for x, y in zip(*sheet.columns, strict=True)]


def _cell(word: str) -> str:
    return (
        '"{}"'.format(word.replace('"', '""')) if re.search(r'[,;"|，、،]|[\d%]$', word) else word
    )


def _table(rows: Iterable[Iterable[str]]) -> str:
    return "\n".join("\t".join([_cell(word), *rest]) for word, *rest in rows)
