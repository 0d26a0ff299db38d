"""The jobs that measure a stored checkpoint."""

import json
import time
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from biasline.domain.jobs import Job
from biasline.domain.measures.catalogue import CHECKPOINT_MEASURES, EMBEDDING_MEASURES, MEASURES
from biasline.domain.studies.study import Run
from biasline.measures.erasure.sweep import last_k
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.measures.registry import run_measure, signature_of
from biasline.models.base import Model, start_tokens
from biasline.models.loading import load_stored
from biasline.store.blobs.files import Stamp, stamp_of
from biasline.store.db.engine import Store
from biasline.store.db.queries import row_of
from biasline.store.db.tables import runs
from biasline.store.queue.jobs import get_job
from biasline.store.queue.leases import Lease
from biasline.store.results.results import add_result, has_result
from biasline.store.studies.checkpoints import weights_of
from biasline.store.studies.runs import get_run
from biasline.store.studies.study_axes import get_study_axis


@lru_cache(maxsize=2)
def _model(path: Path, stamp: Stamp) -> Model:
    """The next job finds the model loaded, unless its file, which may be mapped, has changed."""
    return load_stored(path)


def inputs_of(store: Store, job: Job) -> Inputs:
    with store.read() as connection:
        blob, chosen = (
            row_of(connection, runs, job.run).texts,
            get_study_axis(connection, job.study, job.axis),
        )
    texts = json.loads(store.blobs.read(blob)) if blob else {}
    return Inputs(
        axis=chosen.axis,
        templates=chosen.text(),
        valid=EvaluationText(texts["valid"]) if texts else None,
        test=EvaluationText(texts["test"]) if texts.get("test") else None,
    )


def measure_checkpoint(lease: Lease) -> None:
    """Store each measure as it is done, skipping what an earlier attempt stored."""
    store = lease.store
    with store.read() as connection:
        job = get_job(connection, lease.job)
        checkpoint, run = job.checkpoint or "", get_run(connection, job.run)
        weights = weights_of(connection, checkpoint)
    inputs = inputs_of(store, job)

    @cache
    def model() -> Model:
        path = store.blobs.path(weights)
        if job.kind == "embeddings":
            return load_stored(path, embeddings_only=True)
        return _model(path, stamp_of(path))

    names = _measures(job, run, inputs)
    for done, name in enumerate(names):
        start = start_tokens(model()) if run.family == "causal" else None
        with store.read() as connection:
            if has_result(connection, checkpoint, signature_of(name, inputs, run.family, start)):
                continue
        lease.report(MEASURES[name].title, done, len(names), "measures")
        progress = _Progress(lease, name, last_k(name, inputs) + 1)
        watched = replace(inputs, on_progress=progress.within)
        result = run_measure(name, model(), watched, progress.swept)
        with lease.write() as connection:
            add_result(connection, checkpoint, result)


def _measures(job: Job, run: Run, inputs: Inputs) -> list[str]:
    """An imported checkpoint has a job of its own for the embeddings, so that they come first."""
    if job.measure:
        return [job.measure]
    # Perplexity is the same on every axis.
    names = [name for name in CHECKPOINT_MEASURES if not (job.axis and name == "perplexity")]
    if run.model:
        return [
            name for name in names if (name in EMBEDDING_MEASURES) == (job.kind == "embeddings")
        ]
    is_last = run.timetable and job.step == run.timetable.end.step
    return [*names, *["test_perplexity"] * bool(is_last and inputs.test and not job.axis)]


class _Progress:
    """Reports from within one measure, at most once a second. Reporting also notices a cancel."""

    def __init__(self, lease: Lease, name: str, rows: int) -> None:
        self.lease, self.measure, self.rows, self.rows_done = lease, MEASURES[name], rows, 0
        self.started = self.reported = time.monotonic()
        self.row_rate: float | None = None

    def within(self, done: int, total: int, unit: str) -> None:
        if (now := time.monotonic()) - self.reported < 1:
            return
        self.reported = now
        if self.measure.swept:
            stage = f"{self.measure.title}, k = {self.rows_done}: {done / total:.0%} of the {unit}"
            self.lease.report(stage, self.rows_done, self.rows, "steps", self.row_rate)
        else:
            rate = done / (now - self.started)
            self.lease.report(self.measure.title, done, total, unit, rate or None)

    def swept(self, k: int) -> None:
        self.rows_done = k + 1
        self.row_rate = self.rows_done / (time.monotonic() - self.started)
        self.lease.report(self.measure.title, self.rows_done, self.rows, "steps", self.row_rate)
