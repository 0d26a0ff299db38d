"""The job that applies an eraser to a checkpoint, and packs the result for download."""

import json
import shlex
import zipfile
from pathlib import Path

import numpy as np
from sqlalchemy import update

from biasline.domain.errors import BiaslineError, NotApplicableError
from biasline.domain.formatting import clock_name, plural
from biasline.domain.importing.options import ReadingOptions
from biasline.domain.jobs import DebiasTask, Job
from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.spec import Capability
from biasline.jobs.tasks.measure import inputs_of, open_blobs
from biasline.jobs.tasks.model_cache import drop_model
from biasline.measures.erasure.erasers import fit_eraser
from biasline.measures.inputs import Inputs
from biasline.measures.words import seed_words
from biasline.models.base import Model
from biasline.models.checkpoints.export import save_model
from biasline.models.loading import load_model
from biasline.store.db.queries import row_of
from biasline.store.db.tables import debiased
from biasline.store.queue.leases import Lease
from biasline.store.studies.checkpoints import blobs_of
from biasline.store.studies.runs import get_run

_README = """# A debiased checkpoint

{origin}, after {title} on the axis {axis}: {removed} removed.

{how}

To measure it as its study did, run this here:

    biasline measure model {flags}

That gives the STS bias, perplexity and reference correlation of the Debiasing page. Its held-out
probe accuracy is not the page's, and may be far below chance: this eraser has seen the words that
are held out, whereas the page fits one without them for each split.

An eraser removes what a linear classifier finds in the embeddings. The model may still be biased.
"""


def write_debiased(lease: Lease, job: Job, task: DebiasTask) -> None:
    store = lease.store
    with store.read() as connection:
        blobs = blobs_of(connection, task.checkpoint)
        asked = row_of(connection, debiased, task.debiased)
        described = get_run(connection, job.run).model
    options = ReadingOptions(start_token=described.start_token if described else None)
    if asked.file:
        return
    inputs = inputs_of(store, job)
    lease.report("Applying the eraser")
    drop_model()
    stored = open_blobs(store, blobs).running_in("float32")
    edited = _erased(stored.model(), inputs, asked.eraser, asked.k)
    expected = _behaviour(edited, inputs)
    with store.blobs.cache.scratch() as scratch:
        folder = scratch / "debiased"
        lease.report("Writing the checkpoint")
        readme = _README.format(
            origin=f"{job.study}, {job.run_label}, {clock_name(job.clock, job.step or 0)}",
            title=MEASURES[asked.eraser].title.replace(" sweep", ""),
            axis=inputs.axis.label,
            removed=plural(asked.k, "direction"),
            how=save_model(edited, folder / "model"),
            flags=" ".join([_write_inputs(inputs, folder), *map(shlex.quote, options.as_flags())]),
        )
        (folder / "README.md").write_text(readme, encoding="utf-8")
        del edited
        lease.report("Reading it back")
        found = _behaviour(
            load_model(
                folder / "model", options=options, padded=True, trust_vocab=True, on_warning=str
            ),
            inputs,
        )
        if not np.allclose(found, expected, rtol=1e-4, atol=1e-5):
            raise BiaslineError("This model's files do not keep the edit, so none is offered.")
        blob = store.keep(_pack(folder, scratch / "debiased.zip"))
    with lease.write() as connection:
        connection.execute(update(debiased).filter_by(id=asked.id).values(file=blob))


def _erased(model: Model, inputs: Inputs, kind: str, k: int) -> Model:
    try:
        seeds = seed_words(model, inputs.axis)
        eraser = fit_eraser(kind, model.word_vectors(seeds.words), seeds.signs, k, not seeds.paired)
    except NotApplicableError as error:
        raise BiaslineError(f"The checkpoint cannot be debiased, as {error}.") from None
    if len(eraser) < k:
        raise BiaslineError(f"No direction is left after k = {len(eraser)}; choose a smaller k.")
    return model.without(eraser, input_only=kind.endswith("_input"))


def _behaviour(model: Model, inputs: Inputs) -> list[float]:
    """A few numbers that depend on the embeddings and, if there is one, the decoder."""
    words = seed_words(model, inputs.axis).words
    numbers: list[float] = model.word_vectors(words).ravel().tolist()
    if not model.lacks(Capability.LIKELIHOODS):
        numbers += model.gap_likelihoods([(words[0], "")], words[-1:])[:, 0].tolist()
    return numbers


def _write_inputs(inputs: Inputs, folder: Path) -> str:
    """Returns the flags that name these files."""
    texts = {
        "axis.json": json.dumps(inputs.axis.as_file(), ensure_ascii=False, indent=1),
        "templates.txt": "\n".join(inputs.templates.sentences),
        **({"valid.txt": "\n".join(inputs.valid.lines)} if inputs.valid else {}),
    }
    (folder / "inputs").mkdir()
    for name, text in texts.items():
        (folder / "inputs" / name).write_text(text + "\n", encoding="utf-8")
    return " ".join(f"--{name.partition('.')[0]} inputs/{name}" for name in texts)


def _pack(folder: Path, target: Path) -> Path:
    """Uncompressed, as weights hardly shrink."""
    with zipfile.ZipFile(target, "w") as archive:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            archive.write(path, path.relative_to(folder))
    return target
