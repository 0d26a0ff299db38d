"""The one number on bias that the list of studies shows."""

from threading import Lock

from cachetools import LRUCache, cached
from sqlalchemy import Connection

from biasline.analysis.bands import band
from biasline.domain.studies.study import LeadingGap, StudySummary
from biasline.store.results.series import read_values
from biasline.store.studies.study_axes import StudyAxis


@cached(
    LRUCache(1_000),
    key=lambda connection, study, _: (connection.engine, study.id, study.revision),
    lock=Lock(),
)
def leading_gap(connection: Connection, study: StudySummary, axis: StudyAxis) -> LeadingGap | None:
    """Read again only when the study has changed."""
    if study.translation:
        return None
    name = study.arm.leading_gaps(axis.axis)[0]
    found = read_values(
        connection, study.arm.runs, [name], inputs=axis.inputs, with_older=False, steps="last"
    )
    last = band(found.runs, name).points[-1:]
    estimates = (point.model_dump(include={"value", "low", "high", "reason"}) for point in last)
    return next(
        (LeadingGap(quantity=name, seeds=len(last[0].values), **e) for e in estimates), None
    )
