"""A trace in sentences: how well its estimates add up to the change that was measured."""

from biasline.domain.axis import Axis
from biasline.domain.traces import Attribution
from biasline.domain.wording import digits_for, number, plural

_CLOSE = 0.25
"""An estimate is called close within this share of the measured change."""


def signed(value: float, digits: int) -> str:
    return ("+" if round(value, digits) > 0 else "") + number(value, digits)


def describe_change(found: Attribution) -> str:
    last, digits = found.accounts[-1], _digits(found)
    return (
        f"The bias went from {number(found.bias_before, digits)} to "
        f"{number(found.bias_after, digits)}: {signed(last.measured, digits)} as the word moved, "
        f"and {signed(found.turn, digits)} as the axis turned."
    ) + (
        ""
        if found.peers is None
        else f" The other target words moved {signed(found.peers, digits)} on average."
    )


def describe_fit(found: Attribution) -> str:
    last, digits = found.accounts[-1], _digits(found)
    gap = last.estimated - last.measured
    verdict = (
        f"within {max(abs(gap / last.measured), 0.01):.0%} of it"
        if abs(gap) < _CLOSE * abs(last.measured)
        else f"off by {number(abs(gap), digits)}, so treat the ranking with care"
    )
    return (
        f"The estimates add up to {signed(last.estimated, digits)} "
        f"({signed(last.passages, digits)} from its passages, {signed(last.elsewhere, digits)} "
        f"from the rest of the text) for a measured move of {signed(last.measured, digits)}: "
        f"{verdict}."
    )


def describe_passages(found: Attribution, axis: Axis) -> str:
    (a, b), names = found.pushing, [group.name for group in axis.groups]
    return (
        f"Of {plural(found.mentioning, 'passage')} with the word, {a:,} pushed towards {names[0]} "
        f"(+) and {b:,} towards {names[1]} (−)."
    )


def _digits(found: Attribution) -> int:
    return digits_for([found.accounts[-1].measured, found.accounts[-1].estimated], 3)
