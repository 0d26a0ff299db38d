"""The job that trains one translation model, from its newest checkpoint if it has one."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from sqlalchemy import update

from biasline.corpus.parallel.corpora import mixed
from biasline.corpus.parallel.splitting import Bitext, read_pairs
from biasline.domain.formatting import compact, plural
from biasline.domain.studies.study import Study
from biasline.domain.translation.languages import GENDERED, arrow, languages_in
from biasline.domain.translation.settings import TranslationSettings
from biasline.domain.translation.study import System
from biasline.jobs.tasks.corpus import study_of
from biasline.jobs.tasks.training_loop import (
    Training,
    on_this_worker,
    train,
)
from biasline.store.db.queries import row_of
from biasline.store.db.tables import corpora, runs
from biasline.store.queue.leases import Lease
from biasline.store.queue.submit import log
from biasline.training.devices import describe_hardware
from biasline.translation.checkpoints import read_checkpoint
from biasline.translation.trainer import Trainer


def stored_text(
    lease: Lease, study: Study, part: str, languages: Collection[str] = GENDERED
) -> Bitext:
    """The study's `train` or `test` pairs."""
    with lease.store.read() as connection:
        parts = row_of(connection, corpora, study.corpus.id).parts if study.corpus else {}
    blobs = {name: blob for name in languages if (blob := parts.get(f"{part}.{name}"))}
    return Bitext({name: list(read_pairs(lease.store.blobs.path(b))) for name, b in blobs.items()})


def train_translator(lease: Lease, settings: TranslationSettings, seed: int) -> None:
    def prepare(newest: Path | None) -> Training:
        study = study_of(lease)
        lease.report("Reading the text")
        text = stored_text(lease, study, "train", languages_in(settings.directions))
        tested = stored_text(lease, study, "test")
        text = mixed(text, tested, settings.occupations, settings.skew, settings.men)
        lease.report("Cutting the text into pieces")
        start = read_checkpoint(newest, with_optimiser=True) if newest else None
        trainer = Trainer(text, on_this_worker(lease, settings), seed, start)
        hardware, record_plan = _hardware(trainer.settings), partial(_record_plan, lease, trainer)
        return Training(trainer.run, trainer.step, settings.steps, hardware, record_plan)

    train(lease, prepare)


def _hardware(settings: TranslationSettings) -> str:
    return f"{describe_hardware(settings)}, {settings.precision}"


def _record_plan(lease: Lease, trainer: Trainer) -> None:
    settings = trainer.settings
    hardware = _hardware(settings)
    system = System(kind="trained", directions=settings.directions, settings=settings)
    weights = sum(parameter.numel() for parameter in trainer.network.parameters())
    notes = [
        f"Not trained on, as they are over max_length ({settings.max_length} pieces): "
        f"{plural(feed.too_long, f'{arrow(direction)} pair')} of "
        f"{feed.too_long + len(feed.pairs):,}."
        for direction, feed in trainer.feeds.items()
        if feed.too_long > len(feed.pairs) / 100
    ]
    with lease.write(progress=False) as connection:
        settled = update(runs).filter_by(id=lease.run).values(hardware=hardware)
        noted = {"training": notes} if notes else {}
        connection.execute(settled.values(system=system.model_dump(mode="json"), notes=noted))
        log(connection, lease.job, f"{compact(weights)} weights, on {hardware}.")
        for direction, feed in trainer.feeds.items():
            counts = f"{len(feed.pairs):,} pairs in {len(feed):,} batches"
            log(connection, lease.job, f"{arrow(direction)}: {counts}; {feed.too_long:,} too long.")
