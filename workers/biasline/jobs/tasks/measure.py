"""The jobs that measure a stored checkpoint."""

import json
from dataclasses import replace
from functools import cache, partial

from biasline.domain.jobs import Job, MeasureTask
from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.erasure import gap_sweep_of
from biasline.domain.measures.results import Result
from biasline.domain.measures.spec import MeasureSpec
from biasline.domain.studies.study import Run
from biasline.jobs.tasks.model_cache import held_model
from biasline.jobs.tasks.progress import Progress
from biasline.jobs.tasks.results import store_results
from biasline.measures.erasure.sweep import last_k
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.measures.registry import find_measure, run_measure, signature_of
from biasline.models.base import Model
from biasline.models.loading import load_stored
from biasline.models.runtime import DEFAULT_RUNTIME
from biasline.store.db.engine import Store
from biasline.store.db.queries import row_of
from biasline.store.db.tables import runs
from biasline.store.queue.leases import Lease
from biasline.store.studies.checkpoints import weights_of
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


def measure_checkpoint(lease: Lease, job: Job, run: Run, task: MeasureTask) -> None:
    store, inputs = lease.store, inputs_of(lease.store, job)
    with store.read() as connection:
        weights = weights_of(connection, task.checkpoint)

    @cache
    def model() -> Model:
        path = store.blobs.path(weights)
        if task.kind == "embeddings":
            return load_stored(path, embeddings_only=True)
        return held_model(path, partial(load_stored, path))

    def compute(name: str) -> Result:
        return run_measure(name, model(), _reporting(lease, find_measure(name).spec, inputs))

    runtime = model().runtime if run.family == "causal" else DEFAULT_RUNTIME
    work = (
        (signature_of(name, inputs, run.family, runtime), partial(compute, name))
        for name in (
            _with_predictions(task.measure) if task.measure else _default_measures(job, run, inputs)
        )
    )
    store_results(lease, task.checkpoint, work)


def _with_predictions(name: str) -> list[str]:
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
