"""What a chart declares about itself, so that its methods paragraph covers that and no more."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Intervals = Literal["all", "range", "seeds", "words"]
"""Over all that varies; the seeds' range; over seeds alone; the mean of each seed's own."""


class Inference(str):
    """A passage of a procedure that rests on the intervals, and so follows those on them."""


@dataclass(frozen=True)
class Shown:
    """`quantities` are drawn as they are, and the chart works out its values from `sources`.

    The measures describe both. `procedure` says what the chart does besides, in passages with
    `$terms`, to which `terms` adds the chart's own. `interval` is the passage on the intervals of
    values that it works out.
    """

    quantities: Sequence[str] = ()
    intervals: Intervals | Literal["as chosen"] | None = None
    procedure: Sequence[str] = ()
    terms: Mapping[str, object] = field(default_factory=dict)
    sources: Sequence[str] = ()
    interval: str = ""
    averaged: bool = True  # its values are means over the seeds
    checkpoints: str | None = None  # a passage, where the chart's rows do not say which they are
    of_models: bool = True  # else it is of the training text alone


def curves(*quantities: str, procedure: Sequence[str] = ()) -> Shown:
    """With the kind of band that the view chooses."""
    return Shown(quantities, "as chosen", procedure)
