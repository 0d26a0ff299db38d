"""The job that trains one run, from its newest checkpoint if it has one."""

import json
import time

from sqlalchemy import insert, update

from biasline.corpus.counting import protected_words
from biasline.corpus.encoding import EncodedCorpus, encode_corpus
from biasline.domain.catalogue import DEFAULT_SWEEPS
from biasline.domain.resources import Moment, Timetable
from biasline.domain.templates import Templates
from biasline.jobs.corpora import corpus_files, settings_of, study_of
from biasline.jobs.translation_training import train_translator
from biasline.models.snapshots import Snapshot, read_snapshot
from biasline.store.checkpoints import list_checkpoints, weights_of
from biasline.store.claims import Claim
from biasline.store.rows import row_of
from biasline.store.runs import get_run
from biasline.store.submission import log, submit
from biasline.store.tables import checkpoints, new_id, runs, studies
from biasline.training.devices import describe_hardware
from biasline.training.trainer import Trainer


def train_run(claim: Claim) -> None:
    store, study = claim.store, study_of(claim)
    with store.read() as connection:
        run = get_run(connection, claim.run)
    if run.system and run.system.settings:
        return train_translator(claim, run.system.settings, run.seed)
    with store.read() as connection:
        sentences = row_of(connection, studies, study.id).sentences
        stored = list_checkpoints(connection, run.id)
        newest = weights_of(connection, stored[-1].id) if stored else None
    files = corpus_files(claim, study)
    claim.report("Reading the corpus")
    protected = protected_words(study.axis, Templates(name="", sentences=sentences))
    corpus = encode_corpus(
        files, settings_of(run), protected, store.settings.home / "cache" / "corpora"
    )
    start = read_snapshot(store.blobs.path(newest)) if newest else None
    trainer = Trainer(corpus, settings_of(run), run.seed, start)
    if start:
        claim.log(f"Resuming from step {trainer.step:,}.")
    elif run.timetable is None:
        _record_plan(claim, trainer, corpus)

    per_step = trainer.settings.tokens_per_step
    total = trainer.plan.steps * per_step
    first_step = trainer.step
    started = reported = time.monotonic()
    claim.report("Training", first_step * per_step, total, "tokens")

    def on_step(step: int) -> None:
        nonlocal reported
        if time.monotonic() - reported > 1:
            reported = time.monotonic()
            rate = (step - first_step) * per_step / (reported - started)
            claim.report("Training", step * per_step, total, "tokens", rate)

    for snapshot in trainer.run(on_step):
        swept = snapshot.header.step in (trainer.plan.early_step, trainer.plan.steps)
        _store_checkpoint(claim, snapshot, swept)
    return None


def _record_plan(claim: Claim, trainer: Trainer, corpus: EncodedCorpus) -> None:
    plan, settings = trainer.plan, trainer.settings
    timetable = Timetable(
        end=Moment(
            step=plan.steps,
            tokens=plan.steps * settings.tokens_per_step,
            epoch=plan.steps / plan.steps_per_epoch,
        ),
        early_step=plan.early_step,
        checkpoints=len(plan.checkpoint_steps),
        vocabulary=len(corpus.vocabulary),
        vocabulary_digest=corpus.vocabulary.digest(),
        corpus_tokens=len(corpus.ids),
        corpus_digest=corpus.digest,
    )
    texts = claim.store.keep(json.dumps({"valid": corpus.valid, "test": corpus.test}).encode())
    hardware = describe_hardware(settings)
    with claim.write() as connection:
        settled = update(runs).filter_by(id=claim.run).values(texts=texts, hardware=hardware)
        connection.execute(
            settled.values(settings=settings.model_dump(), timetable=timetable.model_dump())
        )
        log(
            connection,
            claim.job,
            f"{plan.steps:,} steps over {len(corpus.ids):,} tokens with a vocabulary of "
            f"{len(corpus.vocabulary):,}, on {hardware}.",
        )
        submit(claim.store, connection, claim.run, "corpus")


def _store_checkpoint(claim: Claim, snapshot: Snapshot, swept: bool) -> None:
    """The blob comes first; then the row and the jobs that measure it appear together."""
    header, checkpoint = snapshot.header, new_id("checkpoint")
    values = header.model_dump(include={"step", "tokens", "epoch", "train_loss", "learning_rate"})
    values["weights"] = claim.store.keep(snapshot.to_bytes())
    values["tensor_hash"] = snapshot.tensor_hash()
    with claim.write() as connection:
        connection.execute(insert(checkpoints).values(id=checkpoint, run=claim.run, **values))
        submit(claim.store, connection, claim.run, "measure", checkpoint)
        for kind in DEFAULT_SWEEPS if swept else ():
            submit(claim.store, connection, claim.run, "sweep", checkpoint, kind)
        loss = "" if header.train_loss is None else f", training loss {header.train_loss:.3f}"
        log(connection, claim.job, f"Checkpoint at step {header.step:,}{loss}.")
