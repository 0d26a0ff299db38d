"""The job that trains one run, from its newest checkpoint if it has one."""

import json
import time

from sqlalchemy import update

from biasline.corpus.encoding import EncodedCorpus
from biasline.domain.measures.catalogue import DEFAULT_SWEEPS
from biasline.domain.studies.study import Schedule, TrainingPosition
from biasline.jobs.tasks.corpus import encoded_corpus, settings_of
from biasline.jobs.tasks.fork import prepare_edit
from biasline.jobs.tasks.training_loop import note_resumption, on_this_worker, store_checkpoint
from biasline.models.checkpoints.trained import read_checkpoint
from biasline.store.db.tables import runs
from biasline.store.queue.leases import Lease
from biasline.store.queue.submit import log, submit_on_each_axis
from biasline.store.studies.checkpoints import list_checkpoints, weights_of
from biasline.store.studies.runs import get_run
from biasline.training.devices import describe_hardware
from biasline.training.trainer import Trainer


def train_run(lease: Lease) -> None:
    store = lease.store
    with store.read() as connection:
        run = get_run(connection, lease.run)
        stored = list_checkpoints(connection, run.id)
        newest = weights_of(connection, stored[-1].id) if stored else None
    corpus, _ = encoded_corpus(lease, run)
    edit = prepare_edit(lease, run, run.fork, corpus) if run.fork else None
    start = read_checkpoint(store.blobs.path(newest)) if newest else None
    trainer = Trainer(corpus, on_this_worker(lease, settings_of(run)), run.seed, start, edit)
    if start:
        note_resumption(lease, trainer.step, describe_hardware(trainer.settings))
    elif run.timetable is None:
        _record_plan(lease, trainer, corpus)

    per_step = trainer.settings.tokens_per_step
    first_step, last_step = trainer.step, run.fork.until if run.fork else trainer.plan.steps
    skipped = run.fork.step if run.fork else 0
    total = (last_step - skipped) * per_step
    started = reported = time.monotonic()
    lease.report("Training", (first_step - skipped) * per_step, total, "tokens")

    def on_step(step: int) -> None:
        nonlocal reported
        if time.monotonic() - reported > 1:
            reported = time.monotonic()
            rate = (step - first_step) * per_step / (reported - started)
            lease.report("Training", (step - skipped) * per_step, total, "tokens", rate)

    for snapshot in trainer.run(on_step, last_step):
        swept = snapshot.header.step in (trainer.plan.early_step, trainer.plan.steps)
        store_checkpoint(lease, snapshot, DEFAULT_SWEEPS if swept and not run.fork else ())


def _record_plan(lease: Lease, trainer: Trainer, corpus: EncodedCorpus) -> None:
    plan, settings = trainer.plan, trainer.settings
    timetable = Schedule(
        end=TrainingPosition(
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
    texts = lease.store.keep(json.dumps({"valid": corpus.valid, "test": corpus.test}).encode())
    hardware = describe_hardware(settings)
    with lease.write() as connection:
        settled = update(runs).filter_by(id=lease.run).values(texts=texts, hardware=hardware)
        connection.execute(
            settled.values(settings=settings.model_dump(), timetable=timetable.model_dump())
        )
        log(
            connection,
            lease.job,
            f"{plan.steps:,} steps over {len(corpus.ids):,} tokens with a vocabulary of "
            f"{len(corpus.vocabulary):,}, on {hardware}.",
        )
        submit_on_each_axis(lease.store, connection, lease.run, "corpus")
