"""Getting a run's translator onto a worker: from the hub once, and then from its blob."""

import shutil
import zipfile
from functools import partial
from pathlib import Path

from sqlalchemy import insert, update

from biasline.domain.errors import BiaslineError, error_for
from biasline.domain.studies.run import Run
from biasline.domain.translation.study import System
from biasline.jobs.tasks.model_cache import held_model
from biasline.store.blobs.store import Blobs
from biasline.store.db.queries import row_of
from biasline.store.db.tables import checkpoints, new_id, runs
from biasline.store.queue.leases import Lease
from biasline.store.queue.measuring import submit_measures
from biasline.store.studies.checkpoints import list_checkpoints, weights_of
from biasline.store.studies.runs import get_run
from biasline.translation.translator import Translator, load_translator


def fetch_translator(lease: Lease) -> None:
    """Store a hub model's files as one zip, and queue its scoring."""
    from biasline.models.checkpoints.hub import Hub
    from biasline.translation.pretrained import EXTRA_FILES, PretrainedTranslator, prefixes_of

    store, settings = lease.store, lease.store.settings
    with store.read() as connection:
        row = row_of(connection, runs, lease.run)
        if list_checkpoints(connection, lease.run):
            return
    system = System.model_validate(row.system)
    with store.blobs.cache.scratch() as scratch:
        hub = Hub(False, scratch / "hub", settings.upload_limit, EXTRA_FILES)
        try:
            revision = hub.revisions(system.source or "")[0]
            config = hub.configuration(revision)
        except BiaslineError as error:  # its advice is for language models
            advice = "check the name and the connection, or add a file of its translations"
            raise error_for(
                error.code, f"{str(error).rpartition('; ')[0] or error}; {advice}."
            ) from None
        prefixes_of(config, revision.label)  # before the large download
        files, archive = hub.fetch(revision, lease.report), scratch / "model.zip"
        with zipfile.ZipFile(archive, "w") as packed:
            for name, path in sorted(files.items()):
                entry = zipfile.ZipInfo(
                    Path(name).name
                )  # undated, so the blob is the same each time
                with path.open("rb") as source, packed.open(entry, "w", force_zip64=True) as target:
                    shutil.copyfileobj(source, target)
        lease.report("Loading the model")
        model = PretrainedTranslator(next(iter(files.values())).parent, revision.label)
        blob = store.keep(archive)
    system, checkpoint = (
        system.model_copy(update={"directions": model.directions}),
        new_id("checkpoint"),
    )
    with lease.write() as connection:
        connection.execute(update(runs).filter_by(id=lease.run).values(system=system.model_dump()))
        fields = {"step": 0, "source": revision.label, "tensor_hash": blob, "weights": blob}
        connection.execute(insert(checkpoints).values(id=checkpoint, run=lease.run, **fields))
        run, swept = get_run(connection, lease.run), [checkpoint] if row.sweep else []
        submit_measures(store, connection, run, [checkpoint], swept)


def translator_of(lease: Lease, run: Run, checkpoint: str, purpose: str) -> Translator:
    """It stays loaded for the next job, and serves only those with the same `purpose`."""
    with lease.store.read() as connection:
        blob = weights_of(connection, checkpoint)
    is_packed = run.system and run.system.kind == "pretrained"
    path = _unpacked(lease.store.blobs, blob) if is_packed else lease.store.blobs.path(blob)
    return held_model(path, partial(_load, path, run.arm), purpose)


def _load(path: Path, name: str) -> Translator:
    if path.is_file():
        return load_translator(path)
    from biasline.translation.pretrained import PretrainedTranslator  # slow to import

    return PretrainedTranslator(path, name)


def _unpacked(blobs: Blobs, key: str) -> Path:
    folder = blobs.cache.hold_folder("translators", key)
    if not folder.is_dir():
        archive = blobs.path(key)
        blobs.cache.make_room(archive.stat().st_size)
        with blobs.cache.scratch() as scratch, zipfile.ZipFile(archive) as packed:
            packed.extractall(scratch / key)
            try:
                (scratch / key).rename(folder)
            except OSError:
                if not folder.is_dir():  # else another process was quicker
                    raise
    blobs.cache.seal_held()
    return folder
