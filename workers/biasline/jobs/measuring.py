"""The jobs that measure a stored checkpoint."""

import json
import os
import time
from functools import lru_cache
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from biasline.domain.axis import Axis
from biasline.domain.catalogue import CHECKPOINT_MEASURES, MEASURES
from biasline.domain.templates import Templates
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.measures.registry import run_measure, signature_of
from biasline.models.adapter import Model
from biasline.models.loading import load_model
from biasline.store.checkpoints import weights_of
from biasline.store.claims import Claim
from biasline.store.jobs import get_job
from biasline.store.results import add_result, has_result
from biasline.store.rows import row_of
from biasline.store.tables import runs, studies

# Training takes the other cores. The small fits in NumPy only lose by more threads.
torch.set_num_threads(max(1, (os.cpu_count() or 1) // 2))
threadpool_limits(1, user_api="blas")


@lru_cache(maxsize=2)
def _model(path: Path) -> Model:
    """A blob's path names its content, so a person's next request finds the model loaded."""
    return load_model(path)


def measure_checkpoint(claim: Claim) -> None:
    """Store each measure as it is done, skipping what an earlier attempt stored."""
    store = claim.store
    with store.read() as connection:
        job = get_job(connection, claim.job)
        checkpoint = job.checkpoint or ""
        run, study = row_of(connection, runs, job.run), row_of(connection, studies, job.study)
        weights = weights_of(connection, checkpoint)
    texts = json.loads(store.blobs.path(run.texts).read_bytes())
    inputs = Inputs(
        axis=Axis.model_validate(study.axis),
        templates=Templates(name=study.templates["name"], sentences=study.sentences),
        valid=EvaluationText(texts["valid"]),
        test=EvaluationText(texts["test"]) if texts["test"] else None,
    )
    names = [job.measure] if job.measure else list(CHECKPOINT_MEASURES)
    if not job.measure and inputs.test and job.step == run.timetable["end"]["step"]:
        names.append("test_perplexity")
    started, rows = time.monotonic(), inputs.settings.sweep_steps + 1

    def on_step(k: int) -> None:
        rate = (k + 1) / (time.monotonic() - started)
        claim.report(MEASURES[names[0]].title, k + 1, rows, "steps", rate)

    for done, name in enumerate(names):
        with store.read() as connection:
            if has_result(connection, checkpoint, signature_of(name, inputs)):
                continue
        claim.report(MEASURES[name].title, done, len(names), "measures")
        result = run_measure(name, _model(store.blobs.path(weights)), inputs, on_step)
        with claim.write() as connection:
            add_result(connection, checkpoint, result)
