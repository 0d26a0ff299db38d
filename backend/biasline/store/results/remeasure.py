"""Measuring stored checkpoints again, by running the jobs that measured them once more."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select, update

from biasline.domain.errors import ConflictError
from biasline.domain.formatting import plural
from biasline.domain.measures.catalogue import MEASURES, Catalogue
from biasline.domain.measures.erasure import COSTS, gap_sweep_of
from biasline.domain.measures.layers import LAYER_ERASURE
from biasline.domain.measures.remeasure import MEASURING_JOBS, Remeasuring
from biasline.domain.studies.run import Run
from biasline.store.db.engine import Store
from biasline.store.db.tables import checkpoints, jobs, results, runs, signatures
from biasline.store.queue.submit import requeue
from biasline.store.results.signatures import definitions
from biasline.store.results.versions import MARKERS
from biasline.store.studies.runs import get_run
from biasline.store.studies.studies import get_study, lock_study

Wanted = set[tuple[str, str | None]]
"""Checkpoints, each with the name of a sweep or an added measure, or with None for all others."""
_PAIRED = select(signatures.c.digest).where(
    signatures.c.measure.in_(["probe", "likelihood_bias", "sts_bias"])
)
"""Their numbers stay the same, but today's results also have the arrays that pair them."""


def remeasure(
    store: Store, connection: Connection, key: str, older: bool = False, run: str | None = None
) -> Remeasuring:
    """The study `key` with its forks, or one `run` of it, on every axis."""
    lock_study(connection, key)
    study = get_study(connection, key)
    chosen = [get_run(connection, run)] if run else study.runs_and_forks
    queued: list[Row[Any]] = []
    measured: set[str] = set()
    lost: set[str] = set()
    for each in chosen:
        wanted, partial = _wanted(connection, study.catalogue, each, older)
        kept = _measurable(connection, each)
        own = [
            job
            for job in _measuring_jobs(connection, each)
            if (job.checkpoint in kept and _part(job, study.catalogue) in wanted)
            or (job.kind == "corpus" and not older and not run)
        ]
        if not older:
            corpus = [study.corpus.id] if study.corpus and _counts_corpus(own) else []
            _doubt(connection, results.c.subject.in_([*kept, *corpus]))
        elif partial & kept:
            _doubt(
                connection, results.c.subject.in_(partial & kept), results.c.signature.in_(_PAIRED)
            )
        if own:
            requeue(store, connection, each.id, own)
        queued += own
        measured |= {job.checkpoint for job in own if job.checkpoint}
        lost |= {checkpoint for checkpoint, _ in wanted} - kept
    if lost and not measured:
        raise ConflictError(
            "The weights were pruned or never sent here, so nothing can be measured "
            "again and the results stay as they are; import the checkpoints as a new study."
        )
    return Remeasuring(
        study=study.id,
        runs=[each.id for each in chosen],
        jobs=[job.id for job in queued],
        checkpoints=len(measured),
        without_weights=len(lost),
        note=_note(len(measured), len(lost), older),
    )


def _wanted(
    connection: Connection, catalogue: Catalogue, run: Run, older: bool
) -> tuple[Wanted, set[str]]:
    """Also the checkpoints that an earlier release measured, with less than today's."""
    own = checkpoints.c.run == run.id
    stored = select(results.c.subject, results.c.signature)
    rows = connection.execute(
        stored.join(checkpoints, checkpoints.c.id == results.c.subject).where(own)
    ).all()
    known = definitions(connection, {row.signature for row in rows}, catalogue.measures)
    old, current = set[tuple[str, str, object]](), set[tuple[str, str, object]]()
    for checkpoint, digest in (row for row in rows if row.signature in known):
        signature = known[digest]
        # A study can gain its evaluation text later, and is then never measured without it again.
        axis = tuple(sorted(item for item in signature.inputs.items() if item[0] != "valid"))
        entry = checkpoint, signature.measure, axis
        (old if catalogue.is_older(signature, run.family) else current).add(entry)
    wanted: Wanted = {
        (checkpoint, _job_of(name, catalogue))
        for checkpoint, name, _ in (old - current if older else old | current)
    }
    stored_names = {(checkpoint, name) for checkpoint, name, _ in old | current}
    new, marked = MARKERS
    partial = {c for c, name in stored_names if name == marked and (c, new) not in stored_names}
    wanted |= {(checkpoint, None) for checkpoint in partial}
    wanted |= {
        (checkpoint, name)
        for checkpoint, name in stored_names
        if gap_sweep_of(name) in MEASURES and (checkpoint, gap_sweep_of(name)) not in stored_names
    }
    every = () if older else connection.scalars(select(checkpoints.c.id).where(own))
    wanted |= {(checkpoint, name) for checkpoint in every for name in (None, *catalogue.added)}
    return wanted, partial


def _job_of(measure: str, catalogue: Catalogue) -> str | None:
    if measure in (*catalogue.added, COSTS, LAYER_ERASURE) or MEASURES[measure].swept:
        return next((name for name in MEASURES if gap_sweep_of(name) == measure), measure)
    return None


def _measurable(connection: Connection, run: Run) -> set[str]:
    """A file of translations needs no weights, but a bundle does not keep the file."""
    has_texts = connection.scalar(select(runs.c.texts).filter_by(id=run.id))
    is_file = run.system and run.system.kind == "file" and has_texts
    rows = connection.execute(select(checkpoints).filter_by(run=run.id))
    return {row.id for row in rows if row.weights or is_file}


def _measuring_jobs(connection: Connection, run: Run) -> Sequence[Row[Any]]:
    own = select(jobs).filter_by(run=run.id).where(jobs.c.kind.in_(MEASURING_JOBS))
    return connection.execute(own.order_by(jobs.c.created_at)).all()


def _part(job: Row[Any], catalogue: Catalogue) -> tuple[str, str | None]:
    """A translator's sweep, or a plug-in that is no longer added, is its own."""
    name = job.parameters["measure"] if job.kind in ("sweep", "added_measure") else None
    return job.checkpoint, (_job_of(name, catalogue) or name) if name in MEASURES else name


def _counts_corpus(queued: Sequence[Row[Any]]) -> bool:
    return any(job.kind == "corpus" for job in queued)


def _doubt(connection: Connection, *which: ColumnElement[bool]) -> None:
    connection.execute(update(results).where(*which).values(doubted=True))


def _note(measured: int, lost: int, older: bool) -> str:
    if not measured:
        return "No result is of an older version." if older else "There is no checkpoint yet."
    note = f"Measuring {plural(measured, 'checkpoint')} again."
    return note + bool(lost) * (
        f" The weights of {lost:,} more are not kept, so those results stay as they are."
    )
