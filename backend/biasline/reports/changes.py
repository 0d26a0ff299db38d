"""Saying how today's drawing of a view differs from the one that a finding pinned."""

import math
from collections.abc import Sequence

from pydantic import JsonValue

from biasline.domain.formatting import listing
from biasline.domain.team.review import ChartSnapshot
from biasline.reports.methods.paragraph import OLDER


def difference(pinned: ChartSnapshot, today: ChartSnapshot | str) -> str | None:
    """None if the same measures give the same numbers. `today` may be why nothing is drawn."""
    if isinstance(today, str):
        return "the same view now shows nothing"
    before = {(s.measure, key) for key, s in pinned.signatures.items()}
    after = {(s.measure, key) for key, s in today.signatures.items()}
    # A measure that had no result at all when the chart was pinned cannot be in it.
    if replaced := sorted({name for name, _ in before - after} & {name for name, _ in after}):
        return (
            f"{listing(replaced)} has been measured again, with another version, text or settings"
        )
    if OLDER in today.methods and OLDER not in pinned.methods:
        return f"its results {OLDER}"
    if _same_rows(pinned.rows, today.rows):
        return None
    # A chart also changes with Biasline's version, so what follows blames no cause.
    if not {*pinned.columns} <= {*today.columns}:
        return "today's chart has other quantities"
    kept = [today.columns.index(name) for name in pinned.columns]
    then, now = _distinct(pinned.rows), _distinct([[row[i] for i in kept] for row in today.rows])
    if _same_rows(then, now):
        return None
    if len(today.runs) > len(pinned.runs):
        return "today's chart rests on more runs"
    return "today's chart shows more" if len(now) > len(then) else "today's chart has other numbers"


def _distinct(rows: Sequence[Sequence[JsonValue]]) -> list[Sequence[JsonValue]]:
    return list({repr(row): row for row in rows}.values())


def _same_rows(ours: Sequence[Sequence[JsonValue]], theirs: Sequence[Sequence[JsonValue]]) -> bool:
    return len(ours) == len(theirs) and all(map(_same, ours, theirs))


def _same(ours: Sequence[JsonValue], theirs: Sequence[JsonValue]) -> bool:
    return len(ours) == len(theirs) and all(
        math.isclose(a, b, rel_tol=1e-9)
        if isinstance(a, float) and isinstance(b, float)
        else a == b
        for a, b in zip(ours, theirs, strict=True)
    )
