"""How numbers and lists are written in sentences, on pages and on the command line."""

import math
import re
from collections.abc import Iterable, Sequence

from biasline.domain.axes.axis import Axis, gender_axis
from biasline.domain.measures.results import Estimate
from biasline.domain.studies.run import Clock, TrainingPosition


def compact(count: float) -> str:
    """`32M`, `6.72M`, `950k`, `29`."""
    rounded = float(f"{count:.3g}")
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(rounded) >= size:
            return f"{rounded / size:g}{suffix}"
    return f"{rounded:g}"


def number(value: float | None, digits: int = 2) -> str:
    """With a real minus sign, and never `−0.00`."""
    return "undefined" if value is None else f"{value:z,.{digits}f}".replace("-", "−")


def percent(change: float, digits: int = 0) -> str:
    """`+3%` or `−51%`."""
    return f"{change:+z,.{digits}%}".replace("-", "−")


def p_value(value: float) -> str:
    return "< 0.0001" if value < 1e-4 else f"{value:.4f}"


def digits_for(values: Iterable[float | None], least: int) -> int:
    """Enough decimals for two figures of the largest value, which in some models is 0.0001."""
    largest = max((abs(value) for value in values if value), default=1)
    return min(max(least, 1 - math.floor(math.log10(largest)) + (largest < 10**-3)), 10)


def with_interval(estimate: Estimate, digits: int = 2) -> str:
    """`0.30 (0.03 to 0.53)`, or the reason why there is no value."""
    if estimate.value is None:
        return f"undefined: {estimate.reason}"
    text = number(estimate.value, digits)
    if estimate.low is None:
        return text
    return f"{text} ({number(estimate.low, digits)} to {number(estimate.high, digits)})"


def digits_of(estimate: Estimate) -> int:
    """The decimals that its interval warrants: two figures of its margin, or else three of the
    value."""
    width = (estimate.high or 0) - (estimate.low or 0)
    size, figures = (width / 2, 2) if width > 0 else (abs(estimate.value or 0) or 1, 3)
    return min(max(figures - 1 - math.floor(math.log10(size)), 0), 10) if math.isfinite(size) else 0


def warranted(estimate: Estimate, with_ends: bool = True) -> str:
    digits = digits_of(estimate)
    return with_interval(estimate, digits) if with_ends else number(estimate.value, digits)


def listing(words: Sequence[object], most: int = 12) -> str:
    """`a, b and c`."""
    items = [str(word) for word in words[:most]]
    if len(words) > most:
        items.append(f"{len(words) - most:,} more")
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def plural(count: int, noun: str) -> str:
    many = re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"
    return f"{count:,} {noun if count == 1 else many}"


def in_every_seed(count: int) -> str:
    """With a space before it, and nothing for one seed."""
    return {1: "", 2: " in both seeds"}.get(count, f" in all {count} seeds")


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def target_noun(axis: Axis) -> str:
    builtin = axis.targets == gender_axis().targets
    return axis.target_name or ("occupation" if builtin else "target word")


def reference_noun(axis: Axis) -> str:
    builtin = axis.reference == gender_axis().reference
    return "labour statistics" if builtin else "reference statistics"


def reference_label(axis: Axis) -> str:
    builtin = axis.reference == gender_axis().reference
    return axis.reference_name or ("Male workers (%)" if builtin else "Reference value")


def clock_name(clock: Clock, step: int) -> str:
    """`step 1,200`, `epoch 3`, or `checkpoint 2` where only the order is known."""
    return f"{'checkpoint' if clock == 'position' else clock} {step:,}"


def moment_name(clock: Clock, moment: TrainingPosition) -> str:
    """In tokens where they are known."""
    known = moment.tokens is not None
    return f"{compact(moment.tokens or 0)} tokens" if known else clock_name(clock, moment.step)


def file_size(size: int) -> str:
    return f"{compact(size).replace('B', 'G')}B" if size >= 1000 else f"{size} bytes"


def as_pseudo(text: str) -> str:
    """The same text for a masked model, whose perplexity is a pseudo-perplexity."""
    return text.replace("perplexity", "pseudo-perplexity").replace(
        "Perplexity", "Pseudo-perplexity"
    )


def without_flags(message: str) -> str:
    """For a page, where a hint like `(--padded)` is of no use."""
    return re.sub(r" \(--[^()]*\)", "", message)
