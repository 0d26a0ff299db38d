"""Measuring a study's stored checkpoints on another axis, or with another measure."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from sqlalchemy import Connection, select

from biasline.domain.axes.axis import Axis
from biasline.domain.benchmarks.benchmark import Benchmark
from biasline.domain.errors import ConflictError, LimitError
from biasline.domain.measures.rules import RuleSet
from biasline.domain.studies.run import ACTIVE, Run
from biasline.domain.studies.study import Study
from biasline.store.db.engine import Store
from biasline.store.db.tables import checkpoints, jobs, runs
from biasline.store.queue.measuring import added_tasks, subjects_of, submit_measures
from biasline.store.queue.submit import run_again, submit
from biasline.store.studies.axes import add_axis
from biasline.store.studies.benchmarks import add_benchmarks
from biasline.store.studies.checkpoints import blobs_of, list_checkpoints
from biasline.store.studies.measures import add_measures, find_offered
from biasline.store.studies.studies import get_study, lock_study
from biasline.store.studies.study_axes import StudyAxis, add_to_study, get_study_axis, store_rules

AXES_LIMIT = 50


def stored_weights(connection: Connection, study: Study) -> list[str]:
    """The blobs of one of its chosen arm's checkpoints, which all have one vocabulary."""
    kept = select(checkpoints.c.id).join(runs).where(checkpoints.c.weights.is_not(None))
    found = connection.scalar(
        kept.where(runs.c.id.in_([run.id for run in study.arm.runs])).limit(1)
    )
    if study.translation:
        raise ConflictError("A translation study is scored by WinoMT, and takes no axis.")
    if found is None:
        cause = "has no checkpoint yet" if study.status in ACTIVE else "holds results only"
        raise ConflictError(f"The study {study.name!r} {cause}, so it has no model to measure.")
    return blobs_of(connection, found)


def has_weights(connection: Connection, study: Study) -> bool:
    """In any of its arms."""
    kept = select(checkpoints.c.id).join(runs).where(checkpoints.c.weights.is_not(None))
    return connection.scalar(kept.where(runs.c.study == study.id).limit(1)) is not None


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
            connection,
            study.id,
            StudyAxis.of(axis, own) if own else replace(first, axis=axis, rules=None),
        )
    return get_study(connection, study.id, axis.key)


def measure_stored(store: Store, connection: Connection, study: Study) -> None:
    """On the study's chosen axis. It is swept where its first axis was."""
    for run in study.runs_and_forks:
        stored = _with_weights(connection, run)
        swept = _swept(connection, run, stored)
        counts = bool(study.corpus and stored and run is study.runs[0])
        ids = submit_measures(store, connection, run, stored, swept, counts, study.axis.key)
        run_again(store, connection, run.id, ids)


def apply_measures(
    store: Store,
    connection: Connection,
    key: str,
    names: Sequence[str],
    benchmarks: Sequence[Benchmark] = (),
) -> None:
    """Checkpoints that arrive later follow. Asking again measures what is lacking."""
    lock_study(connection, key)
    study, specs = get_study(connection, key), find_offered(connection, names)
    if study.translation:
        raise ConflictError(
            "Plug-ins and benchmarks measure language models, and this study is of translation."
        )
    add_measures(connection, key, specs)
    specs += add_benchmarks(connection, key, benchmarks)
    axes = [entry.key for entry in study.axes]
    # By measure, so that every run has a benchmark's scores before any has its erasers judged.
    for spec, run in product(specs, study.runs_and_forks):
        stored = _with_weights(connection, run)
        swept = _swept(connection, run, stored)
        subjects = subjects_of(connection, run, spec, [*stored[-1:], *stored[:-1]], swept)
        tasks = added_tasks(spec, subjects, axes, axes[0])
        run_again(store, connection, run.id, [submit(store, connection, run.id, t) for t in tasks])


def _swept(connection: Connection, run: Run, stored: Sequence[str]) -> list[str]:
    sweeps = select(jobs.c.checkpoint).filter_by(run=run.id, kind="sweep", required=True)
    return sorted({*connection.scalars(sweeps)} & {*stored}, key=stored.index)


def _with_weights(connection: Connection, run: Run) -> list[str]:
    return [each.id for each in list_checkpoints(connection, run.id) if each.has_weights]


def set_rules(connection: Connection, study: Study, rules: RuleSet | None) -> None:
    """For the study's chosen axis."""
    lock_study(connection, study.id)
    store_rules(connection, study.id, study.axis.key, rules)
