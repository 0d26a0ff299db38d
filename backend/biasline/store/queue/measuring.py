"""Which jobs measure a run's checkpoints, on each of its study's axes."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Literal

from sqlalchemy import Connection

from biasline.domain.errors import ConflictError
from biasline.domain.importing.placement import SMALL_MODEL
from biasline.domain.jobs import CorpusTask, MeasureTask, Task
from biasline.domain.measures.erasure import BENCHMARKS, DEFAULT_SWEEPS, QUICK_SWEEPS, SweepKind
from biasline.domain.measures.gaps import VERDICT_MEASURES
from biasline.domain.measures.spec import MeasureSpec
from biasline.domain.measures.translation import TEMPERATURE_SWEEP
from biasline.domain.studies.run import Run
from biasline.store.db import tables
from biasline.store.db.engine import Store
from biasline.store.db.queries import row_of
from biasline.store.queue.submit import request_jobs, run_again, submit
from biasline.store.studies.checkpoints import get_checkpoint
from biasline.store.studies.measures import added_measures, catalogue_of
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
    own_axes = [key for key in keys if key in axes]
    for spec in added_measures(connection, run.study):
        subjects = subjects_of(connection, run, spec, checkpoints, swept)
        tasks += added_tasks(spec, subjects, own_axes, keys[0])
    tasks += [
        MeasureTask(kind="sweep", checkpoint=checkpoint, axis=key, measure=name)
        for checkpoint in swept
        for name in _unasked_sweeps(connection, run)
        for key in axes
    ]
    return [submit(store, connection, run.id, task) for task in tasks]


def submit_imported(store: Store, connection: Connection, added: Mapping[str, list[str]]) -> None:
    """Checkpoints by run, in the order of their steps.

    What gives the verdict comes before the slower measures, and each run's ends before the rest.
    """
    runs = [get_run(connection, run) for run in added]
    ends = {run: [*dict.fromkeys([*ids[-1:], *ids[:1]])] for run, ids in added.items()}
    rounds = (ends, {run: ids[1:-1] for run, ids in added.items()})
    for chosen, run in product(rounds, runs):
        if run.family in ("causal", "masked") and run.model and run.model.tied is not None:
            for checkpoint, axis in product(chosen[run.id], entries_of(connection, run.study)):
                task = MeasureTask(
                    kind="measure",
                    checkpoint=checkpoint,
                    axis=axis.key,
                    measure=VERDICT_MEASURES[0],
                )
                submit(store, connection, run.id, task)
    for chosen, run in product(rounds, runs):
        submit_measures(store, connection, run, chosen[run.id])


def subjects_of(
    connection: Connection,
    run: Run,
    spec: MeasureSpec,
    checkpoints: Sequence[str],
    swept: Sequence[str],
) -> Sequence[str]:
    """The checkpoints that get an added measure unasked.

    Judging the erasers takes seven readings of a benchmark, so it goes with whole sweeps only.
    """
    if spec.origin == "erased":
        return swept if _is_swept_whole(connection, run) else ()
    return () if spec.origin == "reported" else checkpoints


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
            MeasureTask(kind="sweep", checkpoint=checkpoint, axis=key, measure=name)
            for name in names
            if name != BENCHMARKS
        ]
        if key and (not kinds or BENCHMARKS in kinds):
            erased = catalogue_of(connection, run.study).of_origin("erased")
            if kinds and not erased:
                raise ConflictError("The study has no benchmark to judge the erasers by; add one.")
            tasks += [
                task for spec in erased for task in added_tasks(spec, [checkpoint], [key], key)
            ]
        ids = request_jobs(store, connection, checkpoint, tasks)
        # A benchmark may have been replaced since. A job skips a result that it has stored.
        own = [job for job, task in zip(ids, tasks, strict=True) if task.kind == "added_measure"]
        if own:
            run_again(store, connection, run.id, own)
        return ids


def _default_sweeps(run: Run) -> Sequence[str]:
    if run.system:
        return [f"{TEMPERATURE_SWEEP}_{language}" for language in run.system.gendered]
    return DEFAULT_SWEEPS


def _unasked_sweeps(connection: Connection, run: Run) -> Sequence[str]:
    """STS makes a whole sweep slow, so a larger model's follows only what erasers are judged by."""
    return _default_sweeps(run) if _is_swept_whole(connection, run) else QUICK_SWEEPS


def _is_swept_whole(connection: Connection, run: Run) -> bool:
    is_small = run.model is None or run.model.body_parameters <= SMALL_MODEL
    return bool(is_small or row_of(connection, tables.runs, run.id).sweep)
