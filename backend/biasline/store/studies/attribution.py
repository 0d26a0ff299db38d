"""Traces, each worked out once by a worker. One stays readable after its run is pruned."""

from typing import Any

from sqlalchemy import Connection, Select, select

from biasline.domain.errors import ConflictError
from biasline.domain.jobs import TraceTask
from biasline.domain.responses import Page
from biasline.domain.schema import digest
from biasline.domain.studies.attribution import METHOD, Trace, TraceRequest, TraceSummary, side_of
from biasline.store.db.engine import Store
from biasline.store.db.queries import insert_new, one, page_of
from biasline.store.db.tables import jobs, traces
from biasline.store.queue.submit import request_jobs
from biasline.store.results.series import read_results
from biasline.store.studies.replay import (
    interval_of,
    replayable_checkpoints,
    require_text,
    require_weights,
)
from biasline.store.studies.runs import get_run
from biasline.store.studies.studies import get_study
from biasline.store.studies.study_axes import get_study_axis

_PROBE = "probe_above_chance"
_WITHIN_CHANCE = (
    "At the end of the interval the probe is within chance, so the axis's direction, and which "
    "way each passage pushed, may be noise."
)
_TRACES: Select[*tuple[Any, ...]] = (
    select(*traces.c["id", "run", "word", "axis", "start", "end"])
    .add_columns(jobs.c.id.label("job"), jobs.c.status, jobs.c.error)
    .join(
        jobs, (jobs.c.run == traces.c.run) & (jobs.c.parameters["trace"].as_string() == traces.c.id)
    )
    .order_by(jobs.c.created_at.desc(), traces.c.id)
)


def request_trace(store: Store, run: str, request: TraceRequest, axis: str | None) -> TraceSummary:
    """Asking the same again gives the same one."""
    with store.read() as connection:
        found = get_run(connection, run)
        study = get_study(connection, found.study, axis)
        stored = replayable_checkpoints(connection, study, found)
        if len(stored) < 2:
            raise ConflictError("The run has only one checkpoint so far; wait for its second.")
        start, end = interval_of(stored, request.start, request.end)
        asked = {"run": run, "word": request.word, "axis": study.axis.key}
        identity = {**asked, "start": start.step, "end": end.step}
        key = f"trace-{digest([METHOD, identity])[:24]}"
        known = connection.execute(_TRACES.where(traces.c.id == key)).first()
    if known and known.status == "finished":
        return TraceSummary.model_validate(known)
    require_weights(stored, start, end)
    require_text(store, study)
    with store.write() as connection:
        task = TraceTask(checkpoint=end.id, axis=study.axis.key, trace=key)
        request_jobs(store, connection, end.id, [task])
        insert_new(connection, traces, id=key, **identity)
        return TraceSummary.model_validate(one(connection, _TRACES, "trace", key))


def get_trace(connection: Connection, key: str, top: int, towards: str | None = None) -> Trace:
    """With its `top` passages, of all or of those with a group word that pushed `towards` one."""
    row = one(connection, _TRACES.add_columns(traces.c.attribution), "trace", key)
    run = get_run(connection, row.run)  # its study may be deleted
    chosen = get_study_axis(connection, run.study, row.axis)
    side = side_of(chosen.axis, towards) if towards else None
    if found := row.attribution:
        sign = 1 if side == "a" else -1
        kept = [
            passage
            for passage in found["passages"]
            if side is None
            or (sign * passage["effect"] > 0 and passage.get("has_group_word") is not False)
        ]
        [results] = read_results(connection, [run], [_PROBE], inputs=chosen.inputs).runs
        probe = results.series[_PROBE].by_step().get(row.end)
        noise = [_WITHIN_CHANCE] if probe and not probe.value else []
        found = found | {"passages": kept[:top], "warnings": noise + found["warnings"]}
    return Trace.model_validate({**row._mapping, "attribution": found})


def page_traces(
    connection: Connection, run: str, axis: str, word: str | None, limit: int, offset: int
) -> Page[TraceSummary]:
    query = _TRACES.where(traces.c.run == run, traces.c.axis == axis)
    query = query if word is None else query.where(traces.c.word == word)
    return page_of(connection, query, limit, offset, TraceSummary.model_validate)
