"""Closing an imported run: what it lacks, and the sweeps that wait for its end."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, update

from biasline.domain.importing.imports import (
    Placed,
    Unsent,
)
from biasline.domain.importing.left_out import undelivered, updated
from biasline.domain.importing.placement import MEDIUM_MODEL, SMALL_MODEL
from biasline.domain.studies.run import Run
from biasline.store.db.engine import Store
from biasline.store.db.queries import row_of
from biasline.store.db.tables import runs
from biasline.store.queue.measuring import submit_measures
from biasline.store.studies.checkpoints import list_checkpoints
from biasline.store.studies.runs import get_run, runs_of, settle, touch
from biasline.store.studies.studies import get_study


def close_run(store: Store, run: str, unsent: Sequence[Unsent] = ()) -> None:
    """Say that no more checkpoints are coming, and which never came."""
    with store.write() as connection:
        if (found := get_run(connection, run)).model and (found.open or unsent):
            touch(connection, run)
            arm = get_study(connection, found.study).arms[found.arm]
            known = {name for member in arm.runs for name in member.left_out}
            unknown = (each for each in unsent if each.name not in known)
            lacking = [placed for each in unknown if (placed := undelivered(each, found))]
            keep_notes(connection, found.study, found.arm, lacking, {})
            connection.execute(update(runs).filter_by(id=run).values(open=False))
            conclude(store, connection, run)


def keep_notes(
    connection: Connection,
    study: str,
    arm: str,
    placed: Sequence[Placed],
    hashes: Mapping[str, str | None],
) -> None:
    members = [run for run in runs_of(connection, study) if run.arm == arm]
    for run in members:
        notes, entries = updated(run, placed, hashes, [member.seed for member in members])
        left_out = {name: entry.model_dump() for name, entry in entries.items()}
        connection.execute(update(runs).filter_by(id=run.id).values(notes=notes, left_out=left_out))


def conclude(store: Store, connection: Connection, key: str) -> None:
    """Once a run has all its checkpoints, sweep the last, and in a small model an early one."""
    run: Run = get_run(connection, key)
    wish = row_of(connection, runs, key).sweep
    size = run.model.body_parameters if run.model else 0
    is_quick = size <= MEDIUM_MODEL and run.model is not None and run.model.tied is not None
    if not run.open and ((size <= SMALL_MODEL or is_quick) if wish is None else wish):
        stored = list_checkpoints(connection, key)
        trained = [c for c in stored[:-1] if c.step and (wish or size <= SMALL_MODEL)]
        early = min(trained, key=lambda c: abs(4 * c.step - stored[-1].step), default=None)
        swept = [c.id for c in (stored[-1], early) if c and c.has_weights]
        submit_measures(store, connection, run, swept=swept)
    settle(connection, key)
