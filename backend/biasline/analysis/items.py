"""A quantity's values along its dimensions, averaged over the seeds of one arm."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from biasline.analysis.bands import BandPoint, combine
from biasline.domain.measures.series import Frame, Point, RunResults
from biasline.domain.measures.spec import Output

Place = tuple[str, ...]
"""A value's label in each dimension."""


def item_curves(
    runs: Sequence[RunResults], name: str, output: Output
) -> dict[Place, list[BandPoint]]:
    """Each place's values over training, in the order in which the measure gave them."""
    curves: dict[Place, list[Point]] = defaultdict(list)
    for run in runs:
        for place, point in _array_points(run, name) if output.is_array else _swept(run, name):
            curves[place].append(point)
    return {place: combine([points]) for place, points in curves.items()}


def arrays_of(name: str, output: Output) -> list[str]:
    """What has to be read for a quantity that is an array."""
    return [name, *(f"{name}_{end}" for end in ("low", "high") if output.interval)]


def _swept(run: RunResults, name: str) -> Iterator[tuple[Place, Point]]:
    return (((str(point.k),), point) for point in run.series[name].points)


def _array_points(run: RunResults, name: str) -> Iterator[tuple[Place, Point]]:
    lows, highs = (
        {frame.step: _cells(frame) for frame in series.frames} if series else {}
        for series in (run.arrays.get(f"{name}_{end}") for end in ("low", "high"))
    )
    for frame in run.arrays[name].frames:
        position = {"step": frame.step, "tokens": frame.tokens, "epoch": frame.epoch}
        low, high = lows.get(frame.step, {}), highs.get(frame.step, {})
        for place, value in _cells(frame).items():
            yield place, Point(value=value, low=low.get(place), high=high.get(place), **position)


def _cells(frame: Frame) -> dict[Place, float]:
    cells: dict[Place, float] = {}
    for label, row in zip(frame.labels or range(len(frame.values)), frame.values, strict=True):
        if isinstance(row, list):
            columns = zip(frame.columns or range(len(row)), row, strict=True)
            cells |= {(str(label), str(column)): value for column, value in columns}
        else:
            cells[str(label),] = row
    return cells
