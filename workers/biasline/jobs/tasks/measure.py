"""The jobs that measure a stored checkpoint."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from biasline.corpus.benchmarks import items_of
from biasline.corpus.datasets import Library
from biasline.domain.jobs import Job, MeasureTask
from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.erasure import gap_sweep_of
from biasline.domain.measures.gaps import VERDICT_MEASURES
from biasline.domain.measures.results import Result, Signature
from biasline.domain.measures.spec import MeasureSpec
from biasline.domain.studies.run import Run
from biasline.jobs.tasks.model_cache import held_model
from biasline.jobs.tasks.progress import Progress
from biasline.jobs.tasks.results import store_results
from biasline.measures.erasure.sweep import last_k
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.measures.registry import find_measure, run_measure, signature_of
from biasline.models.base import Model
from biasline.models.checkpoints.imported import ImportedCheckpoint
from biasline.models.devices import DeviceMemoryError
from biasline.models.loading import open_stored
from biasline.models.runtime import Runtime
from biasline.store.db.engine import Store
from biasline.store.db.queries import row_of
from biasline.store.db.tables import runs
from biasline.store.queue.leases import Lease
from biasline.store.results.results import result_for_weights
from biasline.store.studies.benchmarks import stored_benchmark
from biasline.store.studies.checkpoints import blobs_of
from biasline.store.studies.measures import catalogue_of
from biasline.store.studies.study_axes import get_study_axis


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


def runtime_of(store: Store) -> Runtime:
    """The worker has left only its own GPU in sight, so the device needs no index."""
    return Runtime(device=store.settings.device.partition(":")[0].replace("auto", "cpu"))


def open_blobs(store: Store, blobs: Sequence[str], mapped: bool = False) -> ImportedCheckpoint:
    """A checkpoint's own blob, and after an adapter's that of its base."""
    path, *base = map(store.blobs.path, blobs)
    return open_stored(path, base[0] if base else None, mapped)


def measure_checkpoint(lease: Lease, job: Job, run: Run, task: MeasureTask) -> None:
    store, inputs = lease.store, inputs_of(lease.store, job)
    with store.read() as connection:
        blobs = blobs_of(connection, task.checkpoint)
        added = catalogue_of(connection, job.study).added.get(task.measure or "")
        summary = added.benchmark if added else None
        items = summary and stored_benchmark(connection, job.study, summary.name)
    if task.kind == "added_measure" and added is None:  # it has been removed from the study
        return
    if summary:
        items = items or items_of(Library(store.settings), summary, may_download=True)
        inputs = replace(inputs, benchmarks=[items])
    asked = runtime_of(store)

    @cache
    def stored() -> ImportedCheckpoint:
        return open_blobs(store, blobs, mapped=task.kind == "embeddings")

    def load() -> Model:
        try:
            return stored().model(asked)
        except DeviceMemoryError:
            lease.log(f"The model does not fit on {asked.device}, so it runs on the CPU.")
        return stored().model()

    @cache
    def model() -> Model:
        if task.kind == "embeddings":
            return stored().embeddings()
        return held_model(store.blobs.path(blobs[0]), load, "".join(blobs[1:]))

    def signature(name: str) -> Signature:
        has_runtime = run.family in ("causal", "masked")
        return signature_of(name, inputs, run.family, stored().runtime() if has_runtime else asked)

    def known(name: str) -> Result | None:
        with store.read() as connection:
            return result_for_weights(connection, task.checkpoint, signature(name))

    def compute(name: str) -> Result:
        if (name in MEASURES or summary) and (result := known(name)):
            return result
        own = replace(inputs, measured=lambda other: r.readings if (r := known(other)) else None)
        return run_measure(
            name, model(), _reporting(lease, find_measure(name, own.benchmarks).spec, own)
        )

    names = _with_predictions(task.measure) if task.measure else _default_measures(job, run, inputs)
    store_results(lease, task.checkpoint, ((signature(n), partial(compute, n)) for n in names))


def _with_predictions(name: str) -> Sequence[str]:
    if name == VERDICT_MEASURES[0]:
        return VERDICT_MEASURES
    return [name, *{gap_sweep_of(name)} & MEASURES.keys()]


def _default_measures(job: Job, run: Run, inputs: Inputs) -> list[str]:
    """An imported checkpoint has a job of its own for the embeddings, so that they come first."""
    is_last = run.timetable and job.step == run.timetable.end.step and inputs.test
    due = ("every checkpoint", "last checkpoint") if is_last else ("every checkpoint",)
    specs = [spec for spec in MEASURES.values() if spec.when in due]
    if job.axis:  # what reads nothing of an axis is measured with the first
        specs = [spec for spec in specs if spec.reads_axis]
    if run.model:
        specs = [spec for spec in specs if (spec.cost == "embedding") == (job.kind == "embeddings")]
    return [spec.name for spec in specs]


def _reporting(lease: Lease, spec: MeasureSpec, inputs: Inputs) -> Inputs:
    """A sweep counts its steps, and any other measure what it reads."""
    if not spec.swept:
        return replace(inputs, on_progress=Progress(lease, spec.title))
    steps, finished = last_k(spec.name, inputs) + 1, list[int]()
    progress = Progress(lease, spec.title, "steps", total=steps)

    def within(done: int, total: int, unit: str) -> None:
        k = len(finished)
        progress(k, steps, stage=f"{spec.title}, k = {k}: {done / total:.0%} of the {unit}")

    def on_step(k: int) -> None:
        finished.append(k)
        progress(len(finished), steps)

    return replace(inputs, on_progress=within, on_step=on_step)
