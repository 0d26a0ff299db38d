"""Putting an axis together from a table or an axis file, and separate lists beside it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from biasline.domain.axes.axis import Axis
from biasline.domain.axes.references import Fields, ask_side, oriented, shown_side, suggests_second
from biasline.domain.axes.validation import require_matching_keys, require_own_names
from biasline.domain.axes.word_lists import Draft, read_group, read_word_list, read_word_table
from biasline.domain.axes.words import folded
from biasline.domain.errors import InputError
from biasline.domain.files.cells import Cell
from biasline.domain.files.documents import is_document, read_document
from biasline.domain.files.lists import ListFile, too_long
from biasline.domain.files.questions import Answer, Answers
from biasline.domain.files.sheets import SHEET_LIMIT, read_sheet, sheet_of

HIGH_FOR = "reference_high_for"

BELONGINGS = {
    "groups": (
        *("language", "probe_pairs", "plurals", "anchors", "completions", "weat"),
        *("highlighted", "templates", "prompts", "source"),
    ),
    "targets": ("target_name", "highlighted", "templates", "prompts", "source"),
    "reference": ("reference_name", "source"),
}
"""What describes each list of an axis, or was written for it, and so goes when the list does."""


@dataclass(frozen=True)
class Parts:
    """`main` is an axis, a table, a list of pairs, or the first group's words."""

    main: ListFile | Axis | None = None
    second_group: ListFile | None = None
    targets: Sequence[ListFile] = ()
    reference: ListFile | None = None
    target_words: Sequence[str] = ()
    """Those to find numbers for, where no file lists targets."""


def is_replaced(old: Collection[Any], new: Collection[Any]) -> bool:
    """Whether a list is another one, not the old one with some changes."""
    return bool(old) and 2 * len(set(old) & set(new)) < max(min(len(old), len(new)), 1)


def adapted(source: str) -> str:
    """The credit for lists that are no longer quite those that it names."""
    mark = " The lists have been changed since."
    return source.removesuffix(mark) + mark


def combine(parts: Parts, answers: Answers) -> Draft:
    files = [parts.main, parts.second_group, *parts.targets, parts.reference]
    notes: list[str] = []
    for file in (file for file in files if isinstance(file, ListFile)):
        if len(file.text) > SHEET_LIMIT:
            raise too_long(file.name)
        notes += file.notes
    fields, is_axis = _read_main(parts, answers, notes)
    file_name = parts.main.name if parts.main else ""
    fields = _renamed(fields, answers.get("groups", file_name), notes)
    lists: Fields = {}
    if parts.targets:
        lists = _read_targets(parts.targets, answers, parts.reference is None, notes)
    if parts.reference:
        known = lists.get("targets") or fields.get("targets") or parts.target_words
        lists = _read_reference(parts.reference, known, answers, notes)
    if "reference" in lists:
        is_axis, file_name = False, (parts.reference or parts.targets[0]).name
    if lists:
        fields = _with_lists(fields, lists, notes)
    if fields.get("reference") and "groups" in fields:
        stated = fields.get(HIGH_FOR) if is_axis else None
        fields, said = oriented(fields, _side(fields, stated, is_axis, file_name, answers))
        notes += said
    fields.pop(HIGH_FOR, None)
    return Draft(fields=fields, notes=notes, questions=answers.asked)


def _side(fields: Fields, stated: str | None, is_axis: bool, file: str, answers: Answers) -> int:
    """An axis file's numbers are high for its first group, unless it says or suggests otherwise."""
    heading, groups = fields.get("reference_name") or "", fields["groups"]
    if answers.get("high_for", file):
        return ask_side(fields, file, answers)
    if stated:
        return ask_side(fields, file, Answers([Answer(topic="high_for", value=stated)]))
    if is_axis:
        return ask_side(fields, file, answers) if suggests_second(heading, groups) else 0
    side = shown_side(heading, groups)
    return ask_side(fields, file, answers) if side is None else side


def _read_main(parts: Parts, answers: Answers, notes: list[str]) -> tuple[Fields, bool]:
    """With whether it is an axis, not a table."""
    main, second = parts.main, parts.second_group
    if second and not isinstance(main, ListFile):
        raise InputError(f"{second.name} is the second group, so give the first as a file too.")
    if not isinstance(main, ListFile):
        return (main.as_file() if main else {}), True
    if second:
        groups = []
        for file in (main, second):
            words, said = read_group(file.text, file.name, answers)
            groups.append({"name": file.stem, "words": words})
            notes += said
        return {"groups": groups}, False
    if is_document(main.text, main.name) or "\ngroups:" in f"\n{main.text}":
        data = read_document(main.text, main.name)
        if isinstance(data, dict) and data.keys() & {"groups", "name"}:
            return _axis_fields(data, main), True
        sheet = sheet_of(data, main.name)
    else:
        sheet = read_sheet(main.text, main.name)
    draft = read_word_table(sheet, main.name, answers, parts.reference is None)
    notes += draft.notes
    return dict(draft.fields), False


def _axis_fields(data: Fields, file: ListFile) -> Fields:
    """Its targets may come from another file."""
    data = {key: value for key, value in data.items() if value not in ("", "~", "null", None)}
    if isinstance(values := data.get("reference"), dict) and isinstance(data.get("targets"), list):
        listed = set(map(str, data["targets"]))
        blank = {k for k, v in values.items() if k in listed and not Cell(0, str(v)).has_value}
        data["reference"] = {word: value for word, value in values.items() if word not in blank}
    stated = {HIGH_FOR: str(data.pop(HIGH_FOR))} if HIGH_FOR in data else {}
    try:
        fields = Axis.parse({"name": file.stem, "targets": ["target"]} | data).as_file()
        if "targets" in data:
            require_matching_keys(fields["targets"], fields.get("reference", {}))
    except InputError as error:
        raise type(error)(f"{file.name} is not a usable axis: {error}") from None
    return {key: value for key, value in fields.items() if key in data} | stated


def _renamed(fields: Fields, answer: str | None, notes: list[str]) -> Fields:
    """The answer names the groups in the order in which they stand."""
    if not answer or "groups" not in fields:
        return fields
    groups = fields["groups"]
    names = [name.strip() for name in answer.split(",")]
    if folded(answer) == folded(",".join(group["name"] for group in groups)):
        return fields
    if len(names) != 2 or not all(names):
        raise InputError(f"“{answer[:80]}” does not name two groups; write it like old,young.")
    if any(folded(g["name"]) == folded(name) for g, name in zip(groups, names[::-1], strict=True)):
        raise InputError(
            f"The groups stand in the order “{groups[0]['name']}”, “{groups[1]['name']}”; name "
            "them in that order."
        )
    renamed = {g["name"]: name for g, name in zip(groups, names, strict=True)}
    stated = {HIGH_FOR: renamed[fields[HIGH_FOR]]} if fields.get(HIGH_FOR) in renamed else {}
    groups = [group | {"name": renamed[group["name"]]} for group in groups]
    require_own_names(groups)
    notes += [f"The group “{g['name']}” is {', '.join(g['words'][:3])}, …" for g in groups]
    return fields | stated | {"groups": groups}


def _read_targets(
    files: Iterable[ListFile], answers: Answers, numbered: bool, notes: list[str]
) -> Fields:
    drafts = [read_word_list(file.text, file.name, answers, numbered) for file in files]
    notes += [note for draft in drafts for note in draft.notes]
    lists: list[Fields] = [draft.fields for draft in drafts]
    if len(lists) > 1 and any("reference" in each for each in lists):
        raise InputError(
            "Several files list targets, and the numbers in one may not mean the same as in "
            "another; give one file of statistics for all of them (--reference)."
        )
    return lists[0] | {"targets": list({word: 0 for each in lists for word in each["targets"]})}


def _read_reference(
    file: ListFile, targets: Sequence[str], answers: Answers, notes: list[str]
) -> Fields:
    """The numbers of these targets; with none given, its own words are the targets."""
    draft = read_word_list(file.text, file.name, answers, known=targets)
    notes += draft.notes
    fields: Fields = dict(draft.fields)
    if "reference" not in fields:
        raise InputError(f"{file.name} has no column of numbers; give it as the targets instead.")
    if not targets:
        return fields
    values, wanted = fields["reference"], set(targets)
    spellings: dict[str, list[str]] = {}
    for word in (word for word in values if word not in wanted):
        spellings.setdefault(folded(word), []).append(word)
    found = {}
    for word in targets:
        keys = [word] if word in values else spellings.get(folded(word), [])
        if len({values[key] for key in keys}) > 1:
            raise InputError(f"{file.name} gives {word!r} two different numbers; keep one.")
        if keys:
            found[word] = values[keys[0]]
    if not found:
        raise InputError(
            f"{file.name} has a number for none of the targets: it lists {next(iter(values))!r}, "
            f"and they begin with {targets[0]!r}."
        )
    notes.append(f"{file.name} has a number for {len(found):,} of the {len(targets):,} targets.")
    return fields | {"targets": list(targets), "reference": found}


def _with_lists(fields: Fields, lists: Fields, notes: list[str]) -> Fields:
    """Other targets or numbers, without what belonged to the old ones."""
    targets = set(lists["targets"])
    old = fields.get("reference", {})
    kept = {
        word: value for word, value in old.items() if word in targets or "targets" not in fields
    }
    gone = {*BELONGINGS["targets"]} if is_replaced(fields.get("targets", ()), targets) else set()
    if old and ("reference" in lists or not kept):
        gone |= {*BELONGINGS["reference"]}
    if dropped := sorted(gone & fields.keys() - lists.keys()):
        notes.append(f"What belonged to the old lists was left out: {', '.join(dropped)}.")
    changed = {key: value for key, value in fields.items() if key not in {*gone, "reference"}}
    if "source" in changed and fields.get("targets") not in (None, lists["targets"]):
        changed["source"] = adapted(changed["source"])
    if "groups" in fields:
        changed["groups"] = [
            g | {"highlighted": [w for w in g["highlighted"] if w in targets]}
            if "highlighted" in g
            else g
            for g in fields["groups"]
        ]
    return changed | ({"reference": kept} if kept else {}) | lists
