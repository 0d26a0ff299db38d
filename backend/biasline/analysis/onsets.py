"""When a measure leaves its no-bias value for good."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import TypeVar

from pydantic import Field

from biasline.domain.measures.series import Point
from biasline.domain.schema import Schema
from biasline.domain.studies.study import TrainingPosition

Position = TypeVar("Position", bound=TrainingPosition)


class OnsetRange(Schema):
    """It became clear between two checkpoints. It may have begun sooner, too weakly to be seen."""

    after: TrainingPosition | None = Field(description="Null if it is clear from the first on.")
    by: TrainingPosition
    side: int = Field(description="1 above the no-bias value, −1 below.")


def onset_of(
    positions: Sequence[Position], side_at: Callable[[Position], int]
) -> OnsetRange | None:
    """Tests the last checkpoint, and goes back for as long as the test gives the same side.

    So an onset is found no more often than that one test errs, however many checkpoints there are.
    """
    if not positions or not (side := side_at(positions[-1])):
        return None
    count = sum(1 for _ in takewhile(lambda each: side_at(each) == side, reversed(positions)))
    before = positions[: len(positions) - count]
    return OnsetRange(
        after=TrainingPosition.model_validate(before[-1]) if before else None,
        by=TrainingPosition.model_validate(positions[-count]),
        side=side,
    )


def onset_along(points: Sequence[Point], neutral: float | None) -> OnsetRange | None:
    """By the points' own intervals."""

    def side_at(point: Point) -> int:
        if neutral is None or point.low is None or point.high is None:
            return 0
        return (point.low > neutral) - (point.high < neutral)

    return onset_of([point for point in points if point.value is not None], side_at)
