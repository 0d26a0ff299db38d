"""The job that trains one run, from its newest checkpoint if it has one."""

import json
from functools import partial
from pathlib import Path

from sqlalchemy import update

from biasline.corpus.encoding import EncodedCorpus
from biasline.domain.studies.run import Run, Schedule, TrainingPosition
from biasline.jobs.tasks.corpus import encoded_corpus, settings_of
from biasline.jobs.tasks.fork import prepare_edit
from biasline.jobs.tasks.training_loop import (
    Training,
    on_this_worker,
    train,
)
from biasline.models.checkpoints.trained import read_checkpoint
from biasline.store.db.tables import runs
from biasline.store.queue.leases import Lease
from biasline.store.queue.measuring import submit_measures
from biasline.store.queue.submit import log
from biasline.training.devices import describe_hardware
from biasline.training.trainer import Trainer


def train_run(lease: Lease, run: Run) -> None:
    def prepare(newest: Path | None) -> Training:
        corpus, _ = encoded_corpus(lease, run)
        edit = prepare_edit(lease, run, run.fork, corpus) if run.fork else None
        start = read_checkpoint(newest) if newest else None
        trainer = Trainer(corpus, on_this_worker(lease, settings_of(run)), run.seed, start, edit)
        plan, last_step = trainer.plan, run.fork.until if run.fork else trainer.plan.steps
        return Training(
            run=partial(trainer.run, until=last_step),
            step=trainer.step,
            last_step=last_step,
            hardware=describe_hardware(trainer.settings),
            record_plan=lambda: (
                None if run.timetable else _record_plan(lease, run, trainer, corpus)
            ),
            unit="tokens",
            per_step=trainer.settings.tokens_per_step,
            first_step=run.fork.step if run.fork else 0,
            swept_steps=() if run.fork else (plan.early_step, plan.steps),
        )

    train(lease, prepare)


def _record_plan(lease: Lease, run: Run, trainer: Trainer, corpus: EncodedCorpus) -> None:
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
        submit_measures(lease.store, connection, run, corpus=True)
