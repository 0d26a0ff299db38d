"""Starting forks. One shares its first checkpoint with its parent, and trains on from there."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from sqlalchemy import Connection, insert, select

from biasline.domain.errors import ConflictError, InputError
from biasline.domain.jobs import RunTask
from biasline.domain.studies.attribution import ForkRequest
from biasline.domain.studies.fork_designs import controls_of, design_fork
from biasline.domain.studies.forks import Fork
from biasline.domain.studies.run import Checkpoint, Run, TrainingPosition, run_label
from biasline.domain.studies.study import Study
from biasline.store.db.engine import Store
from biasline.store.db.queries import row_of
from biasline.store.db.tables import checkpoints, jobs, new_id, runs
from biasline.store.queue.measuring import submit_measures
from biasline.store.queue.submit import run_again, submit
from biasline.store.studies.attribution import get_trace
from biasline.store.studies.replay import (
    checkpoint_at,
    replayable_checkpoints,
    require_text,
    require_weights,
)
from biasline.store.studies.runs import get_run
from biasline.store.studies.studies import get_study, lock_study


def create_forks(store: Store, run: str, request: ForkRequest, axis: str | None) -> list[Run]:
    """The fork, then its controls. One that exists is used again, and goes on if it had stopped."""
    with store.read() as connection:
        parent = get_run(connection, run)
        study = get_study(connection, parent.study, axis)
        replayable_checkpoints(connection, study, parent)
    require_text(store, study)
    with store.write() as connection:
        lock_study(connection, study.id)
        trace = get_trace(connection, request.trace, 0) if request.trace is not None else None
        if trace and trace.run != run:
            raise InputError(f"The trace {trace.id} is of the run {trace.run}; fork that run.")
        study = get_study(connection, study.id, trace.axis if trace else axis)
        stored = replayable_checkpoints(connection, study, parent)
        first = request.step if request.step is not None else trace.start if trace else 0
        start = checkpoint_at(stored, first)
        require_weights(stored, start)
        timetable = _timetable(parent, stored, start, request.until)
        fork = design_fork(request, run, start.step, timetable["end"]["step"], study.axis, trace)
        wanted = [fork, *(controls_of(fork) if request.controls else ())]
        ids = [_start(store, connection, study, each, start, timetable) for each in wanted]
        return [get_run(connection, key) for key in ids]


def _timetable(
    parent: Run, stored: Sequence[Checkpoint], start: Checkpoint, until: int | None
) -> dict[str, Any]:
    if (plan := parent.timetable) is None:
        raise ConflictError("The run has no timetable yet; wait until it has started.")
    end, planned = plan.end, plan.checkpoints
    if until is not None and until != end.step:
        last = checkpoint_at(stored, until)
        end, planned = TrainingPosition(**last.model_dump()), stored.index(last) + 1
    if end.step <= start.step:
        raise InputError(
            f"A fork from step {start.step:,} that ends at step {end.step:,} has nothing to train "
            "on; start it from an earlier checkpoint."
        )
    changes = {"end": end, "checkpoints": planned - stored.index(start)}
    return plan.model_copy(update=changes).model_dump()


def _start(
    store: Store,
    connection: Connection,
    study: Study,
    fork: Fork,
    start: Checkpoint,
    timetable: dict[str, Any],
) -> str:
    alike = [run for run in study.forks if run.fork and run.fork.design == fork.design]
    for run in alike:
        if run.fork and run.fork.parent == fork.parent:
            stopped = select(jobs.c.id).filter_by(run=run.id).where(jobs.c.status != "finished")
            run_again(store, connection, run.id, connection.scalars(stopped).all())
            return run.id
    arm = alike[0].arm if alike else _new_arm(study, fork)
    parent, key, checkpoint = (
        row_of(connection, runs, fork.parent),
        new_id("run"),
        new_id("checkpoint"),
    )
    name = f"{study.name}, {run_label(arm, parent.seed, None)}"
    own = {"id": key, "name": name, "arm": arm, "status": "queued", "error": None}
    own_plan = {"fork": fork.model_dump(), "timetable": timetable}
    connection.execute(insert(runs).values({**parent._mapping, **own, **own_plan}))
    shared = row_of(connection, checkpoints, start.id)._mapping
    connection.execute(insert(checkpoints).values({**shared, "id": checkpoint, "run": key}))
    submit(store, connection, key, RunTask(kind="train"))
    submit_measures(store, connection, get_run(connection, key), [checkpoint])
    return key


def _new_arm(study: Study, fork: Fork) -> str:
    name = f"{fork.title}, steps {fork.step:,} to {fork.until:,}"
    names = (name if number == 1 else f"{name} ({number})" for number in count(1))
    return next(each for each in names if each not in study.arms)
