"""The loop of every training job: resuming, reporting progress, and storing checkpoints."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import update

from biasline.jobs.runtime.outages import retry_forever
from biasline.jobs.tasks.progress import Progress
from biasline.store.db.queries import insert_new, row_of
from biasline.store.db.tables import checkpoints, new_id, runs
from biasline.store.queue.leases import Lease
from biasline.store.queue.measuring import submit_measures
from biasline.store.queue.submit import log
from biasline.store.studies.checkpoints import list_checkpoints, weights_of
from biasline.store.studies.runs import get_run
from biasline.training.devices import AnySettings

if TYPE_CHECKING:
    from biasline.models.checkpoints.trained import TrainingCheckpoint
    from biasline.translation.checkpoints import TranslatorCheckpoint

    AnyCheckpoint = TrainingCheckpoint | TranslatorCheckpoint


@dataclass(frozen=True)
class Training:
    """A trainer that stands at `step`, and whose `run` takes it to `last_step`.

    Progress counts `unit`s from `first_step`, of which a step has `per_step`.
    """

    run: Callable[[Callable[[int], None]], Iterable["AnyCheckpoint"]]
    step: int
    last_step: int
    hardware: str
    record_plan: Callable[[], None]
    """Called at the run's first start, before anything is stored."""
    unit: str = "steps"
    per_step: int = 1
    first_step: int = 0
    swept_steps: Collection[int] = ()


def train(lease: Lease, prepare: Callable[[Path | None], Training]) -> None:
    """`prepare` is given the run's newest checkpoint, if it has one, to go on from."""
    with lease.store.read() as connection:
        stored = list_checkpoints(connection, lease.run)
        newest = weights_of(connection, stored[-1].id) if stored else None
    training = prepare(lease.store.blobs.path(newest) if newest else None)
    if newest:
        _note_resumption(lease, training.step, training.hardware)
    else:
        training.record_plan()

    def units(step: int) -> int:
        return (step - training.first_step) * training.per_step

    total = units(training.last_step)
    progress = Progress(lease, "Training", training.unit, units(training.step), total)
    for checkpoint in training.run(lambda step: progress(units(step), total)):
        _store(lease, checkpoint, checkpoint.header.step in training.swept_steps)


def on_this_worker(lease: Lease, settings: AnySettings) -> AnySettings:
    """`auto` is the worker's device. A worker that was given one GPU sees only that one."""
    kind, _, index = lease.store.settings.device.partition(":")
    if settings.device == "auto" or (index and settings.device.startswith(kind)):
        return settings.model_copy(update={"device": kind})
    return settings


def _note_resumption(lease: Lease, step: int, hardware: str) -> None:
    """A run is repeatable only on the hardware that it had, so a change is kept with it."""
    with lease.write(progress=False) as connection:
        log(connection, lease.job, f"Resuming from step {step:,}.")
        before = row_of(connection, runs, lease.run).hardware
        if before and not before.endswith(hardware):
            both = f"{before}; from step {step:,}, {hardware}"
            connection.execute(update(runs).filter_by(id=lease.run).values(hardware=both))
            log(connection, lease.job, f"The hardware differs from here on: {hardware}.")


def _store(lease: Lease, checkpoint: "AnyCheckpoint", is_swept: bool) -> None:
    """The blob comes first; then the row and the jobs that measure it appear together.

    An outage is waited out here, so that the training since the last checkpoint is not lost.
    """
    header, content = checkpoint.header, checkpoint.to_bytes()
    values = header.model_dump(include={"step", "tokens", "epoch", "train_loss", "learning_rate"})
    values |= {
        "id": new_id("checkpoint"),
        "run": lease.run,
        "tensor_hash": checkpoint.tensor_hash(),
    }

    def store() -> None:
        weights = lease.store.keep(content)
        with lease.write() as connection:
            if insert_new(connection, checkpoints, weights=weights, **values):
                run, ids = get_run(connection, lease.run), [values["id"]]
                submit_measures(lease.store, connection, run, ids, ids * is_swept)
                loss = (
                    "" if header.train_loss is None else f", training loss {header.train_loss:.3f}"
                )
                log(connection, lease.job, f"Checkpoint at step {header.step:,}{loss}.")

    retry_forever(store, lease.report)
