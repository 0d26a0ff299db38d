"""Having the dashboard's charts drawn for findings and reports, and noticing when they change."""

from collections.abc import Callable, Sequence
from typing import TypeVar
from urllib.parse import parse_qsl

import anyio

from biasline.api.context import Services
from biasline.api.gate import Caller
from biasline.domain.errors import InputError, NotFoundError
from biasline.domain.review import Drawing, Place
from biasline.reports.supersession import difference
from biasline.store import findings

T = TypeVar("T")


async def while_drawing(services: Services, work: Callable[[], T]) -> T:
    """Drawing calls the API itself, so it must not use up the threads that answer it."""
    return await anyio.to_thread.run_sync(work, limiter=services.drawing_turns)


def draw(services: Services, caller: Caller, place: Place) -> Drawing:
    if not place.chart:
        raise InputError("Name the chart, as in its card's address after the #.")
    drawn = services.illustrator.draw(place, [place.chart], caller.secret)[place.chart]
    if isinstance(drawn, str):
        raise InputError(f"That chart shows nothing in this view. {drawn}")
    return drawn


def pin(services: Services, caller: Caller, place: Place) -> findings.Pin:
    """The results are counted first, so that one which arrives meanwhile gets checked for."""
    with services.store.read() as connection:
        other = dict(parse_qsl(place.view)).get("other")
        seen = findings.count_results(connection, place.study, other)
    return findings.Pin(draw(services, caller, place), seen)


def flag_superseded(services: Services, caller: Caller, keys: Sequence[str]) -> bool:
    """Draw again those findings whose studies have new results. Says whether any was flagged."""
    with services.store.read() as connection:
        stale = findings.unchecked(connection, keys)
    flagged = False
    for finding, count in stale:
        chart = finding.place.chart or ""
        try:
            today = services.illustrator.draw(finding.place, [chart], caller.secret)[chart]
        except NotFoundError as error:
            today = str(error)
        found = difference(finding.drawing, today)
        flagged |= found is not None
        with services.store.write() as connection:
            findings.note_check(connection, finding, count, found)
    return flagged
