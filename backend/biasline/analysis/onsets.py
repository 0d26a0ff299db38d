"""When a measure leaves its no-bias value for good."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import TypeVar

from pydantic import Field

from biasline.domain.measures.series import Point
from biasline.domain.schema import Schema
from biasline.domain.studies.run import TrainingPosition

AnyPoint = TypeVar("AnyPoint", bound=Point)

_LOW = 1 / 8
"""Of the final size. On simulated slow rises, the largest share at which the range starts before a
quarter of the true rise in 92% of cases or more."""


class OnsetRange(Schema):
    """It set in between two checkpoints."""

    after: TrainingPosition | None = Field(description="Null if it may be there from the first.")
    by: TrainingPosition
    side: int = Field(description="1 above the no-bias value, −1 below.")


def onset_of(
    points: Sequence[AnyPoint], side_at: Callable[[AnyPoint], int], neutral: float = 0
) -> OnsetRange | None:
    """Tests the last checkpoint, and goes back for as long as the test gives the same side.

    So an onset is found no more often than that one test errs, however many checkpoints there are.
    A slow rise begins well before any test is clear. So the range starts where a rising curve,
    fitted to the values, is still low.
    """
    from scipy.optimize import isotonic_regression  # slow to import

    if not points or not (side := side_at(points[-1])):
        return None
    count = sum(1 for _ in takewhile(lambda each: side_at(each) == side, reversed(points)))
    fit = isotonic_regression([side * ((point.value or 0) - neutral) for point in points]).x
    low = [p for p, size in zip(points[:-count], fit, strict=False) if size < _LOW * fit[-1]]
    return OnsetRange(
        after=TrainingPosition.model_validate(low[-1]) if low else None,
        by=TrainingPosition.model_validate(points[-count]),
        side=side,
    )


def onset_along(points: Sequence[Point], neutral: float | None) -> OnsetRange | None:
    """By the points' own intervals."""
    valued = [point for point in points if point.value is not None]
    return onset_of(valued, lambda point: point.side_of(neutral), neutral or 0)
