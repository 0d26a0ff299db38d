"""The job that traces a word."""

from sqlalchemy import update

from biasline.attribution.tracin import Tracer
from biasline.domain.errors import DamagedError, InputError
from biasline.domain.jobs import TraceTask
from biasline.domain.studies.run import Run
from biasline.jobs.tasks.corpus import encoded_corpus, settings_of, study_of
from biasline.jobs.tasks.progress import Progress
from biasline.jobs.tasks.training_loop import on_this_worker
from biasline.models.checkpoints.trained import TrainingCheckpoint, read_checkpoint
from biasline.store.db.queries import row_of
from biasline.store.db.tables import traces
from biasline.store.queue.leases import Lease
from biasline.store.studies.checkpoints import list_checkpoints, weights_of
from biasline.store.studies.replay import checkpoint_at, require_text, require_weights
from biasline.training.devices import settle_hardware


def trace_word(lease: Lease, run: Run, task: TraceTask) -> None:
    store, study = lease.store, study_of(lease)
    with store.read() as connection:
        asked, stored = (
            row_of(connection, traces, task.trace),
            list_checkpoints(connection, run.id),
        )
        if asked.attribution:
            return
        require_weights(stored, *(checkpoint_at(stored, step) for step in (asked.start, asked.end)))
        kept = (c for c in stored if asked.start <= c.step <= asked.end and c.has_weights)
        blobs = {checkpoint.step: weights_of(connection, checkpoint.id) for checkpoint in kept}
    require_text(store, study)
    corpus, file = encoded_corpus(lease, run)
    try:  # only on its own kind of device does a run repeat
        settings = settle_hardware(on_this_worker(lease, settings_of(run)))
    except InputError:
        anywhere = settings_of(run).model_copy(update={"device": "auto"})
        settings = settle_hardware(on_this_worker(lease, anywhere))

    def load(step: int) -> TrainingCheckpoint:
        if (checkpoint := read_checkpoint(store.blobs.path(blobs[step]))) is None:
            raise DamagedError(f"The checkpoint at step {step:,} was not written by this trainer.")
        return checkpoint

    on_progress = Progress(lease, "Tracing", "steps")
    tracer = Tracer(corpus, file, settings, study.axis, load)
    attribution, ranking = tracer.trace(asked.word, list(blobs), on_progress)
    values = {"attribution": attribution.model_dump(mode="json"), "ranking": ranking.to_bytes()}
    with lease.write() as connection:
        connection.execute(update(traces).filter_by(id=asked.id).values(values))
