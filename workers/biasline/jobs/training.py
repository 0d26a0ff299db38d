"""The job that trains one run, from its newest checkpoint if it has one."""

import json
import time

from sqlalchemy import update

from biasline.corpus.encoding import EncodedCorpus
from biasline.domain.catalogue import DEFAULT_SWEEPS
from biasline.domain.resources import Moment, Timetable
from biasline.jobs.checkpointing import note_resumption, on_this_worker, store_checkpoint
from biasline.jobs.corpora import encoded_corpus, settings_of
from biasline.jobs.forking import prepare_edit
from biasline.models.snapshots import read_snapshot
from biasline.store.checkpoints import list_checkpoints, weights_of
from biasline.store.claims import Claim
from biasline.store.runs import get_run
from biasline.store.submission import log, submit_on_each_axis
from biasline.store.tables import runs
from biasline.training.devices import describe_hardware
from biasline.training.trainer import Trainer


def train_run(claim: Claim) -> None:
    store = claim.store
    with store.read() as connection:
        run = get_run(connection, claim.run)
        stored = list_checkpoints(connection, run.id)
        newest = weights_of(connection, stored[-1].id) if stored else None
    corpus, _ = encoded_corpus(claim, run)
    edit = prepare_edit(claim, run, run.fork, corpus) if run.fork else None
    start = read_snapshot(store.blobs.path(newest)) if newest else None
    trainer = Trainer(corpus, on_this_worker(claim, settings_of(run)), run.seed, start, edit)
    if start:
        note_resumption(claim, trainer.step, describe_hardware(trainer.settings))
    elif run.timetable is None:
        _record_plan(claim, trainer, corpus)

    per_step = trainer.settings.tokens_per_step
    first_step, last_step = trainer.step, run.fork.until if run.fork else trainer.plan.steps
    skipped = run.fork.step if run.fork else 0
    total = (last_step - skipped) * per_step
    started = reported = time.monotonic()
    claim.report("Training", (first_step - skipped) * per_step, total, "tokens")

    def on_step(step: int) -> None:
        nonlocal reported
        if time.monotonic() - reported > 1:
            reported = time.monotonic()
            rate = (step - first_step) * per_step / (reported - started)
            claim.report("Training", (step - skipped) * per_step, total, "tokens", rate)

    for snapshot in trainer.run(on_step, last_step):
        swept = snapshot.header.step in (trainer.plan.early_step, trainer.plan.steps)
        store_checkpoint(claim, snapshot, DEFAULT_SWEEPS if swept and not run.fork else ())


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
        submit_on_each_axis(claim.store, connection, claim.run, "corpus")
