"""What the training jobs share: their place on this worker, and storing their checkpoints."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlalchemy import update

from biasline.jobs.outages import patiently
from biasline.store.claims import Claim
from biasline.store.results import insert_new
from biasline.store.rows import row_of
from biasline.store.submission import log, submit_on_each_axis
from biasline.store.tables import checkpoints, new_id, runs
from biasline.training.devices import AnySettings

if TYPE_CHECKING:
    from biasline.models.snapshots import Snapshot
    from biasline.translation.snapshots import Snapshot as TranslatorSnapshot


def on_this_worker(claim: Claim, settings: AnySettings) -> AnySettings:
    """`auto` is the worker's device. A worker that was given one GPU sees only that one."""
    kind, _, index = claim.store.settings.device.partition(":")
    if settings.device == "auto" or (index and settings.device.startswith(kind)):
        return settings.model_copy(update={"device": kind})
    return settings


def note_resumption(claim: Claim, step: int, hardware: str) -> None:
    """A run is repeatable only on the hardware that it had, so a change is kept with it."""
    with claim.write(headway=False) as connection:
        log(connection, claim.job, f"Resuming from step {step:,}.")
        before = row_of(connection, runs, claim.run).hardware
        if before and not before.endswith(hardware):
            both = f"{before}; from step {step:,}, {hardware}"
            connection.execute(update(runs).filter_by(id=claim.run).values(hardware=both))
            log(connection, claim.job, f"The hardware differs from here on: {hardware}.")


def store_checkpoint(
    claim: Claim, snapshot: "Snapshot | TranslatorSnapshot", sweeps: Sequence[str] = ()
) -> None:
    """The blob comes first; then the row and the jobs that measure it appear together.

    An outage is waited out here, so that the training since the last checkpoint is not lost.
    """
    header, content = snapshot.header, snapshot.to_bytes()
    values = header.model_dump(include={"step", "tokens", "epoch", "train_loss", "learning_rate"})
    values |= {"id": new_id("checkpoint"), "run": claim.run, "tensor_hash": snapshot.tensor_hash()}

    def store() -> None:
        weights = claim.store.keep(content)
        with claim.write() as connection:
            if insert_new(connection, checkpoints, weights=weights, **values):
                submit_on_each_axis(claim.store, connection, claim.run, "measure", values["id"])
                for kind in sweeps:
                    submit_on_each_axis(
                        claim.store, connection, claim.run, "sweep", values["id"], kind
                    )
                loss = (
                    "" if header.train_loss is None else f", training loss {header.train_loss:.3f}"
                )
                log(connection, claim.job, f"Checkpoint at step {header.step:,}{loss}.")

    patiently(store, claim.report)
