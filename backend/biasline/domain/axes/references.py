"""Which group an axis's reference statistics are high for. That group becomes the first."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from biasline.domain.files.questions import Answers

Fields = dict[str, Any]

_AMOUNT = re.compile(
    r"%|\b(pct|perc|percent(age)?|pro[cz]ent|porcentaje|pourcentage|share|prop|proportion|"
    r"frac|fraction|count|number|num|n|per|anteil|aandeel|доля|процент)\b"
)
_REVERSAL = re.compile(
    r"\b(not?|non|other|except|excl\w*|without|minus|less|fewer|inver\w*|revers\w*|neg\w*|"
    r"rank\w*|gap|diff\w*|dist\w*|niet|nicht|kein\w*|ohne|sin|sans|не|без)\b"
)
_SUBTRACTION = re.compile(r"\b1(00)? ?%? ?[-−–]|^ *[-−–]")
_DENOMINATOR = re.compile(r"\b(?:per|to|over|vs|among)\b")


def _spaced(text: str) -> str:
    """`pctFemale`, `pct_female` and `PCT female` all give `pct female`."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", text)
    return " ".join(re.findall(r"[^\W\d_]+|\d+|%", text.replace("/", " per ").casefold()))


def _named(text: str, groups: Sequence[Mapping[str, Any]]) -> list[int]:
    """The groups whose name, or one of whose words, stands in a spaced text, perhaps inflected."""
    said = {
        re.sub(ending, replacement, token)
        for token in text.split()
        for ending, replacement in (("$", ""), ("s$", ""), ("(es|en|ness)$", ""), ("men$", "man"))
    }

    def is_said(word: str) -> bool:
        return word in said or (len(word) > 5 and word[:-1] in said) or f" {word} " in f" {text} "

    return [
        side
        for side, group in enumerate(groups)
        if any(word and is_said(word) for word in map(_spaced, (group["name"], *group["words"])))
    ]


def _declared(heading: str, groups: Sequence[Mapping[str, Any]]) -> int | None:
    """By the words “high for GROUP” at its end."""
    ends = [f" {_spaced(heading)}".endswith(f" high for {_spaced(g['name'])}") for g in groups]
    return ends.index(True) if sum(ends) == 1 else None


def _is_reversed(heading: str) -> bool:
    return bool(_REVERSAL.search(_spaced(heading)) or _SUBTRACTION.search(heading))


def named_side(name: str, groups: Sequence[Mapping[str, Any]]) -> int | None:
    """The one group that a name like `Men` or `female_words` speaks of."""
    sides = _named(_spaced(name), groups)
    return sides[0] if len(sides) == 1 and not _is_reversed(name) else None


def shown_side(heading: str, groups: Sequence[Mapping[str, Any]]) -> int | None:
    """The group that a heading plainly counts, as `% women` and `pctFemale` do."""
    if (side := _declared(heading, groups)) is not None:
        return side
    text = _spaced(heading)
    counted, *below = _DENOMINATOR.split(text)
    sides = _named(counted.strip(), groups)
    if len(sides) != 1 or _is_reversed(heading) or _named(" ".join(below), groups):
        return None
    is_bare = " " not in text or text == _spaced(groups[sides[0]]["name"])
    return sides[0] if is_bare or _AMOUNT.search(text) else None


def suggests_second(heading: str, groups: Sequence[Mapping[str, Any]]) -> bool:
    """Whether a name casts doubt on numbers that are given as high for the first group."""
    if (side := shown_side(heading, groups)) is not None:
        return side == 1
    sides = _named(_spaced(heading), groups)
    return 1 in sides or (bool(sides) and _is_reversed(heading))


def ask_side(fields: Fields, file: str, answers: Answers) -> int:
    """The user may name a group by one of its words."""
    groups, heading = fields["groups"], fields.get("reference_name")
    given = (answers.get("high_for", file) or "").casefold()
    names = [group["name"] for group in groups]
    sides = [i for i, group in enumerate(groups) if given in map(str.casefold, group["words"])]
    if len(sides) == 1 and given not in map(str.casefold, names):
        return sides[0]
    values = fields["reference"]
    text = (
        f"Which group are the numbers{f' “{heading}”' if heading else ''} of {file} high for? "
        f"The highest is that of “{max(values, key=values.get)}”."
    )
    return int(names.index(answers.choose("high_for", file, text, names)))


def oriented(fields: Fields, side: int) -> tuple[Fields, list[str]]:
    """With the group at `side` first, and a name for the numbers that does not say otherwise."""
    fields = _exchanged(fields) if side else fields
    first = fields["groups"][0]["name"]
    if suggests_second(heading := fields.get("reference_name") or "", fields["groups"]):
        fields = fields | {"reference_name": f"{heading} (high for {first})"}
    return fields, [f"The numbers are high for “{first}”, so that is the first group."] * side


def _exchanged(fields: Fields) -> Fields:
    """All that lists group a before group b. A WEAT on the groups keeps its sign."""
    changed = {k: fields[k][::-1] for k in ("groups", "anchors", "completions") if fields.get(k)}
    if fields.get("probe_pairs"):
        changed["probe_pairs"] = [pair[::-1] for pair in fields["probe_pairs"]]
    if fields.get("weat"):
        changed["weat"] = {
            name: test if test.get("A") else {"X": test["Y"], "Y": test["X"]}
            for name, test in fields["weat"].items()
        }
    return fields | changed
