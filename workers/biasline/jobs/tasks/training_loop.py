"""What the training jobs share: their place on this worker, and storing their checkpoints."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlalchemy import update

from biasline.jobs.runtime.retry import retry_forever
from biasline.store.db.queries import row_of
from biasline.store.db.tables import checkpoints, new_id, runs
from biasline.store.queue.leases import Lease
from biasline.store.queue.submit import log, submit_on_each_axis
from biasline.store.results.results import insert_new
from biasline.training.devices import AnySettings

if TYPE_CHECKING:
    from biasline.models.checkpoints.trained import TrainingCheckpoint
    from biasline.translation.checkpoints import TranslatorCheckpoint as TranslatorSnapshot


def on_this_worker(lease: Lease, settings: AnySettings) -> AnySettings:
    """`auto` is the worker's device. A worker that was given one GPU sees only that one."""
    kind, _, index = lease.store.settings.device.partition(":")
    if settings.device == "auto" or (index and settings.device.startswith(kind)):
        return settings.model_copy(update={"device": kind})
    return settings


def note_resumption(lease: Lease, step: int, hardware: str) -> None:
    """A run is repeatable only on the hardware that it had, so a change is kept with it."""
    with lease.write(progress=False) as connection:
        log(connection, lease.job, f"Resuming from step {step:,}.")
        before = row_of(connection, runs, lease.run).hardware
        if before and not before.endswith(hardware):
            both = f"{before}; from step {step:,}, {hardware}"
            connection.execute(update(runs).filter_by(id=lease.run).values(hardware=both))
            log(connection, lease.job, f"The hardware differs from here on: {hardware}.")


def store_checkpoint(
    lease: Lease, snapshot: "TrainingCheckpoint | TranslatorSnapshot", sweeps: Sequence[str] = ()
) -> None:
    """The blob comes first; then the row and the jobs that measure it appear together.

    An outage is waited out here, so that the training since the last checkpoint is not lost.
    """
    header, content = snapshot.header, snapshot.to_bytes()
    values = header.model_dump(include={"step", "tokens", "epoch", "train_loss", "learning_rate"})
    values |= {"id": new_id("checkpoint"), "run": lease.run, "tensor_hash": snapshot.tensor_hash()}

    def store() -> None:
        weights = lease.store.keep(content)
        with lease.write() as connection:
            if insert_new(connection, checkpoints, weights=weights, **values):
                submit_on_each_axis(lease.store, connection, lease.run, "measure", values["id"])
                for kind in sweeps:
                    submit_on_each_axis(
                        lease.store, connection, lease.run, "sweep", values["id"], kind
                    )
                loss = (
                    "" if header.train_loss is None else f", training loss {header.train_loss:.3f}"
                )
                log(connection, lease.job, f"Checkpoint at step {header.step:,}{loss}.")

    retry_forever(store, lease.report)
