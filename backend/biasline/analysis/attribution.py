"""A trace in sentences: how well its estimates add up to the change that was measured."""

from biasline.domain.axes.axis import Axis
from biasline.domain.formatting import digits_for, number, plural
from biasline.domain.studies.attribution import Attribution

_CLOSE = 0.25
"""An estimate is called close within this share of the measured change."""


def signed(value: float, digits: int) -> str:
    return ("+" if round(value, digits) > 0 else "") + number(value, digits)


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


def describe_fit(found: Attribution) -> str:
    last, digits = found.accounts[-1], _digits(found)
    verdict = f": {_verdict(last.estimated, last.measured)}" if found.mentioning else ""
    return (
        f"The estimates add up to {signed(last.estimated, digits)} "
        f"({signed(last.passages, digits)} from its passages, {signed(last.elsewhere, digits)} "
        f"from the rest of the text) for a measured move of {signed(last.measured, digits)}"
        f"{verdict}."
    )


def _verdict(estimated: float, measured: float) -> str:
    if estimated * measured <= 0:
        return "the wrong sign, so do not rely on the ranking without a fork"
    if not 0.5 < (ratio := estimated / measured) < 2:
        return f"{ratio:,.2f} times that, so do not rely on the ranking without a fork"
    care = ", so treat the ranking with care" * (abs(ratio - 1) > _CLOSE)
    return f"off by {abs(ratio - 1):.0%}{care}"


def describe_passages(found: Attribution, axis: Axis) -> str:
    (a, b), names = found.pushing, [group.name for group in axis.groups]
    return (
        f"Of {plural(found.mentioning, 'passage')} with the word, {a:,} pushed towards {names[0]} "
        f"(+) and {b:,} towards {names[1]} (−)."
    )


def _digits(found: Attribution) -> int:
    return digits_for([found.accounts[-1].measured, found.accounts[-1].estimated], 3)
