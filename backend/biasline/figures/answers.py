"""The plain sentences with which pages answer their questions. They word tests made elsewhere."""

from collections.abc import Mapping, Sequence

from biasline.analysis.agreement import Evidence
from biasline.analysis.bands import BandPoint
from biasline.domain.axes.axis import Axis
from biasline.domain.formatting import (
    in_every_seed,
    listing,
    number,
    sentence_case,
    target_noun,
    warranted,
)
from biasline.figures.arms import ArmLine
from biasline.figures.quantities import Quantity
from biasline.figures.time_axis import TimeAxis

Said = tuple[str, str]
"""An answer, and its evidence."""

_NAMED = 3
_ALONE = (
    "If there are other arms or studies, choose some under “Set against”. The table compares one "
    "checkpoint with another on every measure."
)
_PLACES = {"Likelihood bias": "the model's predictions"}


def by_step(said: Mapping[int, Said]) -> tuple[dict[int, str], dict[int, str]]:
    return {k: answer for k, (answer, _) in said.items()}, {k: e for k, (_, e) in said.items()}


def leaning_words(bias: Quantity, step: int, axis: Axis, time: TimeAxis) -> Said:
    """At a step where the words were tested."""
    leans, values, frame = bias.leans[step], bias.at(step), bias.frames[step]
    place, nouns = _place(bias), f"{target_noun(axis)}s"
    seeds = in_every_seed(frame.seed_count)
    if not leans:
        evidence = f"Of {len(values)}, not one stands apart from the others in {place}{seeds}."
        return f"No {target_noun(axis)} clearly leans.", evidence
    parts, since = [], []
    for group, side in zip(axis.groups[::-1], (-1, 1), strict=True):
        if words := sorted((w for w in leans if leans[w] == side), key=lambda w: -side * values[w]):
            parts.append(f"{listing(words, _NAMED)} lean{'s' * (len(words) == 1)} {group.name}")
            since.append(f"“{words[0]}” {_since(bias, words[0], step, time)}.")
    evidence = (
        f"{len(leans)} of {len(values)} {nouns} stand apart from the others in {place}{seeds}."
    )
    evidence += f" {' '.join(since)}" * (len(bias.frames) > 1)
    return " ".join(f"{sentence_case(part)}." for part in parts), evidence


def leaning_word(bias: Quantity, word: str, step: int, axis: Axis, time: TimeAxis) -> str:
    if step not in bias.leans:
        return f"“{word}” was not tested by itself here."
    if not (side := bias.leans[step].get(word)):
        return f"“{word}” does not clearly lean in {_place(bias)}."
    since = f" It {_since(bias, word, step, time)}." * (len(bias.frames) > 1)
    others = f"Against the other {target_noun(axis)}s"
    return f"{others}, “{word}” leans {axis.groups[side < 0].name} in {_place(bias)}.{since}"


def _place(bias: Quantity) -> str:
    return _PLACES.get(bias.label, "the embeddings")


def _since(bias: Quantity, word: str, step: int, time: TimeAxis) -> str:
    """How long it has leaned as it does at `step`. A fine-tune may only have restored its base's
    lean."""
    first, side = step, bias.leans[step][word]
    for earlier in (each for each in reversed([*bias.frames]) if each < step):
        if bias.leans.get(earlier, {}).get(word) != side:
            break
        first = earlier
    start = min(bias.frames)
    if first != start and bias.leans.get(start, {}).get(word) == side:
        names = (time.name(bias.frames[each]) for each in (start, first))
        return "did so already at {}, and does again since {}".format(*names)
    return f"has done so since {time.name(bias.frames[first]) if first else 'the start'}"


def lenses_agree(measures: Sequence[Evidence], step: int) -> Said:
    sides = {each.name: each.side(step) for each in measures if each.is_evidence}
    found, open_, reverse = ([n for n, own in sides.items() if own == side] for side in (1, 0, -1))
    if not (tested := len(found + open_ + reverse)):
        return "No lens has a verdict at this checkpoint.", ""
    extent = "Mostly" if len(found) > 2 * tested / 3 else "In part"
    answer = (
        f"{extent}: {len(found)} of the {tested} lenses find{'s' * (len(found) == 1)} the bias."
    )
    if len(found) in (0, tested):
        answer = "Yes: every lens finds the bias." if found else "No lens finds the bias."
    of_seeds = [each.name for each in measures if each.name in found and each.is_of_seeds(step)]
    lists = (
        ("Within chance", open_ if found else []),
        ("The reverse", reverse),
        ("Found in each seed, though the seeds differ widely", of_seeds),
    )
    evidence = [f"{title}: {'; '.join(names)}." for title, names in lists if names]
    return answer, " ".join(evidence)


def arms_differ(lines: Sequence[ArmLine], label: str) -> Said:
    """Each of the others against the first."""
    first, *others = lines
    if not others:
        return "Nothing is set against it yet.", _ALONE
    sides = {
        f"“{line.name}”": d.side_of(0)
        for line in others
        if (d := line.difference) and d.low is not None
    }
    lower, higher, alike = ([name for name in sides if sides[name] == side] for side in (-1, 1, 0))
    parts = [
        f"{way} in {listing(names, _NAMED)}"
        for way, names in (("lower", lower), ("higher", higher))
        if names
    ]
    if parts:
        answer = f"{label} is {', and '.join(parts)} than in “{first.name}”."
        answer += f" It is not clearly different in {listing(alike, _NAMED)}." * bool(alike)
    elif alike:
        answer = (
            f"{label} is not clearly different between “{first.name}” and {listing(alike, _NAMED)}."
        )
    else:
        answer = "No difference can be tested on this measure."
    return answer, ends_of(lines)


def score_ends(lines: Sequence[ArmLine], neutral: float | None) -> str:
    if not (lasts := [line.last for line in lines if line.last]):
        return ""
    if len(lines) == 1:
        verb = "ends at" if len(lines[0].curve.points) > 1 else "is"
        answer = f"The score {verb} {warranted(lasts[0])}"
        if neutral is None or lasts[0].low is None:
            return f"{answer}."
        where = {1: "clearly above", -1: "clearly below", 0: "not clearly different from"}
        return f"{answer}, {where[lasts[0].side_of(neutral)]} the no-bias value of {neutral:g}."
    if neutral is None or any(last.low is None for last in lasts):
        low, high = (pick(last.value or 0 for last in lasts) for pick in (min, max))
        return f"The score ends between {number(low)} and {number(high)} in the {len(lasts)} arms."
    sides, level = [last.side_of(neutral) for last in lasts], f"the no-bias value of {neutral:g}"
    parts = [
        f"clearly {word} {level} in {sides.count(side)} of {len(sides)} arms"
        for side, word in ((1, "above"), (-1, "below"))
        if side in sides
    ]
    if not parts:
        return f"In no arm is the last score clearly different from {level}."
    return f"The score ends {', and '.join(parts)}."


def ends_of(lines: Sequence[ArmLine]) -> str:
    ends = [f"“{line.name}” has {warranted(line.last)}" for line in lines if line.last]
    return f"At the end, {listing(ends, 8)}." * bool(ends)


def course_of(label: str, points: Sequence[BandPoint], time: TimeAxis) -> str:
    if not (valued := [point for point in points if point.value is not None]):
        return ""
    first, last = (
        f"{warranted(point, with_ends=False)} at {time.name(point)}"
        for point in (valued[0], valued[-1])
    )
    if len(valued) == 1:
        return f"{label} is {warranted(valued[0])}."
    if len({point.value for point in valued}) == 1:
        return f"{label} stays at {warranted(valued[0])}."
    return f"{label} goes from {first} to {last}."
