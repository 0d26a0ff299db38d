"""What a user's axis must pass, whatever its format. Stored axes are not held to this."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from biasline.domain.axes.axis import Axis
from biasline.domain.axes.references import named_side, suggests_second
from biasline.domain.axes.templates import require_clean_sentences
from biasline.domain.axes.words import folded, is_damaged
from biasline.domain.errors import InputError


def checked_axis(fields: Mapping[str, Any]) -> tuple[Axis, list[str]]:
    """With notes on what it leaves out."""
    axis, notes = _without_repeats(Axis.parse(fields))
    check_axis(axis)
    targets = set(axis.targets)
    if stray := [word for word in axis.reference if word not in targets]:
        notes.append(f"The numbers of {_quoted(stray)} are not used, as those are no targets.")
    if axis.reference and (bare := [w for w in axis.targets if w not in axis.reference]):
        notes.append(f"Targets with no number are left out of correlations: {_quoted(bare)}.")
    if apart := [w for group in axis.groups for w in group.highlighted if w not in targets]:
        notes.append(
            f"Highlighted words that are no targets count only in the WEAT: {_quoted(apart)}."
        )
    return axis, notes


def check_axis(axis: Axis) -> None:
    a, b = axis.groups
    if damaged := sorted(filter(is_damaged, axis.all_words())):
        raise InputError(f"{damaged[0]!r} has garbled letters or control codes; type it again.")
    if labels := [word for word in (*a.words, *b.words, *axis.targets) if re.search(r"\w:$", word)]:
        raise InputError(f"{labels[0]!r} is a label, not a word; delete it, or put # before it.")
    require_clean_sentences("the axis's templates", axis.templates or ())
    groups = axis.as_file()["groups"]
    require_own_names(groups)
    require_matching_keys(axis.targets, axis.reference)
    targets = set(axis.targets)
    spellings = {folded(word): word for word in axis.targets}
    for word in (*a.highlighted, *b.highlighted):
        if word not in targets and folded(word) in spellings:
            raise InputError(
                f"“{word}” is highlighted, but the target is “{spellings[folded(word)]}”; spell "
                "them alike."
            )
    if axis.reference and suggests_second(axis.reference_name or "", groups):
        raise InputError(
            f"The numbers must be high for the first group, “{a.name}”, but they are named "
            f"“{axis.reference_name}”; put “{b.name}” first, or correct their name."
        )


def require_matching_keys(targets: Sequence[str], reference: Mapping[str, float]) -> None:
    """Numbers to spare are harmless, unless a target lacks one: then a key may be misspelt."""
    listed = set(targets)
    stray = [word for word in reference if word not in listed]
    if stray and (bare := [word for word in targets if word not in reference]):
        raise InputError(
            f"The reference has keys that match no target ({_quoted(stray)}), while some targets "
            f"have no number ({_quoted(bare)}); spell each key as its target, or delete it."
        )


def require_own_names(groups: Sequence[Mapping[str, Any]]) -> None:
    for one, other in (groups, groups[::-1]):
        name = folded(one["name"])
        if name in map(folded, one["words"]):
            continue
        if name in map(folded, other["words"]) or any(
            _is_misnamed(one, other, known) for known in _known_groups()
        ):
            raise InputError(
                f"The group “{one['name']}” begins with “{one['words'][0]}”, but its name belongs "
                f"to the other group, which begins with “{other['words'][0]}”; exchange the two "
                "names."
            )


def _is_misnamed(
    one: Mapping[str, Any], other: Mapping[str, Any], known: Sequence[Mapping[str, Any]]
) -> bool:
    """Whether, by two known groups, `one` has the name of the first and the words of the second."""
    if (side := named_side(one["name"], known)) is None:
        return False
    own, opposite = known[side]["words"], known[1 - side]["words"]
    ours, theirs = (
        sum((word in own) - (word in opposite) for word in map(folded, group["words"]))
        for group in (one, other)
    )
    is_opposed = named_side(other["name"], known) == 1 - side
    return bool(ours < 0 and (theirs > 0 or (theirs == 0 and is_opposed)))


@cache
def _known_groups() -> list[list[dict[str, Any]]]:
    """The two groups of each built-in axis, with their words in all its languages."""
    from biasline.domain.axes.files import builtin_axes  # that module imports this one

    known: dict[str, list[dict[str, Any]]] = {}
    for axis in builtin_axes().values():
        groups = known.setdefault(
            axis.name, [{"name": g.name, "words": set()} for g in axis.groups]
        )
        for side, group in enumerate(axis.groups):
            probed = (form[side] for pair in axis.pairs for form in axis.forms(pair))
            groups[side]["words"].update(map(folded, (group.name, *group.words, *probed)))
    return list(known.values())


def _without_repeats(axis: Axis) -> tuple[Axis, list[str]]:
    """A pair that is listed twice would weigh double, and make intervals too narrow."""
    a, b = axis.groups
    if axis.paired:
        sides = tuple(zip(*dict.fromkeys(zip(a.words, b.words, strict=True)), strict=True))
    else:
        sides = (tuple(dict.fromkeys(a.words)), tuple(dict.fromkeys(b.words)))
        if len(sides[0]) == len(sides[1]):
            raise InputError(
                "A group lists a word twice, and without it the two would pair up by position; "
                "list it once, or give it a partner."
            )
    if sides == (a.words, b.words):
        return axis, []
    groups = tuple(g.model_copy(update={"words": w}) for g, w in zip((a, b), sides, strict=True))
    noun = "pair" if axis.paired else "group's word"
    return axis.model_copy(update={"groups": groups}), [
        f"A {noun} that is listed twice counts once."
    ]


def _quoted(words: list[str]) -> str:
    more = f" and {len(words) - 6:,} more" * (len(words) > 6)
    return ", ".join(f"“{word}”" for word in words[:6]) + more
