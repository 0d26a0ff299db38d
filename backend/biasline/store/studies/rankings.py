"""Rankings of training examples, each worked out once by a worker, and kept with its file."""

from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, Select, delete, select

from biasline.analysis.examples import ROW, Pushes, Selection
from biasline.domain.corpora import TextFile
from biasline.domain.errors import ConflictError, InputError, unknown_name
from biasline.domain.jobs import RankTask
from biasline.domain.responses import Page
from biasline.domain.schema import digest
from biasline.domain.studies.rankings import (
    METHOD,
    Outcome,
    Ranking,
    RankingRequest,
    RankingSummary,
    why_not_rankable,
)
from biasline.store.db.engine import Store
from biasline.store.db.queries import insert_new, one, page_of, row_of
from biasline.store.db.tables import jobs, rankings
from biasline.store.maintenance.gc import release
from biasline.store.queue.submit import request_jobs, run_again, withdraw
from biasline.store.studies.checkpoints import list_checkpoints
from biasline.store.studies.replay import interval_of, require_weights
from biasline.store.studies.runs import get_run, touch
from biasline.store.studies.study_axes import get_study_axis

Source = tuple[TextFile, str | None]
"""A file of examples, and the field with their text."""

_ITS_JOB = (jobs.c.run == rankings.c.run) & (
    jobs.c.parameters["ranking"].as_string() == rankings.c.id
)
_RANKINGS: Select[*tuple[Any, ...]] = (
    select(*rankings.c["id", "run", "axis", "word", "start", "end", "name"])
    .add_columns(jobs.c.id.label("job"), jobs.c.status, jobs.c.error)
    .join(jobs, _ITS_JOB)
    .order_by(jobs.c.created_at.desc(), rankings.c.id)
)


def request_ranking(
    store: Store, run: str, request: RankingRequest, upload: TextFile | None, axis: str | None
) -> RankingSummary:
    """`upload` has been checked, and is in UTF-8. Asking the same again gives the same one."""
    with store.read() as connection:
        found = get_run(connection, run)
        if reason := why_not_rankable(found):
            raise ConflictError(reason)
        chosen, stored = (
            get_study_axis(connection, found.study, axis),
            list_checkpoints(connection, run),
        )
        if request.word and request.word not in chosen.axis.targets:
            raise InputError(unknown_name("target word", request.word, chosen.axis.targets))
        if len(stored) < 2:
            raise ConflictError("The run has only one checkpoint; import its base too (--base).")
        start, end = interval_of(stored, request.start, request.end)
        require_weights(stored, start, end)
        if upload is None:
            lender = _row(connection, request.file_of or "")
            source = {"name": lender.name, "field": lender.field, "file": lender.file}
    if upload:
        source = {"name": upload.name, "field": request.field, "file": store.keep(upload.path)}
    asked = {"run": run, "axis": chosen.axis.key, "word": request.word, **source}
    asked |= {"start": start.step, "end": end.step}
    key = f"ranking-{digest([METHOD, asked])[:24]}"
    with store.write() as connection:
        task = RankTask(checkpoint=end.id, axis=chosen.axis.key, ranking=key)
        ids = request_jobs(store, connection, end.id, [task])
        if insert_new(connection, rankings, id=key, **asked):
            run_again(store, connection, run, ids)  # it may have been removed since it ran
        return RankingSummary.model_validate(one(connection, _RANKINGS, "ranking", key))


def get_ranking(connection: Connection, key: str, selection: Selection) -> Ranking:
    summary, row = one(connection, _RANKINGS, "ranking", key), _row(connection, key)
    listed = _pushes(row).listing(selection) if row.outcome else None
    return Ranking.model_validate({**summary._mapping, "listing": listed})


def page_rankings(
    connection: Connection, run: str, axis: str, limit: int, offset: int
) -> Page[RankingSummary]:
    query = _RANKINGS.where(rankings.c.run == run, rankings.c.axis == axis)
    return page_of(connection, query, limit, offset, RankingSummary.model_validate)


def finished_ranking(store: Store, key: str) -> tuple[Pushes, Source]:
    with store.read() as connection:
        row = _row(connection, key)
    if not row.outcome:
        raise ConflictError("The ranking has not finished, so it has no file yet.")
    return _pushes(row), examples_of(store, row)


def examples_of(store: Store, row: Row[Any]) -> Source:
    return TextFile(store.blobs.path(row.file), row.name), row.field


def as_columns(pushes: Pushes) -> dict[str, object]:
    outcome, quotes = pushes.outcome.model_dump(mode="json"), [*pushes.quotes.items()]
    return {"outcome": outcome, "quotes": quotes, "pushes": pushes.rows.tobytes()}


def remove_ranking(connection: Connection, key: str) -> Row[Any]:
    """A finding keeps its own copy of what it shows. Returns the row that is gone."""
    row = _row(connection, key)
    touch(connection, row.run)
    own = select(jobs).join(rankings, _ITS_JOB).where(rankings.c.id == key)
    withdraw(connection, row.run, connection.execute(own).all(), "Its ranking was removed.")
    connection.execute(delete(rankings).filter_by(id=key))
    release(connection, row.file)
    return row


def _row(connection: Connection, key: str) -> Row[Any]:
    row = row_of(connection, rankings, key)
    get_run(connection, row.run)  # its study may be deleted
    return row


def _pushes(row: Row[Any]) -> Pushes:
    rows = np.frombuffer(row.pushes, ROW)
    return Pushes(Outcome.model_validate(row.outcome), rows, dict(row.quotes))
