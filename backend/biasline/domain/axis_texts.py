"""An axis as the texts of a form, and back."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from biasline.domain.axis import Axis
from biasline.domain.axis_files import as_yaml, read_mapping
from biasline.domain.errors import InputError
from biasline.domain.sheets import read_sheet
from biasline.domain.word_lists import is_target_heading, read_targets, read_words

_LINES = ("name", "language", "target_name", "reference_name", "source")
_PAIRS = {"anchors": "The anchors", "completions": "The completions"}
_SENTENCES = ("templates", "prompts")
FIELDS = (
    *_LINES,
    *(f"{side}_{part}" for side in "ab" for part in ("name", "words", "highlighted")),
    *("targets", "probe_pairs", *_PAIRS, *_SENTENCES, "weat"),
)


def texts_of(fields: Mapping[str, Any]) -> dict[str, str]:
    """From those of an axis file's fields that are there."""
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
            (word, repr(values[word]).removesuffix(".0")) if word in values else (word,)
            for word in targets
        ]
        heading = [("targets",)] * (not values and is_target_heading(targets[0]))  # like "job"
        texts["targets"] = _table([*heading, *rows])
    if "probe_pairs" in fields:
        texts["probe_pairs"] = _table((a, _cell(b)) for a, b in fields["probe_pairs"])
    if "weat" in fields:
        texts["weat"] = as_yaml(fields["weat"])
    return texts


def axis_of(texts: Mapping[str, str | None], base: Mapping[str, Any]) -> tuple[Axis, list[str]]:
    """With what was assumed in reading it. `base` gives the plurals, which have no field."""
    given = {key: text for key in FIELDS if (text := texts.get(key) or "").strip()}
    needed = {"name": "the axis a name", "targets": "the targets"}
    for side, place in zip("ab", ("first", "second"), strict=True):
        needed |= {f"{side}_name": f"the {place} group a name"}
        needed |= {f"{side}_words": f"the {place} group's words"}
    for key in (key for key in needed if key not in given):
        raise InputError(f"Give {needed[key]}.")

    def words(key: str, name: str) -> list[str]:
        return read_words(given[key], name) if key in given else []

    targets = read_targets(given["targets"], "the targets")
    fields: dict[str, Any] = {**targets.fields, "plurals": base.get("plurals", {})}
    fields |= {key: given[key].strip() for key in _LINES if key in given}
    fields |= {key: words(key, name) for key, name in _PAIRS.items() if key in given}
    for key in given.keys() & _SENTENCES:
        fields[key] = [line for line in given[key].splitlines() if line.strip()]
    fields["groups"] = [
        {
            "name": given[f"{side}_name"],
            "words": words(f"{side}_words", f"The list of “{given[f'{side}_name']}”"),
            "highlighted": words(f"{side}_highlighted", "The list of stereotyped targets"),
        }
        for side in "ab"
    ]
    if "probe_pairs" in given:
        sheet = read_sheet(given["probe_pairs"], "the probe pairs")
        if len(sheet.columns) != 2 or sheet.titles:
            raise InputError("The probe pairs need two words on every line.")
        fields["probe_pairs"] = [[x.text, y.text] for x, y in zip(*sheet.columns, strict=True)]
    if "weat" in given:
        fields["weat"] = read_mapping(given["weat"], "The list of WEATs")
    return Axis.parse(fields), targets.notes


def _cell(word: str) -> str:
    return (
        '"{}"'.format(word.replace('"', '""')) if re.search(r'[,;"|，、،]|[\d%]$', word) else word
    )


def _table(rows: Iterable[Iterable[str]]) -> str:
    return "\n".join("\t".join([_cell(word), *rest]) for word, *rest in rows)
