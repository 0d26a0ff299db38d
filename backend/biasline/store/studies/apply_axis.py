"""Measuring a study's stored checkpoints on another axis, and keeping the rules of each."""

from dataclasses import replace

from sqlalchemy import Connection, select, update

from biasline.domain.axes.axis import Axis
from biasline.domain.errors import ConflictError, LimitError
from biasline.domain.jobs import JobKind
from biasline.domain.measures.catalogue import DEFAULT_SWEEPS
from biasline.domain.measures.rules import RuleSet
from biasline.domain.studies.study import ACTIVE, Study
from biasline.store.db.engine import Store
from biasline.store.db.queries import row_of
from biasline.store.db.tables import checkpoints, jobs, runs, studies
from biasline.store.queue.submit import run_again, submit
from biasline.store.studies.axes import add_axis
from biasline.store.studies.checkpoints import list_checkpoints
from biasline.store.studies.runs import settle
from biasline.store.studies.studies import get_study, lock_study
from biasline.store.studies.study_axes import StudyAxis, add_to_study, get_study_axis

AXES_LIMIT = 50


def stored_weights(connection: Connection, study: Study) -> str:
    """The blob of one of its checkpoints, which all have one vocabulary."""
    kept = select(checkpoints.c.weights).join(runs).where(checkpoints.c.weights.is_not(None))
    blob: str | None = connection.scalar(kept.where(runs.c.study == study.id).limit(1))
    if study.translation:
        raise ConflictError("A translation study is scored by WinoMT, and takes no axis.")
    if blob is None:
        cause = "has no checkpoint yet" if study.status in ACTIVE else "holds results only"
        raise ConflictError(f"The study {study.name!r} {cause}, so it has no words to look up.")
    return blob


def apply_axis(store: Store, connection: Connection, key: str, axis: Axis) -> Study:
    """Checkpoints that arrive later follow. For an axis that it has, what it lacks is measured."""
    lock_study(connection, key)
    study = get_study(connection, key)
    if study.translation or study.status not in ACTIVE:
        stored_weights(connection, study)
    study = adopt_axis(connection, study, axis)
    measure_stored(store, connection, study)
    return get_study(connection, key, study.axis.key)


def adopt_axis(connection: Connection, study: Study, axis: Axis) -> Study:
    """With its own templates, or else the study's. Returns the study on that axis."""
    if axis.key not in (entry.key for entry in study.axes):
        if len(study.axes) >= AXES_LIMIT:
            raise LimitError(f"The study is at the limit of {AXES_LIMIT} axes.")
        axis = add_axis(connection, axis)
        own, first = axis.own_templates(), get_study_axis(connection, study.id)
        add_to_study(
            connection, study.id, StudyAxis.of(axis, own) if own else replace(first, axis=axis)
        )
    return get_study(connection, study.id, axis.key)


def measure_stored(store: Store, connection: Connection, study: Study) -> None:
    """On the study's chosen axis. It is swept where its first axis was."""
    axis = study.added_axis
    for run in study.runs_and_forks:
        stored = [c.id for c in list_checkpoints(connection, run.id) if c.has_weights]
        sweeps = select(jobs.c.checkpoint).filter_by(run=run.id, kind="sweep", required=True)
        swept = set(connection.scalars(sweeps))
        kinds: list[JobKind] = ["embeddings", "measure"] if run.model else ["measure"]
        wanted: list[tuple[JobKind, str | None, str | None]] = []
        wanted += [("corpus", None, None)] * bool(study.corpus and stored and run is study.runs[0])
        wanted += [(kind, checkpoint, None) for kind in kinds for checkpoint in stored]
        wanted += [("sweep", c, kind) for c in stored if c in swept for kind in DEFAULT_SWEEPS]
        ids = [submit(store, connection, run.id, *job, axis=axis) for job in wanted]
        run_again(store, connection, run.id, ids)
        settle(connection, run.id)


def set_rules(connection: Connection, study: Study, guard: RuleSet | None) -> None:
    """For the study's chosen axis."""
    lock_study(connection, study.id)
    guards = dict(row_of(connection, studies, study.id).guards or {})
    guards.pop(study.axis.key, None)
    if guard:
        guards[study.axis.key] = guard.model_dump(mode="json")
    connection.execute(update(studies).filter_by(id=study.id).values(guards=guards))
