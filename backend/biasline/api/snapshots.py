"""Drawing charts for findings and reports, and noticing when a finding's chart has changed."""

from collections.abc import Sequence
from urllib.parse import parse_qsl

from biasline.api.dependencies import Services
from biasline.api.reader import StoreReader
from biasline.domain.errors import InputError, NotFoundError
from biasline.domain.team.review import ChartSnapshot, Finding, Place, overlaid_studies
from biasline.figures.snapshots import draw_charts
from biasline.reports.changes import difference
from biasline.store.team import findings


def draw_all(
    services: Services, place: Place, keys: Sequence[str], with_omitted: bool = True
) -> dict[str, ChartSnapshot | str]:
    with services.store.read() as connection:
        return draw_charts(StoreReader(services, connection), place, keys, with_omitted)


def draw(services: Services, place: Place) -> ChartSnapshot:
    if not place.chart:
        raise InputError("Name the chart, as in its card's address after the #.")
    drawn = draw_all(services, place, [place.chart])[place.chart]
    if isinstance(drawn, str):
        raise InputError(f"That chart shows nothing in this view. {drawn}")
    return drawn


def pin(services: Services, place: Place) -> findings.Pin:
    """The results are counted first, so that one which arrives meanwhile gets checked for."""
    with services.store.read() as connection:
        other = dict(parse_qsl(place.view)).get("other")
        seen = findings.count_results(connection, place.study, other, *overlaid_studies(place.view))
    return findings.Pin(draw(services, place), seen)


def flag_superseded(services: Services, keys: Sequence[str]) -> bool:
    """Draw again those findings whose studies have new results. Says whether any was flagged."""
    with services.store.read() as connection:
        stale = findings.unchecked(connection, keys)
    flagged = False
    for finding, count in stale:
        found = _change(services, finding)
        flagged |= found is not None
        with services.store.write() as connection:
            findings.note_check(connection, finding, count, found)
    return flagged


def _change(services: Services, finding: Finding) -> str | None:
    chart = finding.place.chart or ""
    try:
        today = draw_all(services, finding.place, [chart])[chart]
    except NotFoundError as error:
        today = str(error)
    return difference(finding.drawing, today)
