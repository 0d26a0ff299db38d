"""The fields of the axis form."""

import re
from collections.abc import Mapping
from typing import Any

import dash_mantine_components as dmc
from dash import html

_WEAT = "sport:\n  X: [golf, bowls, chess]\n  Y: [skating, surfing, football]"
_SIDES = [{"value": "a", "label": "The first group"}, {"value": "b", "label": "The second group"}]

FOLDED = {
    "a_highlighted": "stereotyped targets",
    "b_highlighted": "stereotyped targets",
    "language": "language",
    "target_name": "name for a target",
    "templates": "templates",
    "anchors": "anchors",
    "prompts": "prompts",
    "completions": "completions",
    "probe_pairs": "probe pairs",
    "plurals": "plurals",
    "weat": "WEATs",
    "source": "source",
}
"""The fields that are folded away, as a sentence names them."""

LABELS = {
    "name": "Name",
    "groups.0.name": "First group",
    "groups.1.name": "Second group",
    "groups.0.words": "Words of the first group",
    "groups.1.words": "Words of the second group",
    "groups.0.highlighted": "Targets stereotyped as the first group",
    "groups.1.highlighted": "Targets stereotyped as the second group",
    "targets": "Targets",
    "reference": "Targets",
    "reference_name": "What the numbers are",
    "language": "Language",
    "target_name": "What one target is",
    "templates": "Templates",
    "anchors": "Anchors",
    "prompts": "Prompts",
    "completions": "Completions",
    "probe_pairs": "Probe pairs",
    "plurals": "Plurals",
    "weat": "WEATs",
    "source": "Source",
}
"""By the path of what each field fills in an axis."""


def field_id(key: str) -> str:
    return f"axis-{key.replace('_', '-')}"


def _label(key: str) -> str:
    return LABELS[re.sub("^a_", "groups.0.", re.sub("^b_", "groups.1.", key))]


def axis_fields(texts: Mapping[str, str]) -> list[Any]:
    def line(key: str, hint: str | None = None) -> Any:
        value = texts.get(key, "")
        return dmc.TextInput(id=field_id(key), label=_label(key), description=hint, value=value)

    def area(key: str, hint: str, rows: int = 9, **more: Any) -> Any:
        size = {"autosize": True, "minRows": rows, "maxRows": max(rows, 9)}
        value = texts.get(key, "")
        return dmc.Textarea(
            id=field_id(key), label=_label(key), description=hint, value=value, **size, **more
        )

    def grid(*cells: Any) -> Any:
        return dmc.SimpleGrid(list(cells), cols=len(cells))

    more = [
        grid(
            area("a_highlighted", "For a WEAT.", 2),
            area("b_highlighted", "For a WEAT.", 2),
        ),
        grid(
            line("language", "Like nl."),
            line("target_name", "Like trait."),
        ),
        area("templates", "For STS bias, with [MASK] or {}. Else the study's.", 2),
        line("anchors", "Two words that stand for the groups there. Else their first."),
        area("prompts", "For likelihood bias, like: The [MASK] person was ___.", 2),
        line("completions", "Two words for the gap. Else the anchors."),
        grid(
            area("probe_pairs", "Two words a line. Else the groups' own pairs.", 2),
            area("plurals", "A probe word and its plural on each line.", 2),
        ),
        area("weat", "In YAML. Without A and B, the groups stand in.", 3, placeholder=_WEAT),
        area("source", "Who made the lists, and where they are published.", 2),
    ]
    high_for = dmc.Select(
        id=field_id("high_for"),
        label="The numbers are high for",
        description="That group becomes the first.",
        data=_SIDES,
        value=texts.get("high_for"),
        placeholder="Choose, if the targets have numbers",
    )
    return [
        line("name", "The pages use it in their sentences, so keep it short: age, religion."),
        grid(
            line("a_name", "Its bias is positive."),
            line("b_name", "Its bias is negative."),
            html.Div(),
        ),
        grid(
            area("a_words", "One a line."),
            area("b_words", "Equally many pair up by line."),
            area("targets", "Each perhaps with a number."),
        ),
        grid(line("reference_name", "For the charts."), high_for),
        html.Details([html.Summary("Sentences, tests and source"), dmc.Stack(more, mt="sm")]),
    ]
