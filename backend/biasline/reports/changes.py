"""Saying how today's drawing of a view differs from the one that a finding pinned."""

import math
from collections.abc import Sequence

from pydantic import JsonValue

from biasline.domain.formatting import listing
from biasline.domain.team.review import ChartSnapshot
from biasline.reports.methods.language_models import OLDER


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
    if len(today.rows) == len(pinned.rows) and all(map(_same, pinned.rows, today.rows)):
        return None
    if len(today.runs) > len(pinned.runs):
        return "the study has gained seeds, and the chart has changed with them"
    if len(today.rows) > len(pinned.rows):
        return "more has been measured, so today's chart shows more"
    return "newer results change the numbers in the chart"


def _same(ours: Sequence[JsonValue], theirs: Sequence[JsonValue]) -> bool:
    return len(ours) == len(theirs) and all(
        math.isclose(a, b, rel_tol=1e-9)
        if isinstance(a, float) and isinstance(b, float)
        else a == b
        for a, b in zip(ours, theirs, strict=True)
    )
