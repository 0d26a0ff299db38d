"""Removing an arm, a run, a checkpoint or an added axis from a study, for good."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, Table, delete, func, select, update

from biasline.domain.errors import ConflictError
from biasline.domain.formatting import clock_name, listing, plural
from biasline.domain.studies.contents import ContentKind, Removal
from biasline.domain.studies.run import ACTIVE, Checkpoint, Run
from biasline.domain.team.accounts import User
from biasline.store.db.engine import Store
from biasline.store.db.tables import (
    arrays,
    checkpoints,
    debiased,
    details,
    inquiries,
    job_log,
    jobs,
    new_id,
    rankings,
    reported,
    results,
    reverts,
    runs,
    scalars,
    studies,
    study_axes,
    traces,
)
from biasline.store.maintenance.gc import release
from biasline.store.queue.measuring import submit_measures
from biasline.store.studies.checkpoints import list_checkpoints
from biasline.store.studies.closing import conclude
from biasline.store.studies.removal.findings import flag, resting_on
from biasline.store.studies.removal.measures import drop_empty_quantities
from biasline.store.studies.removal.refusals import refusal_of
from biasline.store.studies.removal.selection import (
    Condition,
    Selection,
    removed_reverts,
    select_rows,
)
from biasline.store.studies.runs import settle, touch
from biasline.store.studies.studies import get_study, lock_study
from biasline.store.team.audit_log import record


def preview_removal(connection: Connection, key: str, kind: ContentKind, name: str) -> Removal:
    chosen = select_rows(connection, get_study(connection, key), kind, name)
    return _describe(connection, chosen, resting_on(connection, chosen))


def remove_content(
    store: Store,
    connection: Connection,
    user: User,
    key: str,
    kind: ContentKind,
    name: str,
    cascade: bool = False,
) -> Removal:
    """What rests on it goes too if `cascade` is set, and else stands in the way."""
    lock_study(connection, key)
    chosen = select_rows(connection, get_study(connection, key), kind, name)
    resting = resting_on(connection, chosen)
    removal = _describe(connection, chosen, resting)
    if removal.refusal:
        raise ConflictError(removal.refusal)
    if removal.dependants and not cascade:
        raise ConflictError(
            f"Removing {chosen.subject} would also remove {listing(removal.dependants, 3)}; to "
            "agree to that, ask again with cascade."
        )
    text = f"removed {chosen.subject} from “{chosen.study.name}”"
    before = removal.model_dump(exclude={"refusal", "notes"})
    record(connection, user.id, "study.removed", text, key, key, before)
    flag(connection, chosen, resting)
    for row in removed_reverts(connection, chosen):
        touch(connection, row.run)  # it may be another study's
    _unlink_bundle(connection, chosen)
    stopped = _delete_rows(connection, chosen)
    _mend_study(store, connection, chosen, stopped)
    return removal


def _describe(connection: Connection, chosen: Selection, resting: Sequence[Row[Any]]) -> Removal:
    def count(table: Table, condition: Condition) -> int:
        return connection.scalar(select(func.count()).select_from(table).where(condition)) or 0

    return Removal(
        subject=chosen.subject,
        runs=len(chosen.runs),
        checkpoints=count(checkpoints, checkpoints.c.id.in_(chosen.checkpoints)),
        results=count(results, chosen.results) + count(reported, chosen.reported),
        jobs=count(jobs, chosen.jobs & jobs.c.status.in_(ACTIVE)),
        dependants=[*_dependants(connection, chosen)],
        notes=[*_notes(connection, chosen, resting)],
        refusal=refusal_of(connection, chosen, resting),
    )


def _dependants(connection: Connection, chosen: Selection) -> Iterator[str]:
    yield from (f"the fork “{run.label}”" for run in chosen.forks)
    for word in connection.scalars(select(traces.c.word).where(chosen.traces).order_by("word")):
        yield f"a trace of “{word}”"
    for name in connection.scalars(select(rankings.c.name).where(chosen.rankings).order_by("name")):
        yield f"a ranking of {name}"
    for row in removed_reverts(connection, chosen):
        elsewhere = f" in the study {row.study}" * (row.study != chosen.study.id)
        yield f"a revert of {clock_name(row.clock, row.step)}{elsewhere}"


def _notes(connection: Connection, chosen: Selection, resting: Sequence[Row[Any]]) -> Iterator[str]:
    study, run, checkpoint = chosen.study, chosen.owner, chosen.checkpoint
    for name, arm in study.arms.items():
        if 0 < (left := sum(each.id not in chosen.runs for each in arm.runs)) < len(arm.runs):
            yield f"The intervals and verdicts of “{name}” will rest on {plural(left, 'seed')}."
    if run and checkpoint and run.base and checkpoint.step == 0:
        yield "The run will have no base to be compared with."
    elif run and checkpoint and checkpoint.step == run.step:
        for last in list_checkpoints(connection, run.id)[-2:-1]:
            yield f"The run will end, and be judged, at {clock_name(run.clock, last.step)}."
    if chosen.axis and get_study(connection, study.id, chosen.axis.key).guard:
        yield "The rules that the study keeps for this axis go with it."
    if any(each and each.open for each in (run, *chosen.named)):
        yield "Its logger or watcher has not closed the run, and may send it again; stop that."
    for finding in (each for each in resting if each.status not in ("approved", "withdrawn")):
        yield f"The finding “{finding.claim}” keeps its chart, and is marked as superseded."


def _unlink_bundle(connection: Connection, chosen: Selection) -> None:
    """Importing a bundle again gives the study that it made, while that still holds all of it.

    What was added here has jobs, and what the bundle brought has none.
    """
    own = select(jobs.c.id).where(chosen.jobs).limit(1)
    if chosen.study.imported and connection.scalar(own) is None:
        row = update(studies).filter_by(id=chosen.study.id)
        connection.execute(row.values(bundle=new_id("edited")))


def _delete_rows(connection: Connection, chosen: Selection) -> Sequence[Row[Any]]:
    """Returns the jobs that are gone. Each condition reads only tables that are emptied after."""
    # A worker logs under its job's row lock, so none can add a line once its lease is gone.
    stopped = connection.execute(
        update(jobs)
        .where(chosen.jobs)
        .values(lease=None)
        .returning(*jobs.c["kind", "axis", "required"])
    ).all()
    written = select(jobs.c.parameters["debiased"].as_string()).where(chosen.jobs)
    measured = select(results.c.id).where(chosen.results)
    its_jobs = select(jobs.c.id).where(chosen.jobs)
    plan: list[tuple[Table, Condition, Sequence[str]]] = [
        (debiased, debiased.c.id.in_(written), ["file"]),
        (job_log, job_log.c.job.in_(its_jobs), []),
        (jobs, chosen.jobs, []),
        *((table, table.c.result.in_(measured), []) for table in (scalars, arrays, details)),
        (results, chosen.results, []),
        (reported, chosen.reported, []),
        (inquiries, inquiries.c.checkpoint.in_(chosen.checkpoints), []),
        (traces, chosen.traces, []),
        (reverts, chosen.reverts, []),
        (rankings, chosen.rankings, ["file"]),
        (checkpoints, checkpoints.c.id.in_(chosen.checkpoints), ["weights", "base_weights"]),
        (runs, runs.c.id.in_(chosen.runs), ["texts"]),
    ]
    for table, condition, blobs in plan:
        for column in blobs:
            held = connection.scalars(select(table.c[column]).where(condition).distinct())
            for blob in filter(None, held.all()):
                release(connection, blob)
        connection.execute(delete(table).where(condition))
    return stopped


def _mend_study(
    store: Store, connection: Connection, chosen: Selection, stopped: Sequence[Row[Any]]
) -> None:
    """Close the gaps in the order of arms and axes, and hand on the work that the study needs."""
    before = chosen.study
    if chosen.axis:
        own = study_axes.c.study == before.id
        connection.execute(delete(study_axes).filter_by(key=chosen.axis.key).where(own))
        later = study_axes.c.position > before.axes.index(chosen.axis)
        connection.execute(
            update(study_axes).where(own, later).values(position=study_axes.c.position - 1)
        )
    members = runs.c.study == before.id
    orders = select(runs.c.arm_order).where(members).distinct().order_by(runs.c.arm_order)
    for place, order in enumerate(connection.scalars(orders).all()):
        connection.execute(
            update(runs).filter_by(arm_order=order).where(members).values(arm_order=place)
        )
    drop_empty_quantities(connection, before)
    if chosen.checkpoint and chosen.owner:
        _forget_checkpoint(connection, chosen.checkpoint, chosen.owner)
        if any(job.kind == "sweep" and job.required for job in stopped):
            conclude(store, connection, chosen.owner.id)
    study = get_study(connection, before.id)
    heirs = [run for run in study.runs if run.step is not None and run.family != "unknown"]
    for job in stopped:
        if job.kind == "corpus" and heirs and not chosen.axis:
            submit_measures(store, connection, heirs[0], corpus=True, axis=job.axis)
    for run in study.runs_and_forks:
        settle(connection, run.id)


def _forget_checkpoint(connection: Connection, checkpoint: Checkpoint, run: Run) -> None:
    notes = {name: each for name, each in run.notes.items() if name != checkpoint.source}
    base = run.base if checkpoint.step else None
    connection.execute(update(runs).filter_by(id=run.id).values(notes=notes, base=base))
