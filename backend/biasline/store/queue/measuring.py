"""Which jobs measure a run's checkpoints, on each of its study's axes."""

from collections.abc import Sequence
from typing import Literal

from sqlalchemy import Connection

from biasline.domain.errors import ConflictError
from biasline.domain.jobs import CorpusTask, MeasureTask, Task
from biasline.domain.measures.erasure import DEFAULT_SWEEPS, SweepKind
from biasline.domain.measures.spec import MeasureSpec
from biasline.domain.measures.translation import TEMPERATURE_SWEEP
from biasline.domain.studies.study import Run
from biasline.store.db.engine import Store
from biasline.store.queue.submit import request_jobs, submit
from biasline.store.studies.checkpoints import get_checkpoint
from biasline.store.studies.measures import added_measures
from biasline.store.studies.runs import get_run
from biasline.store.studies.study_axes import entries_of, get_study_axis


def submit_measures(
    store: Store,
    connection: Connection,
    run: Run,
    checkpoints: Sequence[str] = (),
    swept: Sequence[str] = (),
    corpus: bool = False,
    axis: str | None = None,
) -> list[str]:
    """Measure `checkpoints`, sweep those that are `swept`, and count the `corpus`.

    That is done on the axis with this key, or else on all. Returns the jobs' ids.
    """
    keys = [entry.key for entry in entries_of(connection, run.study)]
    axes: Sequence[str | None] = [None] if run.system else [axis] if axis else keys
    # An imported checkpoint has a job of its own for the embeddings, so that they come first.
    kinds: list[Literal["embeddings", "measure"]] = ["embeddings"] if run.model else []
    tasks: list[Task] = [CorpusTask(axis=key) for key in axes if key and corpus]
    for kind in (*kinds, "measure"):
        tasks += [MeasureTask(kind=kind, checkpoint=c, axis=a) for c in checkpoints for a in axes]
    for spec in added_measures(connection, run.study):
        tasks += added_tasks(spec, checkpoints, [key for key in keys if key in axes], keys[0])
    tasks += [
        MeasureTask(kind="sweep", checkpoint=checkpoint, axis=key, measure=name)
        for checkpoint in swept
        for name in _default_sweeps(run)
        for key in axes
    ]
    return [submit(store, connection, run.id, task) for task in tasks]


def added_tasks(
    spec: MeasureSpec, checkpoints: Sequence[str], axes: Sequence[str], first: str
) -> list[MeasureTask]:
    """A measure that reads nothing of an axis is the same on all, and runs on the first."""
    return [
        MeasureTask(kind="added_measure", checkpoint=checkpoint, axis=key, measure=spec.name)
        for checkpoint in checkpoints
        for key in (axes if spec.reads_axis else [first])
    ]


def request_sweeps(
    store: Store, checkpoint: str, kinds: Sequence[SweepKind] | None, axis: str | None = None
) -> list[str]:
    """By default each eraser and the controls, or a translator's fixed-τ sweeps."""
    with store.write() as connection:
        run = get_run(connection, get_checkpoint(connection, checkpoint).run)
        if run.system and kinds:
            raise ConflictError("A translator has only the fixed-τ sweep; leave out kinds.")
        if not (names := kinds or _default_sweeps(run)):
            raise ConflictError("The system does not translate from English, so it has no sweep.")
        key = None if run.system else get_study_axis(connection, run.study, axis).axis.key
        tasks = [
            MeasureTask(kind="sweep", checkpoint=checkpoint, axis=key, measure=n) for n in names
        ]
        return request_jobs(store, connection, checkpoint, tasks)


def _default_sweeps(run: Run) -> Sequence[str]:
    if run.system:
        return [f"{TEMPERATURE_SWEEP}_{language}" for language in run.system.gendered]
    return DEFAULT_SWEEPS
