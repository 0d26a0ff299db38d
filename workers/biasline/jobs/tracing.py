"""The job that traces a word."""

import time

from sqlalchemy import update

from biasline.domain.errors import DamagedError
from biasline.domain.jobs import Job
from biasline.domain.resources import Run
from biasline.jobs.checkpointing import on_this_worker
from biasline.jobs.corpora import encoded_corpus, settings_of, study_of
from biasline.models.snapshots import Snapshot, read_snapshot
from biasline.store.checkpoints import list_checkpoints, weights_of
from biasline.store.claims import Claim
from biasline.store.replays import checkpoint_at, require_text, require_weights
from biasline.store.rows import row_of
from biasline.store.tables import traces
from biasline.tracing.trace import Tracer
from biasline.training.devices import settle_hardware


def trace_word(claim: Claim, job: Job, run: Run) -> None:
    store, study = claim.store, study_of(claim)
    with store.read() as connection:
        asked, stored = (
            row_of(connection, traces, job.measure or ""),
            list_checkpoints(connection, run.id),
        )
        if asked.attribution:
            return
        require_weights(stored, *(checkpoint_at(stored, step) for step in (asked.start, asked.end)))
        kept = (c for c in stored if asked.start <= c.step <= asked.end and c.has_weights)
        blobs = {checkpoint.step: weights_of(connection, checkpoint.id) for checkpoint in kept}
    require_text(store, study)
    corpus, file = encoded_corpus(claim, run)
    anywhere = settings_of(run).model_copy(update={"device": "auto"})
    settings = settle_hardware(on_this_worker(claim, anywhere))

    def load(step: int) -> Snapshot:
        if (snapshot := read_snapshot(store.blobs.path(blobs[step]))) is None:
            raise DamagedError(f"The checkpoint at step {step:,} was not written by this trainer.")
        return snapshot

    started = reported = time.monotonic()

    def on_progress(done: int, total: int) -> None:
        nonlocal reported
        if time.monotonic() - reported > 0.5 or done == total:
            reported = time.monotonic()
            claim.report("Tracing", done, total, "windows", done / (reported - started))

    claim.report("Tracing")
    tracer = Tracer(corpus, file, settings, study.axis, load)
    attribution, ranking = tracer.trace(asked.word, list(blobs), on_progress)
    values = {"attribution": attribution.model_dump(mode="json"), "ranking": ranking.to_bytes()}
    with claim.write() as connection:
        connection.execute(update(traces).filter_by(id=asked.id).values(values))
