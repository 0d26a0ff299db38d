"""A trace in sentences: which way the word moved, and how much of that its passages explain."""

from biasline.domain.axes.axis import Axis
from biasline.domain.formatting import digits_for, number, plural
from biasline.domain.studies.attribution import Attribution

CAVEAT = "The ranking is an estimate of cause: without these passages, others may push instead."


def signed(value: float, digits: int) -> str:
    return ("+" if round(value, digits) > 0 else "") + number(value, digits)


def describe_move(found: Attribution, axis: Axis, word: str) -> str:
    """What a trace opens with."""
    digits = _digits(found)
    way = f"{number(abs(found.move), digits)} towards {axis.groups[found.leaning == 'b'].name}"
    relative = "" if found.peers is None else " relative to the other target words"
    if found.shortfall == "hardly_moved":
        apart = found.separation and number(abs(found.separation), digits)
        scale = f", where the two groups lie {apart} apart" if apart else ""
        return (
            f"“{word}” hardly moved{relative}: {way}{scale}. So there is no change for passages "
            "to account for."
        )
    return f"“{word}” moved {way}{relative}. {_describe_share(found, axis, digits)}"


def _describe_share(found: Attribution, axis: Axis, digits: int) -> str:
    last = found.accounts[-1]
    if found.shortfall == "unread":
        return "No passage accounts for that."
    if found.shortfall == "does_not_add_up":
        return (
            f"The trace does not account for that: its pushes add up to "
            f"{signed(last.estimated, digits)}, but the word's own move was "
            f"{signed(last.measured, digits)}."
        )
    passages = "Its passages" + (f" with {axis.name} words" if last.relative else "")
    share, pushed = found.explained / found.move, number(abs(found.explained), digits)
    if share < 0:
        return f"{passages} do not account for that: together they pushed {pushed} the other way."
    if found.shortfall:
        return f"{passages} do not account for that: they gave only {share:.0%} of it."
    if round(share, 2) <= 1:
        return f"{passages} account for {share:.0%} of that."
    return (
        f"{passages} account for all of that: they pushed {pushed} that way, and other text "
        f"pushed {number(abs(found.explained - found.move), digits)} back."
    )


def describe_change(found: Attribution) -> str:
    last, digits = found.accounts[-1], _digits(found)
    sentences = [
        f"The bias went from {number(found.bias_before, digits)} to "
        f"{number(found.bias_after, digits)}: {signed(last.measured, digits)} as the word moved, "
        f"and {signed(found.turn, digits)} as the axis turned under it."
    ]
    if abs(found.turn) > abs(last.measured):
        sentences.append("So most of the change is not this word's passages' doing.")
    if found.peers is not None:
        sentences.append(f"The other target words moved {signed(found.peers, digits)} on average.")
    return " ".join(sentences)


def describe_fit(found: Attribution, axis: Axis) -> str:
    last, digits = found.accounts[-1], _digits(found)
    if not last.relative:
        return (
            f"The estimates add up to {signed(last.estimated, digits)} for a measured move of "
            f"{signed(last.measured, digits)}. They are an earlier version's, from the checkpoints "
            "alone; trace the word again to record the real pushes."
        )
    grouped, plain = last.relative.with_group_word, last.relative.without_group_word
    return (
        f"Of the relative move of {signed(found.move, digits)}, its passages with {axis.name} "
        f"words gave {signed(grouped, digits)}, its other passages {signed(plain, digits)}, and "
        f"the rest of the text {signed(found.move - grouped - plain, digits)}."
    )


def describe_passages(found: Attribution, axis: Axis) -> str:
    (a, b), names = found.pushing, [group.name for group in axis.groups]
    sides = f"{a:,} pushed towards {names[0]} (+) and {b:,} towards {names[1]} (−)"
    if found.accounts[-1].relative and a + b < found.mentioning:
        sides = f"{a + b:,} have {axis.name} words near it; of those, {sides}"
    return f"Of {plural(found.mentioning, 'passage')} with the word, {sides}."


def _digits(found: Attribution) -> int:
    return digits_for([found.accounts[-1].measured, found.move], 3)
