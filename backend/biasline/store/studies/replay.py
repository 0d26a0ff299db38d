"""What traces, forks and rankings need of a run: its text, and the weights at some checkpoints."""

from collections.abc import Sequence

from sqlalchemy import Connection

from biasline.domain.errors import ConflictError, InputError, NotFoundError
from biasline.domain.formatting import listing
from biasline.domain.studies.attribution import why_not_replayable
from biasline.domain.studies.run import Checkpoint, Run
from biasline.domain.studies.study import Study
from biasline.store.db.engine import Store
from biasline.store.db.queries import row_of
from biasline.store.db.tables import corpora
from biasline.store.studies.checkpoints import list_checkpoints


def replayable_checkpoints(connection: Connection, study: Study, run: Run) -> list[Checkpoint]:
    if reason := why_not_replayable(study, run):
        raise ConflictError(reason)
    if not (stored := list_checkpoints(connection, run.id)):
        raise ConflictError("The run has no checkpoint yet; wait until it has started.")
    return stored


def checkpoint_at(stored: Sequence[Checkpoint], step: int) -> Checkpoint:
    nearest = min(stored, key=lambda checkpoint: abs(checkpoint.step - step))
    if nearest.step != step:
        raise NotFoundError(
            f"The run has no checkpoint at step {step:,}; the nearest is at {nearest.step:,}."
        )
    return nearest


def interval_of(
    stored: Sequence[Checkpoint], start: int | None, end: int | None
) -> tuple[Checkpoint, Checkpoint]:
    """By default from the first checkpoint to the latest."""
    first = stored[0] if start is None else checkpoint_at(stored, start)
    last = stored[-1] if end is None else checkpoint_at(stored, end)
    if first.step >= last.step:
        raise InputError(
            f"The interval from step {first.step:,} to step {last.step:,} holds no training; "
            "start it before its end."
        )
    return first, last


def require_weights(stored: Sequence[Checkpoint], *needed: Checkpoint) -> None:
    if pruned := [f"{each.step:,}" for each in needed if not each.has_weights]:
        kept = [f"{each.step:,}" for each in stored if each.has_weights]
        way = f"choose among the steps that keep theirs ({listing(kept)})" if kept else None
        raise ConflictError(
            f"The weights at step {listing(pruned)} were pruned; {way or 'train the run again'}."
        )


def require_text(store: Store, study: Study) -> None:
    """Call it outside a transaction, as the blob store may be slow."""
    with store.read() as connection:
        row = row_of(connection, corpora, study.corpus.id if study.corpus else "")
    if not row.parts or any(store.blobs.size(blob) is None for blob in row.parts.values()):
        raise ConflictError(
            f"The training text ({row.name}) is missing from the blob store, so it cannot be read "
            "again; put it back with `biasline restore --blobs-only`, or train on the same file."
        )
