"""One scalar's points along some runs, with the deviations that pair and pool them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Row

from biasline.analysis.jackknife import Jackknife
from biasline.analysis.pooling import gap_estimate
from biasline.domain.measures.results import Array
from biasline.domain.measures.spec import Output
from biasline.store.results.rows import AnyRow, Rows

Fields = dict[str, Any]
_DOUBTED = {"value": None, "low": None, "high": None, "reason": "it is being measured again"}


def read_points(
    rows: Rows,
    digest: str | None,
    name: str,
    output: Output,
    jackknife: Jackknife | None,
    with_doubted: bool,
) -> dict[str, list[Fields]]:
    """The fields of each run's points. With a `jackknife` they get their deviations.

    A result from before there were gaps has its values by word, and gets its gap from those.
    """
    points: dict[str, list[Fields]] = defaultdict(list)
    arrays: dict[tuple[str, int], dict[str, Array]] = defaultdict(dict)
    lacking: dict[tuple[str, int], AnyRow] = {}
    for array_name in output.of.values() if jackknife else ():
        for row, array in rows.arrays(digest, array_name):
            place = row[0], row[1]
            arrays[place][array_name], lacking[place] = array, row
    is_coarse = output.statistic == "deviations"

    def add(row: AnyRow, point: Fields) -> None:
        run, point["step"], point["tokens"], point["epoch"] = row[:4]
        point["coarse"] = is_coarse
        if not with_doubted and all(row[-2:]):  # doubted, and with weights to measure again
            point |= _DOUBTED
        if jackknife and point["value"] is not None:
            own = arrays[run, point["step"]]
            point["deviations"] = jackknife.deviations(output, own, point.get("k"))
        points[run].append(point)

    for row in rows.scalars(digest, name):
        run, step, _, _, k, value, low, high, reason, _, _ = row
        k = k if output.dims else None
        add(row, {"value": value, "low": low, "high": high, "reason": reason, "k": k})
        lacking.pop((run, step), None)
    if jackknife and output.statistic == "gap" and lacking:
        for key, row in lacking.items():
            add(row, gap_estimate(jackknife, output, arrays[key]).model_dump())
        _sort(points.values())
    return points


def add_nulls(points: dict[str, list[Fields]], nulls: Iterable[tuple[Row[Any], str]]) -> None:
    """For checkpoints that have no result to show, each with the reason."""
    known = {(run, point["step"]) for run, own in points.items() for point in own}
    for row, reason in nulls:
        if (row.run, row.step) not in known:
            position = {"step": row.step, "tokens": row.tokens, "epoch": row.epoch}
            points[row.run].append({**position, "value": None, "reason": reason})
    _sort(points.values())


def _sort(curves: Iterable[list[Fields]]) -> None:
    for curve in curves:
        curve.sort(key=lambda point: point["step"])
